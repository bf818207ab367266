// SPDX-License-Identifier: GPL-2.0-or-later
// Draws CPUs or threads over time as stacked columns, with its axes, gaps and losses.
import { moment, zoneAt } from "./clock.js";
import { rateUnit } from "./format.js";
import { StateLayers, TrackLayers } from "./layers.js";
/** @import { View } from "./view.js" */

const AXIS_HEIGHT = 18;
const TOP_MARGIN = 4;
const LEAST_COLUMN_PIXELS = 3;

/** Fewer samples in a column would show the sampling's rhythm rather than the program's. */
const SAMPLES_PER_COLUMN = 16;

/** However far one zooms in. One sample more or less is then a quarter of a CPU. */
const LEAST_SAMPLES_PER_COLUMN = 4;

const TICK_STEPS_MS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * 1e3),
  ...[1, 2, 3, 6, 12, 24, 48, 168, 720].map((hours) => hours * 3600e3),
];

export class Chart {
  /**
   * @param {View} view
   * @param {[number, number]} window the bins to show
   * @param {number} width
   * @param {number} height
   */
  constructor(view, [from, to], width, height) {
    const { profile, waitChoice } = view;
    const { bin, task, activity, weight } = profile.cells;
    this.view = view;
    this.from = from;
    this.to = to;
    this.width = width;
    this.floor = height - AXIS_HEIGHT;

    const sampleBins = profile.is_time ? profile.period / 1e6 / profile.bin_ms : 0;
    const steady = Math.min(SAMPLES_PER_COLUMN * sampleBins, (to - from) / 40);
    const visible = ((to - from) * LEAST_COLUMN_PIXELS) / Math.max(width, LEAST_COLUMN_PIXELS);
    this.leastBins = LEAST_SAMPLES_PER_COLUMN * sampleBins;
    this.binsPerColumn = Math.ceil(Math.max(1, this.leastBins, steady, visible));
    this.columns = Math.ceil((to - from) / this.binsPerColumn);
    /** The last column is whole, though the window may end inside it. */
    this.end = from + this.columns * this.binsPerColumn;
    /** A column's weight over its divisor is its rate. */
    this.divisors = new Float64Array(this.columns);
    /** @type {[number, number][]} */
    this.edges = [];
    this.measureColumns();

    this.layers = waitChoice.byState ? new StateLayers(view) : new TrackLayers(view);
    this.rates = new Float64Array(this.columns * this.layers.count);
    for (let cell = 0; cell < bin.length && bin[cell] < this.end; cell++) {
      if (bin[cell] < from || !waitChoice.offered[activity[cell]]) continue;
      const [layer, column] = [
        this.layers.find(task[cell], activity[cell]),
        this.columnOf(bin[cell]),
      ];
      if (layer < 0) continue;
      this.rates[column * this.layers.count + layer] += weight[cell] / this.divisors[column];
    }
    this.peak = 0;
    for (let column = 0; column < this.columns; column++) {
      this.peak = Math.max(this.peak, this.rateOf(column));
    }
  }

  /**
   * A column beside a gap is the mean of its recorded part, and is drawn over just that. It is never
   * so short as to make a spike of one sample, nor too narrow to see.
   */
  measureColumns() {
    const { from, binsPerColumn, columns } = this;
    const { gaps } = this.view;
    const { extent, bin_ms, is_time } = this.view.profile;
    const spans = Array.from({ length: columns }, (_, column) => {
      const start = from + column * binsPerColumn;
      return { start, end: start + binsPerColumn, recorded: binsPerColumn };
    });
    for (const [first, last] of [...gaps, [extent[1], Infinity]]) {
      const final = Math.min(columns - 1, this.columnOf(last));
      for (const span of spans.slice(Math.max(0, this.columnOf(first)), Math.max(0, final + 1))) {
        span.recorded -= Math.max(0, Math.min(last, span.end) - Math.max(first, span.start));
        if (first <= span.start) span.start = Math.min(last, span.end);
        else if (last >= span.end) span.end = first;
      }
    }
    spans.forEach(({ start, end, recorded }, column) => {
      const seconds = (Math.max(recorded, this.leastBins || binsPerColumn / 4) * bin_ms) / 1e3;
      const left = Math.min(Math.round(this.xOf(start)), this.width - LEAST_COLUMN_PIXELS);
      this.divisors[column] = seconds * (is_time ? 1e9 : 1);
      this.edges.push([left, Math.max(Math.round(this.xOf(end)), left + LEAST_COLUMN_PIXELS)]);
    });
  }

  /** @param {number} bin */
  columnOf(bin) {
    return Math.floor((bin - this.from) / this.binsPerColumn);
  }

  /**
   * The column that is drawn at a place, which may stand out over a gap; or -1.
   * @param {number} x
   */
  columnAt(x) {
    const own = this.columnOf(this.binAt(x));
    const isThere = (/** @type {number} */ column) =>
      this.edges[column]?.[0] <= x && x < this.edges[column][1] && this.rateOf(column) > 0;
    return [own, own - 1, own + 1].find(isThere) ?? -1;
  }

  /** @param {number} column */
  layersOf(column) {
    return this.rates.subarray(column * this.layers.count, (column + 1) * this.layers.count);
  }

  /**
   * CPUs in use, threads, or events a second.
   * @param {number} column
   */
  rateOf(column) {
    return this.layersOf(column).reduce((a, b) => a + b, 0);
  }

