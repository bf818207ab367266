// SPDX-License-Identifier: GPL-2.0-or-later
// Where a profile has nothing to say: its gaps, and the time of its lost samples.
import { RUNNING, stateOf } from "./waits.js";
/** @import { Profile } from "./profile.js" */

/** A silence is put down to a loss if the lost samples would fill this part of it. */
const LEAST_LOST_PART = 0.05;

/**
 * The length of what two stretches share.
 * @param {number[]} a
 * @param {number[]} b
 */
export function overlap(a, b) {
  return Math.max(0, Math.min(a[1], b[1]) - Math.max(a[0], b[0]));
}

/**
 * For how many of these bins recording was on.
 * @param {Profile} profile
 * @param {number[]} range
 * @param {[number, number][]} gaps
 */
export function recordedIn({ extent }, range, gaps) {
  const length = gaps.reduce((sum, gap) => sum - overlap(gap, range), overlap(extent, range));
  return Math.max(0, length);
}

/**
 * @param {Profile} profile
 * @param {number[]} range
 */
export function lostIn({ losses }, [from, to]) {
  return losses.reduce((sum, [bin, count]) => sum + (from <= bin && bin < to ? count : 0), 0);
}

/**
 * A loss is noted at one moment, as a rule when it is over. Its stretch is the silence around that.
 * @param {Profile} profile
 * @returns {[number, number][]} in order, and apart from each other
 */
export function findLostStretches({ losses, cells, gaps, bins, bin_ms, period, is_time }) {
  if (losses.length === 0) return [];
  const isKnown = new Uint8Array(bins);
  cells.bin.forEach((bin, cell) => {
    if (stateOf(cells.activity[cell]) === RUNNING) isKnown[bin] = 1;
  });
  for (const [first, last] of gaps) isKnown.fill(1, Math.ceil(first), Math.floor(last));
  /** @type {[number, number][]} */
  const stretches = [];
  for (const [bin, count] of losses) {
    const reach = is_time ? (count * period) / 1e6 / bin_ms / LEAST_LOST_PART : Infinity;
    const last = stretches.at(-1);
    let [from, to] = [bin, Math.max(bin + 1, last?.[1] ?? 0)];
    while (from > (last?.[1] ?? 0) && !isKnown[from - 1] && bin - from < reach) from--;
    while (to < bins && !isKnown[to] && to - bin < reach) to++;
    if (last && from <= last[1]) last[1] = to;
    else stretches.push([from, to]);
  }
  return stretches;
}
