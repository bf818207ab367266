// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that the user chose. It lives in the URL fragment, where "" is left out.

const BLANK = {
  range: "", // selected, as FROM-TO in seconds
  baseline: "", // the range that it is compared with, likewise
  window: "", // shown by the timeline, likewise
  by: "",
  only: "",
  lanes: "",
  time: "", // "cpu" or "wait"; else both
  state: "", // the only state of threads that is shown
  idle: "", // "shown" or "hidden"; else as the profile suggests
  frames: "",
  inverted: "",
  measure: "",
  widths: "",
  zoom: "", // the keys of boxes from the root down, joined by dots
  search: "",
  function: "",
  pane: "",
  sort: "",
  theme: "",
};

/** @typedef {typeof BLANK} State */

/** Browsers ignore a page that changes its address some hundred times in ten seconds. */
const QUICK_AMENDMENTS = 40;
const AMENDMENT_DELAY_MS = 250;

/** @type {State} */
export const state = { ...BLANK };

let redraw = () => {};
let frameRequest = 0;
let delayedWrite = 0;

/** What the last step belongs to, if later changes may join it, and how many have. */
let openGesture = "";
let amendments = 0;

/** The address before that step. A gesture that returns to it is a step of its own. */
let addressBefore = "";

/** @param {State} values */
function fragmentOf(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
}

function readAddress() {
  const values = new URLSearchParams(location.hash.slice(1));
  const found = { ...BLANK };
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(BLANK))) {
    found[key] = values.get(key) ?? "";
  }
  return found;
}

/** @param {"pushState" | "replaceState"} method */
function writeAddress(method) {
  clearTimeout(delayedWrite);
  delayedWrite = 0;
  try {
    history[method](null, "", `#${fragmentOf(state)}`);
  } catch {
    // A sandboxed frame may not change its address. The page works without.
  }
}

/**
 * Makes a step that Back undoes. Changes that name the same gesture, such as the letters of one
 * search or the repeats of a held key, are one step until it ends.
 * @param {Partial<State>} changes
 * @param {string} gesture
 */
export function update(changes, gesture = "") {
  const amends =
    gesture !== "" &&
    gesture === openGesture &&
    fragmentOf({ ...state, ...changes }) !== addressBefore;
  if (!amends && delayedWrite) writeAddress("replaceState");
  Object.assign(state, changes);
  cancelAnimationFrame(frameRequest);
  if (!amends) {
    addressBefore = fragmentOf(readAddress());
    const isNew = fragmentOf(state) !== addressBefore;
    if (isNew) writeAddress("pushState");
    [openGesture, amendments] = [isNew ? gesture : "", 0];
  } else if (amendments++ < QUICK_AMENDMENTS) writeAddress("replaceState");
  else delayedWrite ||= setTimeout(() => writeAddress("replaceState"), AMENDMENT_DELAY_MS);
  redraw();
}

export function endGesture() {
  openGesture = "";
}

/**
 * The gesture of a key: it begins anew with each press, and goes on while the key is held.
 * @param {KeyboardEvent} event
 */
export function gestureOf(event) {
  if (!event.repeat) endGesture();
  return event.key;
}

/**
 * Shows a state during a drag. The next update makes the step.
 * @param {Partial<State>} changes
 */
export function preview(changes) {
  if (delayedWrite) writeAddress("replaceState");
  Object.assign(state, changes);
  cancelAnimationFrame(frameRequest);
  frameRequest = requestAnimationFrame(redraw);
}

/** @param {() => void} draw called now, and after every change */
export function watchState(draw) {
  const follow = () => {
    clearTimeout(delayedWrite);
    [delayedWrite, openGesture] = [0, ""];
    Object.assign(state, readAddress());
    draw();
  };
  redraw = draw;
  addEventListener("hashchange", follow);
  follow();
}