  /** @param {number} rate */
  rateText(rate) {
    const rounded = Number(rate.toPrecision(2));
    if (!this.view.profile.is_time) return `${rounded.toLocaleString("en-US")}/s`;
    return `${rounded} ${rateUnit(this.view.profile)}${rounded > 1 ? "s" : ""}`;
  }

  /** @param {number} bin */
  xOf(bin) {
    return ((bin - this.from) / (this.to - this.from)) * this.width;
  }

  /** @param {number} x */
  binAt(x) {
    return this.from + (x / this.width) * (this.to - this.from);
  }

  /** The rate that the scale names, and the pixels for a rate of one. */
  get scale() {
    const magnitude = 10 ** Math.floor(Math.log10(this.peak || 1));
    const mark = Math.max(1, Math.floor((this.peak / magnitude) * 1.1)) * magnitude;
    return { mark, pixels: (this.floor - TOP_MARGIN) / Math.max(this.peak, mark * 1.25) };
  }

  /** @param {CanvasRenderingContext2D} context */
  drawScale(context) {
    const { palette } = this.view;
    const { mark, pixels } = this.scale;
    const [y, text] = [Math.round(this.floor - mark * pixels), this.rateText(mark)];
    const top = Math.max(0, y - 14);
    context.globalAlpha = 0.35;
    context.fillStyle = palette.faint;
    context.fillRect(0, y, this.width, 1);
    context.globalAlpha = 0.85;
    context.fillStyle = palette.panel;
    context.fillRect(0, top, context.measureText(text).width + 6, 14);
    context.globalAlpha = 1;
    context.fillStyle = palette.faint;
    context.fillText(text, 2, top + 8);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawColumns(context) {
    const { layers } = this;
    const { pixels } = this.scale;
    const tops = new Float64Array(this.columns).fill(this.floor);
    for (let layer = 0; layer < layers.count; layer++) {
      context.beginPath();
      this.edges.forEach(([left, right], column) => {
        const height = this.rates[column * layers.count + layer] * pixels;
        if (height > 0) context.rect(left, (tops[column] -= height), right - left, height);
      });
      layers.fill(context, layer);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {[number, number][]} stretches
   * @param {{label: string, colour: string, rises: boolean}} look
   */
  hatch(context, stretches, { label, colour, rises }) {
    const { floor } = this;
    const areas = stretches
      .map((ends) => ends.map((bin) => Math.max(0, Math.min(this.width, this.xOf(bin)))))
      .filter(([left, right]) => right > left);
    if (areas.length === 0) return;
    context.save();
    context.beginPath();
    for (const [left, right] of areas) context.rect(left, 0, Math.max(2, right - left), floor);
    context.clip();
    context.beginPath();
    for (let x = -floor; x < this.width; x += 7) {
      context.moveTo(x, rises ? floor : 0);
      context.lineTo(x + floor, rises ? 0 : floor);
    }
    context.strokeStyle = colour;
    context.globalAlpha = 0.4;
    context.stroke();
    context.globalAlpha = 1;
    const room = context.measureText(label).width + 8;
    for (const [left, right] of areas.filter((ends) => ends[1] - ends[0] > room)) {
      context.fillStyle = this.view.palette.panel;
      context.fillRect((left + right - room) / 2, floor / 2 - 8, room, 16);
      context.fillStyle = colour;
      context.fillText(label, (left + right - room) / 2 + 4, floor / 2);
    }
    context.restore();
  }

  /**
   * It goes below the columns, so that it hides nothing that was recorded.
   * @param {CanvasRenderingContext2D} context
   */
  drawMissing(context) {
    const { palette, profile, lostStretches, gaps } = this.view;
    const label = profile.damaged ? "damaged or not recorded" : "not recorded";
    this.hatch(context, gaps, { label, colour: palette.faint, rises: true });
    this.hatch(context, lostStretches, {
      label: "samples lost",
      colour: palette.lost,
      rises: false,
    });
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLossMarks(context) {
    context.fillStyle = this.view.palette.lost;
    for (const [first, last] of this.view.lostStretches) {
      const left = this.xOf(first);
      context.fillRect(left - 1, 0, Math.max(3, this.xOf(last) - left + 1), 4);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawTicks(context) {
    const { palette, profile } = this.view;
    const [fromMs, toMs] = [this.from * profile.bin_ms, this.to * profile.bin_ms];
    const least = ((toMs - fromMs) * 110) / Math.max(this.width, 110);
    const step = TICK_STEPS_MS.find((candidate) => candidate >= least) ?? least;
    let named = null;
    let origin = zoneAt(profile, fromMs) ? profile.start_ms : 0;
    origin += zoneAt(profile, fromMs)?.offset_ms ?? 0;
    context.fillStyle = palette.faint;
    for (let ms = Math.ceil((origin + fromMs) / step) * step - origin; ms < toMs; ms += step) {
      const [x, zone] = [Math.round(this.xOf(ms / profile.bin_ms)), zoneAt(profile, ms)];
      const text = moment(profile, ms, step) + (zone && zone !== named ? ` ${zone.name}` : "");
      named = zone;
      context.fillRect(x, this.floor, 1, 5);
      if (x + 4 + context.measureText(text).width > this.width) break;
      context.fillText(text, x + 4, this.floor + 9);
    }
    context.fillStyle = palette.line;
    context.fillRect(0, this.floor, this.width, 1);
  }
}
