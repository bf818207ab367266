// SPDX-License-Identifier: GPL-2.0-or-later
// Sums over the call tree. Each is one pass over typed arrays, so that a drag can redo them all.
import { countActivities, RUNNING, stateOf } from "./waits.js";
/** @import { Diff, Profile } from "./profile.js" */

/** The weight of every node and function, in one range of time and some tasks and activities. */
export class Weights {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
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
    this.ofStack = new Float64Array(profile.stacks.leaf.length);
    /** The weight of all stacks before each, which makes that of any subtree one subtraction. */
    this.running = new Float64Array(this.ofStack.length + 1);
    this.self = new Float64Array(profile.functions.names.length);
    this.total = new Float64Array(profile.functions.names.length);
  }

  /**
   * @param {[number, number]} range of bins
   * @param {boolean[] | null} tasks which to count; null for all
   * @param {boolean[]} activities which to count
   */
  select([from, to], tasks, activities) {
    const { cells, stacks, rowWeights } = this.profile;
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
        ofStack[stacks.ofRow[row]] += rowWeights[row];
      }
    }
    for (let i = 0; i < ofStack.length; i++) running[i + 1] = running[i] + ofStack[i];
    this.whole = this.sum = running[ofStack.length];
    this.sumFunctions();
  }

  /**
   * Makes it one side of a diff. Shares are of the time that is shown, which need not be all.
   * @param {Diff} diff
   * @param {0 | 1} side
   */
  measureAs({ measure, divisors, steps }, side) {
    const isPart = this.profile.waits && measure === "share" && this.sum > 0;
    this.whole = isPart ? this.sum : divisors[side];
    this.step = isPart ? (steps[side] * divisors[side]) / this.sum : steps[side];
  }

  /** A function that recurs counts once in each stack: at its outermost node. */
  sumFunctions() {
    const { fn } = this.profile.tree;
    const { from, to, outermost, leaf } = this.profile.stacks;
    const { ofStack, running, self, total } = this;
    self.fill(0);
    total.fill(0);
    for (let i = 0; i < leaf.length; i++) self[fn[leaf[i]]] += ofStack[i];
    this.mostSelf = self.reduce((most, weight) => Math.max(most, weight), 0);
    for (let node = 1; node < fn.length; node++) {
      total[fn[node]] += outermost[node] * (running[to[node]] - running[from[node]]);
    }
  }

  /** @param {number} node */
  below(node) {
    const { from, to } = this.profile.stacks;
    return this.running[to[node]] - this.running[from[node]];
  }

  /** @param {number} weight */
  share(weight) {
    return this.whole > 0 ? weight / this.whole : 0;
  }

  /** @param {Uint8Array} stacks 1 for those to count */
  shareOf(stacks) {
    let weight = 0;
    for (let i = 0; i < stacks.length; i++) weight += stacks[i] * this.ofStack[i];
    return this.share(weight);
  }

  /**
   * By function, the weight of the stacks in which it calls the chosen one, and the reverse.
   * @param {number} chosen
   */
  neighbours(chosen) {
    const { fn, parent, end } = this.profile.tree;
    const calls = [];
    const count = this.self.length;
    const [callers, callees] = [new Float64Array(count), new Float64Array(count)];
    const [callerUntil, calleeUntil] = [new Int32Array(count), new Int32Array(count)];
    for (let node = fn.indexOf(chosen); node > 0; node = fn.indexOf(chosen, node + 1)) {
      const caller = fn[parent[node]];
      if (node >= callerUntil[caller]) {
        callers[caller] += this.below(node);
        callerUntil[caller] = end[node];
      }
      for (let child = node + 1; child < end[node]; child = end[child]) calls.push(child);
    }
    for (const node of Int32Array.from(calls).sort()) {
      if (node < calleeUntil[fn[node]]) continue;
      callees[fn[node]] += this.below(node);
      calleeUntil[fn[node]] = end[node];
    }
    return { callers, callees };
  }
}

/**
 * How a figure moved between two profiles, and whether chance alone could explain it.
 * This is the test of report/diff.c, which cannot know what the page will be asked to sum.
 * @param {Weights} before
 * @param {number} weightBefore
 * @param {Weights} after
 * @param {number} weightAfter
 */
export function compare(before, weightBefore, after, weightAfter) {
  const { measure, errors = 0, thinning = 1 } = after.profile.diff ?? {};
  const [was, is] = [before.share(weightBefore), after.share(weightAfter)];
  const [stepBefore, step] = [before.step, after.step];
  const count = was / stepBefore + is / step;
  const pooled = count / (1 / stepBefore + 1 / step);
  const variance =
    measure !== "share" ? count * stepBefore * step : pooled * (1 - pooled) * (stepBefore + step);
  const noise = errors * Math.sqrt(Math.max(0, variance) * thinning) + (stepBefore + step) / 2;
  const real = Math.abs(is - was) > noise;
  const verdict = !real ? "faint" : is > was ? "grew" : "shrank";
  return { was, is, change: is - was, real, verdict };
}
