// SPDX-License-Identifier: GPL-2.0-or-later
// Sums over the call tree. Each is one pass over typed arrays, so that a drag can redo them all.
import { countActivities, RUNNING, stateOf } from "./waits.js";
/** @import { Measure, Profile, Shape } from "./profile.js" */

/** The weight of every node and function, in one range of time and some tasks and activities. */
export class Weights {
  /**
   * @param {Profile} profile
   * @param {Shape} shape
   */
  constructor(profile, shape) {
    this.profile = profile;
    this.shape = shape;
    /** @type {Measure} what `share` gives */
    this.measure = "share";
    this.samples = 0;
    this.sum = 0;
    /** The part of the sum that is waits. */
    this.waited = 0;
    /** In the range and the tasks, also of the activities that are not counted. */
    this.ofActivity = new Float64Array(countActivities(profile));
    this.mostSelf = 0;
    /** What shares are of: the sum, or in a diff its side's divisor, which gives the measure. */
    this.whole = 0;
    /** In a diff, what one sample adds to a figure. */
    this.step = 0;
    this.ofStack = new Float64Array(shape.stacks.leaf.length);
    /** The weight of all stacks before each, which makes that of any subtree one subtraction. */
    this.running = new Float64Array(this.ofStack.length + 1);
    this.self = new Float64Array(shape.labels);
    this.total = new Float64Array(shape.labels);
    /** The weight of the waits in which a function is the program's own innermost one. */
    this.waits = new Float64Array(shape.labels);
  }

  /**
   * @param {[number, number]} range of bins
   * @param {boolean[] | null} tasks which to count; null for all
   * @param {boolean[]} activities which to count
   */
  select([from, to], tasks, activities) {
    const { cells, rowWeights } = this.profile;
    const { ofRow } = this.shape;
    const { ofStack, ofActivity, running } = this;
    ofStack.fill(0);
    ofActivity.fill(0);
    this.samples = this.waited = 0;
    for (let cell = 0; cell < cells.bin.length && cells.bin[cell] < to; cell++) {
      if (cells.bin[cell] < from || (tasks && !tasks[cells.task[cell]])) continue;
      const activity = cells.activity[cell];
      ofActivity[activity] += cells.weight[cell];
      if (!activities[activity]) continue;
      if (stateOf(activity) !== RUNNING) this.waited += cells.weight[cell];
      this.samples += cells.samples[cell];
      for (let row = cells.first[cell], end = cells.first[cell + 1]; row < end; row++) {
        ofStack[ofRow[row]] += rowWeights[row];
      }
    }
    for (let i = 0; i < ofStack.length; i++) running[i + 1] = running[i] + ofStack[i];
    this.whole = this.sum = running[ofStack.length];
    this.measure = "share";
    this.sumFunctions();
  }

  /** The mean weight of a sample. One entry of "[not sampled]" stands for many periods. */
  get period() {
    const hasUnsampled = this.self[this.profile.functions.names.indexOf("[not sampled]")] > 0;
    return hasUnsampled ? this.profile.period : this.sum / Math.max(1, this.samples);
  }

  /**
   * Makes it one side of a comparison.
   * @param {Measure} measure
   * @param {number} divisor
   * @param {number} period
   */
  measureAs(measure, divisor, period) {
    this.measure = measure;
    this.whole = divisor;
    this.step = this.share(period);
  }

  /** A function that recurs counts once in each stack: at its outermost node. */
  sumFunctions() {
    const { fn, end } = this.shape.tree;
    const { from, counted, heads, leaf } = this.shape.stacks;
    const { waiters } = this.shape;
    const { ofStack, running, self, total, waits } = this;
    waits.fill(0);
    for (let i = 0; i < waiters.length; i++) waits[waiters[i]] += ofStack[i];
    self.fill(0);
    total.fill(0);
    for (let i = 0; i < leaf.length; i++) self[fn[leaf[i]]] += ofStack[i];
    let most = 0;
    for (let i = 0; i < self.length; i++) most = Math.max(most, self[i]);
    this.mostSelf = most;
    for (let chain = 0; chain + 1 < heads.length; chain++) {
      const weight = running[from[end[heads[chain]]]] - running[from[heads[chain]]];
      if (weight === 0) continue;
      for (let node = heads[chain], next = heads[chain + 1]; node < next; node++) {
        total[counted[node]] += weight;
      }
    }
    total[0] = 0;
  }

  /** @param {number} node */
  below(node) {
    const { from } = this.shape.stacks;
    return this.running[from[this.shape.tree.end[node]]] - this.running[from[node]];
  }

  /** @param {number} weight */
  share(weight) {
    return this.whole > 0 ? weight / this.whole : 0;
  }

  /** @param {Uint8Array} stacks 1 for those to count */
  weightOf(stacks) {
    let weight = 0;
    for (let i = 0; i < stacks.length; i++) weight += stacks[i] * this.ofStack[i];
    return weight;
  }

  /** @param {Uint8Array} stacks 1 for those to count */
  shareOf(stacks) {
    return this.share(this.weightOf(stacks));
  }

  /**
   * By function, the weight of the stacks in which it calls the chosen one, and the reverse. As in
   * `report --callers`, only the outermost call of a recursion counts, so each stack counts once.
   * @param {number} chosen
   */
  neighbours(chosen) {
    const { fn, parent, end } = this.shape.tree;
    const count = this.self.length;
    const [callers, callees] = [new Float64Array(count), new Float64Array(count)];
    for (let node = fn.indexOf(chosen); node > 0; node = fn.indexOf(chosen, end[node])) {
      callers[fn[parent[node]]] += this.below(node);
      for (let child = node + 1; child < end[node]; child = end[child]) {
        callees[fn[child]] += this.below(child);
      }
    }
    return { callers, callees };
  }
}

/**
 * By stack, 1 if it holds a function that passes a test.
 * @param {Shape} shape
 * @param {(fn: number) => boolean} test
 */
export function findStacks({ tree, stacks }, test) {
  const holding = new Uint8Array(stacks.leaf.length);
  for (let node = 1; node < tree.fn.length; node++) {
    if (!test(tree.fn[node])) continue;
    holding.fill(1, stacks.from[node], stacks.from[tree.end[node]]);
    node = tree.end[node] - 1;
  }
  return holding;
}

/**
 * How a figure moved between two profiles, and whether chance alone could explain it.
 * This is the test of report/diff-noise.c, which cannot know what the page will be asked to sum.
 * @param {Weights} before
 * @param {number} weightBefore
 * @param {Weights} after
 * @param {number} weightAfter
 * @param {string} [known] the verdict, as in View.verdicts
 */
export function compare(before, weightBefore, after, weightAfter, known) {
  const { errors, thinning } = after.profile;
  const [was, is] = [before.share(weightBefore), after.share(weightAfter)];
  const [stepBefore, step] = [before.step, after.step];
  const count = was / stepBefore + is / step;
  const pooled = count / (1 / stepBefore + 1 / step);
  const variance =
    after.measure !== "share"
      ? count * stepBefore * step
      : pooled * (1 - pooled) * (stepBefore + step);
  const noise = errors * Math.sqrt(Math.max(0, variance) * thinning) + (stepBefore + step) / 2;
  const real = known ? known === "1" : stepBefore > 0 && step > 0 && Math.abs(is - was) > noise;
  /** @type {"faint" | "grew" | "shrank"} */
  const verdict = !real ? "faint" : is > was ? "grew" : "shrank";
  return { was, is, change: is - was, real, verdict };
}
