// SPDX-License-Identifier: GPL-2.0-or-later
// Groups tasks into the timeline's tracks, and lists them beside it.
import { byId, clamp, make, onKeys, swatch } from "./dom.js";
import { percent } from "./format.js";
import { state, update } from "./state.js";
import { RUNNING, stateOf } from "./waits.js";
/** @import { Profile, Task } from "./profile.js" */
/** @import { View } from "./view.js" */

const LISTED_TRACKS = 40;
const STATE_BAR_WIDTH = 44;

/**
 * A task's track, as a name and a number that may be 0.
 * @type {Record<string, (task: Task) => [string, number]>}
 */
const GROUPINGS = {
  program: (task) => [task.process, 0],
  process: (task) => [task.process, task.pid],
  thread: (task) => [task.thread, task.tid],
  unit: (task) => [task.unit || "[no unit]", 0],
};

/**
 * The finest grouping that keeps the tracks few.
 * @param {Task[]} tasks
 */
function defaultGrouping(tasks) {
  const processes = new Set(tasks.map((task) => `${task.pid} ${task.process}`));
  const pids = new Set(tasks.map((task) => task.pid));
  if (pids.size === 1 && !pids.has(0)) return "thread";
  return processes.size <= 8 && !pids.has(0) ? "process" : "program";
}

export class Grouping {
  /**
   * @param {Profile} profile
   * @param {string} by
   */
  constructor({ tasks, cells }, by) {
    this.by = Object.hasOwn(GROUPINGS, by) ? by : defaultGrouping(tasks);
    /** @type {Map<string, {key: string, name: string, id: number, weight: number, rank: number}>} */
    const byKey = new Map();
    const ofTask = tasks.map((task) => {
      const [name, id] = GROUPINGS[this.by](task);
      const key = id ? `${name}/${id}` : name;
      const track = byKey.get(key) ?? { key, name, id, weight: 0, rank: 0 };
      byKey.set(key, track);
      return track;
    });
    cells.task.forEach((task, cell) => {
      if (stateOf(cells.activity[cell]) === RUNNING) ofTask[task].weight += cells.weight[cell];
    });
    /** Busiest first, over the whole profile, so that a track keeps its colour. */
    this.tracks = [...byKey.values()].sort((a, b) => b.weight - a.weight);
    this.tracks.forEach((track, rank) => (track.rank = rank));
    this.ofTask = ofTask.map((track) => track.rank);
  }
}

export class TrackList {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.element = byId("tracks");
    /** @type {string[]} */
    this.listed = [];
    onKeys(this.element, { ArrowDown: () => this.step(1), ArrowUp: () => this.step(-1) });
  }

  /** @param {number} direction */
  step(direction) {
    const keys = ["", ...this.listed];
    const only = keys[clamp(keys.indexOf(state.only) + direction, 0, keys.length - 1)];
    update({ only }, "detail");
    this.element.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** The weight of each track in the selected range, and that of each of its states. */
  weigh() {
    const { profile, grouping, range, waitChoice } = this.view;
    const [from, to] = range ?? [0, Infinity];
    const { bin, task, activity, weight } = profile.cells;
    const count = profile.waits?.states.length ?? 1;
    const weights = new Float64Array(grouping.tracks.length);
    const parts = new Float64Array(weights.length * count);
    for (let cell = 0; cell < bin.length && bin[cell] < to; cell++) {
      if (bin[cell] < from || !waitChoice.counted[activity[cell]]) continue;
      const rank = grouping.ofTask[task[cell]];
      weights[rank] += weight[cell];
      parts[rank * count + stateOf(activity[cell])] += weight[cell];
    }
    const statesOf = (/** @type {number} */ rank) =>
      parts.subarray(rank * count, (rank + 1) * count);
    return { weights, statesOf };
  }

  draw() {
    const { grouping, palette, only, waitChoice } = this.view;
    const { weights, statesOf } = this.weigh();
    const sum = weights.reduce((a, b) => a + b, 0);
    const busy = grouping.tracks.filter(({ rank }) => weights[rank] > 0 || rank === only);
    busy.sort((a, b) => weights[b.rank] - weights[a.rank]);
    const shown = busy.filter(({ rank }, place) => place < LISTED_TRACKS || rank === only);
    const options = shown.map(({ key, name, id, rank }) => {
      const label = make("span", "name", name, make("span", "faint", id ? ` ${id}` : ""));
      const mark = waitChoice.byState
        ? palette.states.bar(statesOf(rank).entries(), STATE_BAR_WIDTH)
        : swatch(palette.ofTrack(rank));
      const option = make("div", "", mark, label);
      option.append(percent(weights[rank] / sum));
      Object.assign(option, { id: `track-${rank}`, title: name, role: "option" });
      option.setAttribute("aria-selected", String(rank === only));
      option.onclick = () => update({ only: rank === only ? "" : key });
      return option;
    });
    const more = busy.length - shown.length;
    if (more > 0) options.push(make("p", "faint", `${more} more: select a shorter range`));
    this.listed = shown.map(({ key }) => key);
    this.element.replaceChildren(...options);
    this.element.setAttribute("aria-activedescendant", only < 0 ? "" : `track-${only}`);
  }
}
