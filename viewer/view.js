// SPDX-License-Identifier: GPL-2.0-or-later
// What the state means for this profile. Each part is worked out again only if its inputs changed.
import { BoxTree, CallerLists } from "./boxes.js";
import { baseName, parseRange } from "./format.js";
import { Palette } from "./palette.js";
import { state } from "./state.js";
import { Grouping } from "./tracks.js";
import { RUNNING, WaitChoice } from "./waits.js";
import { Weights } from "./weights.js";
/** @import { Profile } from "./profile.js" */

/**
 * Lower case matches either case. What is no regular expression, such as "operator++" or
 * "parse(", is looked for as it is.
 * @param {Profile} profile
 * @param {string} text
 */
function findMatches({ functions: { names }, tree, stacks }, text) {
  const flags = /[A-Z]/.test(text) ? "" : "i";
  let pattern;
  let literal = false;
  try {
    pattern = new RegExp(text, flags);
  } catch {
    pattern = new RegExp(text.replace(/\W/g, "\\$&"), flags);
    literal = true;
  }
  // A pasted name finds itself, whatever its brackets would mean.
  const matches = names.map((name, fn) => fn > 0 && (name === text || pattern.test(name)));
  const holding = new Uint8Array(stacks.leaf.length);
  for (let node = 1; node < tree.fn.length; node++) {
    if (!matches[tree.fn[node]]) continue;
    holding.fill(1, stacks.from[node], stacks.to[node]);
    node = tree.end[node] - 1;
  }
  return { matches, stacks: holding, literal };
}

export class View {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.now = new Weights(profile);
    this.before = profile.diff ? new Weights(profile) : null;
    /** @type {Map<string, {inputs: string, value: unknown}>} */
    this.memory = new Map();
  }

  /**
   * @template T
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => T} compute
   * @returns {T}
   */
  remember(name, inputs, compute) {
    const key = JSON.stringify(inputs);
    if (this.memory.get(name)?.inputs !== key) {
      this.memory.set(name, { inputs: key, value: compute() });
    }
    return /** @type {T} */ (this.memory.get(name)?.value);
  }

  get palette() {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches;
    const dark = state.theme ? state.theme === "dark" : preferred;
    return this.remember("palette", [dark], () => new Palette(this.profile, dark));
  }

  get range() {
    return parseRange(this.profile, state.range);
  }

  get grouping() {
    return this.remember("grouping", [state.by], () => new Grouping(this.profile, state.by));
  }

  /** The only track shown, or -1. */
  get only() {
    return state.only ? this.grouping.tracks.findIndex(({ key }) => key === state.only) : -1;
  }

  /** What `waitChoice` depends on. */
  get waitKeys() {
    return [state.time, state.state, state.idle];
  }

  get waitChoice() {
    return this.remember("wait choice", this.waitKeys, () => new WaitChoice(this.profile));
  }

  /** The state of each stack. */
  get stackStates() {
    const { stacks, tree, functions } = this.profile;
    const ofLeaf = (/** @type {number} */ node) => functions.states?.[tree.fn[node]] ?? RUNNING;
    return this.remember("stack states", [], () => Uint8Array.from(stacks.leaf, ofLeaf));
  }

  /** What `now` depends on. */
  get selection() {
    return [state.range, state.by, state.only, ...this.waitKeys];
  }

  /** Brings `now` and `before` up to date. */
  weigh() {
    this.remember("weights", this.selection, () => {
      const only = this.only;
      const tasks = only < 0 ? null : this.grouping.ofTask.map((track) => track === only);
      const { counted } = this.waitChoice;
      const { diff } = this.profile;
      this.before?.select([0, 1], tasks, counted);
      this.now.select(this.before ? [1, 2] : (this.range ?? [0, Infinity]), tasks, counted);
      if (!diff) return;
      this.before?.measureAs(diff, 0);
      this.now.measureAs(diff, 1);
    });
  }

  get boxes() {
    const inputs = [this.selection, state.inverted, state.widths];
    const lists = state.inverted
      ? this.remember("lists", [], () => new CallerLists(this.profile))
      : null;
    const build = () => new BoxTree(this.now, this.before, lists, state.widths);
    return this.remember("boxes", inputs, build);
  }

  get search() {
    const find = () => findMatches(this.profile, state.search);
    return state.search ? this.remember("search", [state.search], find) : null;
  }

  /** The function whose callers and callees are shown, or 0. */
  get chosen() {
    const fn = Number(state.function);
    return Number.isInteger(fn) && fn > 0 && fn < this.profile.functions.names.length ? fn : 0;
  }

  /**
   * The file that holds a function, without its folder.
   * @param {number} fn
   */
  fileOf(fn) {
    return baseName(this.profile.paths[this.profile.functions.files[fn]]);
  }
}
