// SPDX-License-Identifier: GPL-2.0-or-later
// The pane beside the table, which tells of one function.
import { byId, drawSwitch, onSwitch } from "./dom.js";
import { baseName, figure } from "./format.js";
import { drawNeighbours } from "./neighbours.js";
import { drawSource } from "./source.js";
import { state, update } from "./state.js";
import { drawWakers, isWoken } from "./wakers.js";
/** @import { View } from "./view.js" */

const PANES = { calls: drawNeighbours, wakers: drawWakers, source: drawSource };

let isScrolled = false;

export function setUpDetails() {
  byId("pane-scroll").onscroll = () => (isScrolled = byId("pane-scroll").scrollTop > 0);
  onSwitch("pane", (pane) => update({ pane }));
}

/**
 * Those that have something to show for a function. A wait that another ends opens on its wakers.
 * @param {View} view
 * @param {number} fn
 * @returns {(keyof PANES)[]} the default first
 */
function listPanes({ profile, before, waitChoice }, fn) {
  const hasWakers = !before && profile.wakes && profile.waits && waitChoice.byState;
  const isWait = isWoken(profile, profile.functions.states?.[fn] ?? 0);
  /** @type {(keyof PANES)[]} */
  const panes = !hasWakers ? ["calls"] : isWait ? ["wakers", "calls"] : ["calls", "wakers"];
  return !before && profile.listings ? [...panes, "source"] : panes;
}

/**
 * @param {View} view
 * @param {number} fn
 */
function drawHeading({ profile, sides, names }, fn) {
  const { files, sources } = profile.functions;
  const figures = /** @type {const} */ (["self", "total"]).map((sum) => {
    const values = sides.map((side) => figure(side, side.share(side[sum][fn])));
    return `${sum} ${values.join(" → ")}`;
  });
  const paths = [files[fn], sources[fn]].map((path) => profile.paths[path]).filter(Boolean);
  const place = [...figures, ...new Set(paths.map(baseName))].join(" · ");
  byId("chosen").replaceChildren(fn ? names.element(fn) : "No function to show");
  byId("chosen").title = fn ? profile.functions.names[fn] : "";
  byId("chosen-place").textContent = fn ? place : "";
  byId("chosen-place").title = paths.join("\n");
}

/**
 * @param {View} view
 * @param {number} fn 0 for none
 */
export function drawDetails(view, fn) {
  const panes = listPanes(view, fn);
  const pane = panes.find((candidate) => candidate === state.pane) ?? panes[0];
  const box = pane === "wakers" ? [state.zoom, state.inverted] : [];
  view.remember("details", [view.selection, fn, pane, box, view.palette.dark], () => {
    drawHeading(view, fn);
    drawSwitch("pane", pane, panes);
    for (const name of Object.keys(PANES)) byId(name).hidden = name !== pane || fn === 0;
    // Scrolling lays the page out, which a drag cannot afford.
    if (isScrolled) byId("pane-scroll").scrollTop = 0;
    if (fn) PANES[pane](view, fn);
  });
}
