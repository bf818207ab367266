// SPDX-License-Identifier: GPL-2.0-or-later
// Draws each track in a lane of its own, beside its name: its states or its load over time.
import { TRACK_HEIGHT } from "./tracks.js";
import { isIdle, stateOf } from "./waits.js";
/** @import { Chart } from "./chart.js" */

export class Lanes {
  /**
   * @param {Chart} chart
   * @param {number[]} ranks the tracks that are in view
   */
  constructor(chart, ranks) {
    const { profile, grouping, waitChoice } = chart.view;
    const { bin, task, activity, weight } = profile.cells;
    const laneOf = new Int32Array(grouping.tracks.length).fill(-1);
    ranks.forEach((rank, lane) => (laneOf[rank] = lane));
    this.chart = chart;
    this.ranks = ranks;
    this.activities = waitChoice.offered.length;
    /** Threads or CPUs, by lane, column and activity. */
    this.rates = new Float64Array(ranks.length * chart.columns * this.activities);
    for (let cell = 0; cell < bin.length && bin[cell] < chart.end; cell++) {
      const lane = laneOf[grouping.ofTask[task[cell]]];
      if (bin[cell] < chart.from || lane < 0) continue;
      if (!waitChoice.offered[2 * stateOf(activity[cell])]) continue;
      const column = chart.columnOf(bin[cell]);
      this.rates[(lane * chart.columns + column) * this.activities + activity[cell]] +=
        weight[cell] / chart.divisors[column];
    }
  }

  /**
   * @param {number} lane
   * @param {number} column
   */
  ratesAt(lane, column) {
    const start = (lane * this.chart.columns + column) * this.activities;
    return this.rates.subarray(start, start + this.activities);
  }

  /**
   * The activity that takes most of a column, or -1, and the bins around it of which that holds.
   * @param {number} lane
   * @param {number} column
   */
  findRun(lane, column) {
    const { chart } = this;
    const mainOf = (/** @type {number} */ at) => {
      const rates = this.ratesAt(lane, at);
      return rates.some(Boolean) ? rates.indexOf(Math.max(...rates)) : -1;
    };
    const activity = mainOf(column);
    let [first, end] = [column, column + 1];
    while (first > 0 && mainOf(first - 1) === activity) first--;
    while (end < chart.columns && mainOf(end) === activity) end++;
    const bins = [first, end].map((at) => chart.from + at * chart.binsPerColumn);
    return { activity, range: [bins[0], Math.min(bins[1], chart.view.profile.bins)] };
  }

  /**
   * A lane is as high as one thread, or else as its own peak.
   * @param {CanvasRenderingContext2D} context
   * @param {number} lane
   * @param {number} floor
   */
  drawLane(context, lane, floor) {
    const { chart } = this;
    const { palette, profile, waitChoice, only } = chart.view;
    const sums = Array.from({ length: chart.columns }, (_, column) =>
      this.ratesAt(lane, column).reduce((a, b) => a + b, 0),
    );
    const peak = Math.max(profile.is_time ? 1 : 0, ...sums);
    const isOneThread = profile.is_time && chart.view.grouping.by === "thread" && peak < 1.5;
    const tops = new Float64Array(chart.columns).fill(floor);
    for (let activity = 0; activity < this.activities; activity++) {
      context.beginPath();
      for (let column = 0; column < chart.columns; column++) {
        const rate = this.rates[(lane * chart.columns + column) * this.activities + activity];
        if (rate === 0) continue;
        const height =
          (rate / (isOneThread ? Math.max(1, sums[column]) : peak)) * (TRACK_HEIGHT - 3);
        const [left, right] = chart.edges[column];
        context.rect(left, (tops[column] -= height), right - left, height);
      }
      const isSelected = waitChoice.counted[activity] && (only < 0 || only === this.ranks[lane]);
      context.globalAlpha = isSelected ? 1 : isIdle(activity) ? 0.2 : 0.35;
      if (waitChoice.byState) palette.states.fill(context, stateOf(activity));
      else {
        context.fillStyle = palette.ofTrack(this.ranks[lane]);
        context.fill();
      }
    }
    context.globalAlpha = 1;
    context.fillStyle = palette.line;
    context.fillRect(0, floor, chart.width, 1);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} top of the first lane
   */
  draw(context, top) {
    context.save();
    context.beginPath();
    context.rect(0, 0, this.chart.width, this.chart.floor);
    context.clip();
    this.ranks.forEach((_, lane) =>
      this.drawLane(context, lane, top + (lane + 1) * TRACK_HEIGHT - 1),
    );
    context.restore();
  }
}
