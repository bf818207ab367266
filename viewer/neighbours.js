// SPDX-License-Identifier: GPL-2.0-or-later
// The callers and callees of one function.
import { byId, make, swatch, withMeter } from "./dom.js";
import { baseName, difference, figure, percent } from "./format.js";
import { listedName } from "./labels.js";
import { update } from "./state.js";
import { compare } from "./weights.js";
/** @import { View } from "./view.js" */

const LISTED_NEIGHBOURS = 30;

/**
 * @param {View} view
 * @param {number} chosen
 * @param {Float64Array} weights
 * @param {Float64Array | undefined} weightsBefore
 */
function neighbourButtons({ profile, now, before, palette }, chosen, weights, weightsBefore) {
  /** @param {number} fn */
  const size = (fn) => now.share(weights[fn]) + (before?.share(weightsBefore?.[fn] ?? 0) ?? 0);
  const present = [];
  for (let fn = 1; fn < weights.length; fn++) if (size(fn) > 0) present.push(fn);
  present.sort((a, b) => size(b) - size(a));
  const items = present.slice(0, LISTED_NEIGHBOURS).map((fn) => {
    const name = profile.functions.names[fn];
    const moved = before && compare(before, weightsBefore?.[fn] ?? 0, now, weights[fn]);
    const number = moved
      ? make("span", `number ${moved.verdict}`, difference(profile, moved.change))
      : withMeter(make("span", "number", percent(size(fn))), weights[fn] / now.total[chosen]);
    const button = make("button", "", number, swatch(palette.ofFunction(fn)));
    button.append(make("span", "name", listedName(name)));
    button.title = name;
    button.onclick = () => {
      update({ function: String(fn) });
      byId("neighbours").querySelector("button")?.focus();
    };
    return button;
  });
  const more = present.length - items.length;
  if (more > 0) items.push(make("p", "faint", `and ${more} more`));
  return items.length > 0 ? items : [make("p", "faint", "nothing")];
}

/**
 * @param {View} view
 * @param {number} fn 0 for none
 */
export function drawNeighbours(view, fn) {
  const { profile, now, before } = view;
  const { names, files, sources } = profile.functions;
  byId("neighbours").hidden = fn === 0;
  byId("chosen").textContent = fn ? names[fn] : "No function to show";
  byId("chosen-place").textContent = "";
  if (fn === 0) return;

  const figures = /** @type {const} */ (["self", "total"]).map((measure) => {
    const sides = before ? [before, now] : [now];
    return `${measure} ${sides.map((side) => figure(profile, side.share(side[measure][fn]))).join(" → ")}`;
  });
  const paths = [files[fn], sources[fn]].map((path) => profile.paths[path]).filter(Boolean);
  byId("chosen-place").textContent = [...figures, ...new Set(paths.map(baseName))].join(" · ");
  byId("chosen-place").title = paths.join("\n");
  const [found, foundBefore] = [now.neighbours(fn), before?.neighbours(fn)];
  for (const side of /** @type {const} */ (["callers", "callees"])) {
    byId(side).replaceChildren(...neighbourButtons(view, fn, found[side], foundBefore?.[side]));
  }
}
