// SPDX-License-Identifier: GPL-2.0-or-later
// Groups tasks into the timeline's tracks, and lists them beside it.
import { byId, clamp, make, onKeys, swatch } from "./dom.js";
import { percent } from "./format.js";
import { RowWindow } from "./rows.js";
import { gestureOf, state, update } from "./state.js";
import { isIdle, RUNNING, stateOf } from "./waits.js";
/** @import { Profile, Task } from "./profile.js" */
/** @import { View } from "./view.js" */

export const TRACK_HEIGHT = 20;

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
  service: (task) => [task.service, 0],
  host: (task) => [task.host || "[no host]", 0],
};

/**
 * @typedef {object} Track
 * @property {string} key in the fragment
 * @property {string} name
 * @property {string} detail its number, and its host if there are several
 * @property {string} title both
 * @property {string} host of all its tasks, or ""
 * @property {number} running its time on a CPU in the whole profile
 * @property {number} busy the same with its waits that are not idle
 * @property {number} rank
 */

/**
 * Units for a history that has several, and else the finest grouping that keeps the tracks few.
 * @param {Profile} profile
 */
function defaultGrouping({ tasks, findings }) {
  if (findings && new Set(tasks.map(({ unit }) => unit)).size > 1) return "unit";
  const processes = new Set(tasks.map((task) => `${task.host} ${task.pid} ${task.process}`));
  const pids = new Set(tasks.map((task) => `${task.host} ${task.pid}`));
  if (tasks.some((task) => task.pid === 0)) return "program";
  return pids.size === 1 ? "thread" : processes.size <= 8 ? "process" : "program";
}

/** @param {Profile} profile */
export function hasSeveralHosts({ tasks }) {
  const first = tasks.find(({ host }) => host)?.host;
  return tasks.some(({ host }) => host && host !== first);
}

export class Grouping {
  /**
   * @param {Profile} profile
   * @param {string} by
   */
  constructor(profile, by) {
    const { tasks, cells } = profile;
    const hasHosts = hasSeveralHosts(profile);
    this.by = Object.hasOwn(GROUPINGS, by) ? by : defaultGrouping(profile);
    /** @type {Map<string, Track>} */
    const byKey = new Map();
    const ofTask = tasks.map((task) => {
      const [name, id] = GROUPINGS[this.by](task);
      const host = (id || this.by === "service") && hasHosts ? task.host : "";
      const key = name + (id ? `/${id}` : "") + (host && `@${host}`);
      const detail = (id ? ` ${id}` : "") + (host && ` on ${host}`);
      const fresh = { key, name, detail, title: name + detail, running: 0, busy: 0, rank: 0 };
      const track = byKey.get(key) ?? { ...fresh, host: task.host };
      if (track.host !== task.host) track.host = "";
      byKey.set(key, track);
      return track;
    });
    for (let cell = 0; cell < cells.task.length; cell++) {
      const track = ofTask[cells.task[cell]];
      if (stateOf(cells.activity[cell]) === RUNNING) track.running += cells.weight[cell];
      if (!isIdle(cells.activity[cell])) track.busy += cells.weight[cell];
    }
    /** Busiest first, over the whole profile, so that a track keeps its colour. */
    this.tracks = [...byKey.values()].sort((a, b) => b.running - a.running || b.busy - a.busy);
    this.tracks.forEach((track, rank) => (track.rank = rank));
    this.ofTask = ofTask.map((track) => track.rank);
  }
}

export class TrackList {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.element = byId("tracks");
    /** @type {number[]} the ranks, in the order shown */
    this.listed = [];
    /** By rank: the weight in the selected range, and that of each state. */
    this.weights = new Float64Array(0);
    this.parts = new Float64Array(0);
    this.sum = 0;
    this.rows = new RowWindow(this.element, this.element, TRACK_HEIGHT, (i) => this.makeRow(i));
    onKeys(
      this.element,
      this.rows.keys((rows, event) => this.step(rows, event)),
    );
  }

  /**
   * @param {number} rows
   * @param {KeyboardEvent} event
   */
  step(rows, event) {
    const { only, grouping } = this.view;
    const place = clamp(this.listed.indexOf(only) + rows, -1, this.listed.length - 1);
    update({ only: grouping.tracks[this.listed[place]]?.key ?? "" }, gestureOf(event));
  }

  get inputs() {
    return [state.range, state.by, state.only, state.lanes, this.view.waitKeys];
  }

  /** Lanes keep their places while a range is dragged, and include the threads that are idle. */
  weigh() {
    const { profile, grouping, range, waitChoice, only } = this.view;
    const [from, to] = range ?? [0, Infinity];
    const { bin, task, activity, weight } = profile.cells;
    const count = profile.waits?.states.length ?? 1;
    this.view.remember("track weights", this.inputs, () => {
      const weights = (this.weights = new Float64Array(grouping.tracks.length));
      const parts = (this.parts = new Float64Array(weights.length * count));
      for (let cell = 0; cell < bin.length && bin[cell] < to; cell++) {
        if (bin[cell] < from || !waitChoice.counted[activity[cell]]) continue;
        const rank = grouping.ofTask[task[cell]];
        weights[rank] += weight[cell];
        parts[rank * count + stateOf(activity[cell])] += weight[cell];
      }
      this.sum = weights.reduce((a, b) => a + b, 0);
      this.listed = [...weights.keys()];
      if (state.lanes) return;
      this.listed = this.listed.filter((rank) => weights[rank] > 0 || rank === only);
      this.listed.sort((a, b) => weights[b] - weights[a]);
    });
  }

  /** @param {number} index */
  makeRow(index) {
    const { profile, grouping, palette, only, waitChoice } = this.view;
    const { key, name, detail, rank } = grouping.tracks[this.listed[index]];
    const count = profile.waits?.states.length ?? 1;
    const states = this.parts.subarray(rank * count, (rank + 1) * count);
    const mark = waitChoice.byState
      ? palette.states.bar(states.entries(), STATE_BAR_WIDTH)
      : swatch(palette.ofTrack(rank));
    const label = make("span", "label", make("span", "", name), make("span", "faint", detail));
    const option = make("div", "", mark, label, percent(this.weights[rank] / this.sum));
    Object.assign(option, { id: `track-${rank}`, title: name });
    option.setAttribute("role", "option");
    option.setAttribute("aria-selected", String(rank === only));
    option.onclick = () => update({ only: rank === only ? "" : key });
    return option;
  }

  draw() {
    const { only, palette } = this.view;
    this.view.remember("tracks", [this.inputs, palette.dark], () => {
      this.rows.draw(this.listed.length, this.listed.indexOf(only));
      this.element.setAttribute("aria-activedescendant", only < 0 ? "" : `track-${only}`);
    });
  }
}
