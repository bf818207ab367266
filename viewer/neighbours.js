// SPDX-License-Identifier: GPL-2.0-or-later
// The callers and callees of one function.
import { byId, make, swatch, withMeter } from "./dom.js";
import { changeText, percent } from "./format.js";
import { Kind } from "./profile.js";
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
function neighbourButtons(
  { profile, now, before, palette, names, verdicts },
  chosen,
  weights,
  weightsBefore,
) {
  /** @param {number} fn */
  const size = (fn) => now.share(weights[fn]) + (before?.share(weightsBefore?.[fn] ?? 0) ?? 0);
  const present = [];
  for (let fn = 1; fn < weights.length; fn++) {
    const isFunction = profile.is_folded || profile.functions.kinds[fn] !== Kind.process;
    if (size(fn) > 0 && isFunction) present.push(fn);
  }
  present.sort((a, b) => size(b) - size(a));
  const items = present.slice(0, LISTED_NEIGHBOURS).map((fn) => {
    // With several runs, a call between two functions that are within noise counts as that too.
    const known = verdicts?.total[chosen] === "0" && verdicts.total[fn] === "0" ? "0" : undefined;
    const moved = before && compare(before, weightsBefore?.[fn] ?? 0, now, weights[fn], known);
    const number = moved
      ? make("span", `number ${moved.verdict}`, changeText(now, moved))
      : withMeter(make("span", "number", percent(size(fn))), weights[fn] / now.total[chosen]);
    const button = make("button", "", number, swatch(palette.ofFunction(fn)), names.element(fn));
    button.title = profile.functions.names[fn];
    button.onclick = () => {
      update({ function: String(fn) });
      (byId("calls").querySelector("button") ?? byId("functions")).focus();
    };
    return button;
  });
  const more = present.length - items.length;
  if (more > 0) items.push(make("p", "faint", `and ${more} more`));
  return items.length > 0 ? items : [make("p", "faint", "nothing")];
}

/**
 * @param {View} view
 * @param {number} fn
 */
export function drawNeighbours(view, fn) {
  const [found, foundBefore] = [view.now.neighbours(fn), view.before?.neighbours(fn)];
  for (const side of /** @type {const} */ (["callers", "callees"])) {
    byId(side).replaceChildren(...neighbourButtons(view, fn, found[side], foundBefore?.[side]));
  }
}
