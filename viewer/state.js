// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that the user chose. It lives in the URL fragment, where "" is left out.

const BLANK = {
  range: "", // selected, as FROM-TO in seconds
  window: "", // shown by the timeline, likewise
  by: "",
  only: "",
  time: "", // "cpu" or "wait"; else both
  state: "", // the only state of threads that is shown
  idle: "", // "shown" or "hidden"; else as the profile suggests
  inverted: "",
  widths: "",
  zoom: "", // function numbers from the root down, joined by dots
  search: "",
  function: "",
  sort: "",
  theme: "",
};

/** @typedef {typeof BLANK} State */

/** @type {State} */
export const state = { ...BLANK };

let redraw = () => {};
let frameRequest = 0;

function readFragment() {
  const values = new URLSearchParams(location.hash.slice(1));
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(BLANK))) {
    state[key] = values.get(key) ?? "";
  }
  redraw();
}

/**
 * A "step" is one that Back undoes, and a "detail" amends the present step. A "preview" is one of
 * many during a drag: browsers limit how often the address may change.
 * @param {Partial<State>} changes
 * @param {"step" | "detail" | "preview"} how
 */
export function update(changes, how = "step") {
  Object.assign(state, changes);
  cancelAnimationFrame(frameRequest);
  if (how === "preview") {
    frameRequest = requestAnimationFrame(redraw);
    return;
  }
  redraw();
  const fragment = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
  if (fragment.toString() === location.hash.slice(1)) return;
  try {
    history[how === "step" ? "pushState" : "replaceState"](null, "", `#${fragment}`);
  } catch {
    // A sandboxed frame may not change its address. The page works without.
  }
}

/** @param {() => void} draw called now, and after every change */
export function watchState(draw) {
  redraw = draw;
  addEventListener("hashchange", readFragment);
  readFragment();
}
