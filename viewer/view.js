// SPDX-License-Identifier: GPL-2.0-or-later
// What the state means for this profile. Each part is worked out again only if its inputs changed.
import { BoxTree, CallerLists } from "./boxes.js";
import { parseRange } from "./clock.js";
import { baseName } from "./format.js";
import { findLostStretches, recordedIn } from "./missing.js";
import { Names } from "./names.js";
import { Palette } from "./palette.js";
import { readShape } from "./profile.js";
import { findPlaces, Search } from "./search.js";
import { state } from "./state.js";
import { Grouping } from "./tracks.js";
import { RUNNING, WaitChoice } from "./waits.js";
import { compare, findStacks, Weights } from "./weights.js";
/** @import { Box } from "./boxes.js" */
/** @import { Measure, Profile } from "./profile.js" */

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

export class View {
  /**
   * @param {Profile} profile
   * @param {() => void} redraw
   */
  constructor(profile, redraw) {
    this.profile = profile;
    this.names = new Names(profile);
    this.finder = new Search(profile, redraw);
    this.lostStretches = findLostStretches(profile);
    /** @type {Map<string, {inputs: string, value: unknown}>} */
    this.memory = new Map();
    /** The selection; in a comparison, its later side. */
    this.now = this.sideOf("now", "functions");
    /** @type {Weights | null} */
    this.before = null;
    // Every box asks for these, so `update` works them out once for each state.
    this.palette = this.findPalette();
    this.waitChoice = new WaitChoice(profile);
    this.boxes = new BoxTree(this.now, null, null, "");
    /** @type {{matches: boolean[], stacks: Uint8Array} | null} */
    this.search = null;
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

  findPalette() {
    const dark = state.theme ? state.theme === "dark" : darkScheme.matches;
    return this.remember("palette", [dark], () => new Palette(this.profile, dark));
  }

  get range() {
    return parseRange(this.profile, state.range);
  }

  get baseline() {
    return parseRange(this.profile, state.baseline);
  }

  /** The choice of --frames. */
  get frames() {
    return Object.hasOwn(this.profile.trees, state.frames) ? state.frames : this.profile.frames;
  }

  /** @returns {Measure[]} those that a comparison may have, its default first */
  get measures() {
    const { diff } = this.profile;
    if (!diff) return ["rate", "amount", "share"];
    const others = /** @type {const} */ (["rate", "amount"]).filter((measure) => diff[measure]);
    return [...new Set([diff.measure, ...others, /** @type {const} */ ("share")])];
  }

  get grouping() {
    return this.remember("grouping", [state.by], () => new Grouping(this.profile, state.by));
  }

  /** The only track shown, or -1. */
  get only() {
    const find = () => this.grouping.tracks.findIndex(({ key }) => key === state.only);
    return state.only ? this.remember("only", [state.by, state.only], find) : -1;
  }

  /** By task, whether it is in that track; null for all. */
  get tasks() {
    const { only } = this;
    return only < 0 ? null : this.grouping.ofTask.map((track) => track === only);
  }

  /** When that track was not recorded. */
  get gaps() {
    const host = this.grouping.tracks[this.only]?.host;
    return (this.profile.hosts.find(({ name }) => name === host) ?? this.profile).gaps;
  }

  /** What `waitChoice` depends on. */
  get waitKeys() {
    return [state.time, state.state, state.idle];
  }

  /** The state of each stack. */
  get stackStates() {
    const { stacks, tree } = this.now.shape;
    const { states } = this.profile.functions;
    const ofLeaf = (/** @type {number} */ node) => states?.[tree.fn[node]] ?? RUNNING;
    return this.remember("stack states", [this.frames], () => Uint8Array.from(stacks.leaf, ofLeaf));
  }

  /** What `now` and `before` depend on. */
  get selection() {
    const { range, baseline, by, only, measure } = state;
    return [range, baseline, by, only, measure, this.frames, ...this.waitKeys];
  }

  /**
   * Weights are large, so each is made once for a tree and then filled again.
   * @param {string} name
   * @param {"functions" | "lines"} of
   */
  sideOf(name, of) {
    const { profile, frames } = this;
    const shape = this.remember(`tree of ${of}`, [frames], () => readShape(profile, frames, of));
    return this.remember(`side ${name}`, [frames], () => new Weights(profile, shape));
  }

  /**
   * Makes one side of a comparison, as `tacho diff` does.
   * @param {Weights} weights
   * @param {0 | 1} side
   * @param {[number, number]} range
   */
  weighSide(weights, side, range) {
    const { profile, measures } = this;
    const { diff, bin_ms, is_time } = profile;
    const measure = measures.find((candidate) => candidate === state.measure) ?? measures[0];
    weights.select(range, this.tasks, this.waitChoice.counted);
    const recorded = recordedIn(profile, range, this.gaps) * bin_ms * (is_time ? 1e6 : 1e-3);
    const divisors = {
      share: weights.sum,
      amount: diff?.amount?.[side] ?? 1,
      rate: diff?.rate?.[side] ?? recorded,
    };
    weights.measureAs(
      measure,
      divisors[measure],
      diff?.periods[side] ?? (weights.period || profile.period),
    );
  }

  /** Follows a change of state. */
  update() {
    this.palette = this.findPalette();
    this.waitChoice = new WaitChoice(this.profile);
    this.weigh();
    this.boxes = this.findBoxes();
    this.search = this.findSearch();
  }

  weigh() {
    this.remember("weights", this.selection, () => {
      const { range, baseline } = this;
      const { diff } = this.profile;
      this.now = this.sideOf("now", "functions");
      this.before = diff || (baseline && range) ? this.sideOf("before", "functions") : null;
      if (this.before) {
        this.weighSide(this.before, 0, baseline ?? [0, 1]);
        this.weighSide(this.now, 1, range ?? [1, 2]);
      } else this.now.select(range ?? [0, Infinity], this.tasks, this.waitChoice.counted);
    });
  }

  /** With several runs a side, those of `tacho diff`, as long as the selection is the one it had. */
  get verdicts() {
    const { diff } = this.profile;
    const isWhole = this.waitChoice.counted.every(Boolean) && this.now.measure === diff?.measure;
    return isWhole ? diff?.verdicts : undefined;
  }

  get noiseName() {
    return this.verdicts ? "the noise of sampling and runs" : "sampling noise";
  }

  /**
   * How a box changed, in a comparison.
   * @param {Box} box
   */
  changeOf(box) {
    const { now, before, verdicts } = this;
    const known = state.inverted || box.crowd ? undefined : verdicts?.nodes[box.from];
    return before && compare(before, box.weightBefore, now, box.weight, known);
  }

  /** Before and after, or the one selection. */
  get sides() {
    return this.before ? [this.before, this.now] : [this.now];
  }

  /** The weights of source lines in the selection. */
  get lines() {
    return this.remember("lines", this.selection, () => {
      const lines = this.sideOf("lines", "lines");
      lines.select(this.range ?? [0, Infinity], this.tasks, this.waitChoice.counted);
      return lines;
    });
  }

  findBoxes() {
    const inputs = [this.selection, state.inverted, state.widths];
    const lists = state.inverted
      ? this.remember("lists", [this.frames], () => new CallerLists(this.now.shape))
      : null;
    const build = () => new BoxTree(this.now, this.before, lists, state.widths);
    return this.remember("boxes", inputs, build);
  }

  /** What `search` depends on. */
  get searchKeys() {
    return [state.search, this.finder.find(state.search).how, this.frames];
  }

  /** The functions that match and the stacks that hold them; null until there is an answer. */
  findSearch() {
    const { matches } = this.finder.find(state.search);
    if (!state.search || matches.length === 0) return null;
    return this.remember("search", this.searchKeys, () => ({
      matches,
      stacks: findStacks(this.now.shape, (fn) => matches[fn]),
    }));
  }

  /** The boxes that a search can go to. */
  get places() {
    const inputs = [this.selection, this.searchKeys, state.inverted, state.widths];
    const { search } = this;
    return this.remember("places", inputs, () => (search ? findPlaces(this.boxes, search) : []));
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
