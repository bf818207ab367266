// SPDX-License-Identifier: GPL-2.0-or-later
// Which of a profile's running and waiting counts, by what the user chose.
import { state } from "./state.js";
/** @import { Profile } from "./profile.js" */

/** The first of `waits.states`. All others are states of waiting. */
export const RUNNING = 0;

/**
 * A cell's activity is twice its state, plus one if it holds idle waits.
 * @param {number} activity
 */
export function stateOf(activity) {
  return activity >> 1;
}

/** @param {number} activity */
export function isIdle(activity) {
  return (activity & 1) === 1;
}

/** @param {Profile} profile */
export function countActivities({ waits }) {
  return 2 * (waits?.states.length ?? 1);
}

/**
 * The time that is shown, in the words of --time.
 * @param {Profile} profile
 * @returns {"cpu" | "wait" | "wall"}
 */
export function shownTime({ waits }) {
  if (!waits) return "cpu";
  if (!waits.has_running) return "wait";
  return state.time === "cpu" || state.time === "wait" ? state.time : "wall";
}

export class WaitChoice {
  /** @param {Profile} profile */
  constructor(profile) {
    const states = profile.waits?.states ?? [];
    const time = shownTime(profile);
    const hasTime = (/** @type {number} */ number) =>
      time === "wall" || (time === "cpu") === (number === RUNNING);
    const activities = Array.from({ length: countActivities(profile) }, (_, activity) => activity);

    /** Whether the timeline shows threads by state, rather than CPUs by track. */
    this.byState = time !== "cpu";
    this.showsIdle = profile.waits?.hides_idle ? state.idle === "shown" : state.idle !== "hidden";
    /** The only state shown, or -1. */
    this.only = states.findIndex(
      ({ key }, number) => this.byState && key === state.state && hasTime(number),
    );
    /** By activity: whether the timeline and its legend have it. */
    this.offered = activities.map(
      (activity) => hasTime(stateOf(activity)) && (this.showsIdle || !isIdle(activity)),
    );
    /** By activity: whether it is part of the selection. */
    this.counted = activities.map(
      (activity) => this.offered[activity] && (this.only < 0 || stateOf(activity) === this.only),
    );
  }

  /**
   * Adds up what is offered by state.
   * @param {Float64Array} weights by activity
   */
  sumStates(weights) {
    const sums = new Float64Array(weights.length / 2);
    weights.forEach((weight, activity) => {
      if (this.offered[activity]) sums[stateOf(activity)] += weight;
    });
    return sums;
  }

  /**
   * Adds up the idle waits that are counted when they are shown.
   * @param {Float64Array} weights by activity
   */
  sumIdle(weights) {
    const hasState = (/** @type {number} */ activity) =>
      this.byState && (this.only < 0 || stateOf(activity) === this.only);
    const idle = weights.filter((_, activity) => isIdle(activity) && hasState(activity));
    return idle.reduce((a, b) => a + b, 0);
  }
}
