// SPDX-License-Identifier: GPL-2.0-or-later
// Who ended the waits in one function, as `tacho report --wakers` tells it.
import { byId, make, withMeter } from "./dom.js";
import { amount, percent } from "./format.js";
import { overlap } from "./missing.js";
import { abbreviate } from "./names.js";
import { readWakes } from "./profile.js";
import { state } from "./state.js";
import { findStacks } from "./weights.js";
/** @import { Profile, Waker, Wakes } from "./profile.js" */
/** @import { View } from "./view.js" */

const LISTED_WAKERS = 30;
const SHOWN_CALLS = 3;

/**
 * Nobody wakes a thread that could run.
 * @param {Profile} profile
 * @param {number} number of a state
 */
export function isWoken({ waits }, number) {
  return !["running", "cpu", "throttled"].includes(waits?.states[number].key ?? "running");
}

/**
 * The stacks of the waits in a function. If it is a wait and the graph is zoomed to one of its
 * boxes, they are those of that box.
 * @param {View} view
 * @param {number} fn
 */
function findWaits({ profile, now, boxes, stackStates }, fn) {
  const zoomed = boxes.follow(state.zoom);
  const isOfBox = zoomed.fn === fn && Boolean(profile.functions.states?.[fn]);
  const stacks = isOfBox ? boxes.stacksOf(zoomed) : findStacks(now.shape, (other) => other === fn);
  const counts = (profile.waits?.states ?? []).map((_, number) => isWoken(profile, number));
  return { isOfBox, stacks: stacks.map((has, i) => has & Number(counts[stackStates[i]])) };
}

/**
 * By waker, the time that it ended of the waits in some stacks.
 * @param {View} view
 * @param {Wakes} wakes
 * @param {Uint8Array} stacks
 */
function weighWakers(view, wakes, stacks) {
  const { profile, now, tasks, waitChoice } = view;
  const range = view.range ?? [0, Infinity];
  const weights = new Float64Array(wakes.wakers.length);
  for (const wake of view.remember("wakes", [], () => readWakes(profile, wakes))) {
    if (!stacks[now.shape.stacks.ofPacked[wake.stack]]) continue;
    if (!waitChoice.counted[wake.activity] || (tasks && !tasks[wake.task])) continue;
    weights[wake.waker] +=
      (wake.weight * overlap(wake.span, range)) / (wake.span[1] - wake.span[0]);
  }
  return weights;
}

/**
 * Threads of one program that woke from the same calls are one row.
 * @param {Waker[]} wakers
 * @param {Float64Array} weights
 */
function joinWakers(wakers, weights) {
  /** @type {Map<string, {waker: Waker, weight: number, threads: number}>} */
  const sites = new Map();
  const woke = [...weights.keys()].filter((i) => weights[i] > 0);
  for (const i of woke.sort((a, b) => weights[b] - weights[a])) {
    const key = JSON.stringify([wakers[i].kind, wakers[i].process, wakers[i].calls]);
    const site = sites.get(key) ?? { waker: wakers[i], weight: 0, threads: 0 };
    sites.set(key, { ...site, weight: site.weight + weights[i], threads: site.threads + 1 });
  }
  return [...sites.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * @param {Waker} waker
 * @param {number} threads
 */
function nameWaker({ kind, tid, thread }, threads) {
  if (kind === "interrupt") return "an interrupt";
  if (tid === 0) return "another process";
  const others = threads > 1 ? ` and ${threads - 1} more` : "";
  return `${thread} (${tid})${others}${kind === "outside" ? ", which was not recorded" : ""}`;
}

/**
 * @param {View} view
 * @param {number} fn
 */
export function drawWakers(view, fn) {
  const { profile, now } = view;
  const wakes = /** @type {Wakes} */ (profile.wakes);
  const { stacks, isOfBox } = findWaits(view, fn);
  const waited = now.weightOf(stacks);
  const sites = joinWakers(wakes.wakers, weighWakers(view, wakes, stacks));
  /**
   * @param {number} weight
   * @param {string} who
   * @param {string[]} calls
   */
  const makeRow = (weight, who, calls = []) => {
    const share = withMeter(make("span", "number", percent(weight / waited)), weight / waited);
    const shown = calls.slice(-SHOWN_CALLS).map(abbreviate).join(" › ");
    const text = make("span", "", make("b", "", who), shown && ` in ${shown}`);
    const row = make("div", "", share, text);
    row.title = [amount(profile, weight), ...calls].join("\n");
    return row;
  };
  const rows = sites
    .slice(0, LISTED_WAKERS)
    .map(({ waker, weight, threads }) => makeRow(weight, nameWaker(waker, threads), waker.calls));
  const rest = sites.reduce((left, { weight }) => left - weight, waited);
  if (sites.length > LISTED_WAKERS) {
    rows.push(make("p", "faint", `and ${sites.length - LISTED_WAKERS} more`));
  }
  if (rest >= 1) rows.push(makeRow(rest, "not ended, or the page lacks its waker"));
  const isRough = profile.thinning > 1 || (view.range && wakes.step[0] > wakes.step[1]);
  const heading =
    waited > 0
      ? `${amount(profile, waited)} of waiting (${percent(now.share(waited))})${isOfBox ? " in the zoomed box" : ""}, ended by` +
        (isRough ? " (estimates)" : "")
      : "It has no waits here that another ends.";
  byId("wakers").replaceChildren(make("h3", "", heading), ...rows);
}
