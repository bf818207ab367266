// SPDX-License-Identifier: GPL-2.0-or-later
// A function's source lines with their shares, as `tacho annotate` prints them.
import { byId, make, withMeter } from "./dom.js";
import { percent } from "./format.js";
/** @import { Listing } from "./profile.js" */
/** @import { View } from "./view.js" */

/** @type {Record<Listing["match"], string>} */
const SOURCE_DOUBTS = {
  same: "",
  unchecked: " is taken on trust: the capture has no sum of it",
  changed: " is not the revision that was compiled, so its text is left out",
  missing: " was not found; --source-dir says where it is",
  private: " is not for everybody to read; --source-dir with its folder puts it here",
  "left out": " has no text here, to keep the page small",
};

/**
 * @param {View} view
 * @param {Listing} listing
 */
function listLines({ lines, now }, { fn, rows }) {
  return rows.map(([line, number, text], i) => {
    const shares = [lines.self, lines.total].map((weights) => {
      const weight = number ? weights[number] : 0;
      const cell = make("span", "number", weight > 0 ? percent(lines.share(weight)) : "");
      return withMeter(cell, weight / now.total[fn] || 0);
    });
    const isAfterSkip = i > 0 && line > rows[i - 1][0] + 1;
    const row = make("div", isAfterSkip ? "after-skip" : "", ...shares);
    row.append(make("span", "line", String(line || "?")), make("code", "", text));
    return { row, weight: number ? lines.total[number] : 0 };
  });
}

/**
 * @param {View} view
 * @param {number} fn
 */
export function drawSource(view, fn) {
  const listings = (view.profile.listings ?? []).filter((listing) => listing.fn === fn);
  const parts = listings.map((listing) => ({ listing, lines: listLines(view, listing) }));
  byId("source").replaceChildren(
    ...parts.flatMap(({ listing: { path, match }, lines }) => [
      make("h3", "", `Self, total and line. ${path}${SOURCE_DOUBTS[match]}`),
      ...lines.map(({ row }) => row),
    ]),
  );
  if (parts.length === 0) byId("source").append(make("h3", "", "It has no source lines."));
  const [hottest] = parts.flatMap(({ lines }) => lines).sort((a, b) => b.weight - a.weight);
  const scroller = byId("pane-scroll");
  const below = (hottest?.row.offsetTop ?? 0) - 0.6 * scroller.clientHeight;
  // A doubt about the text stands in its heading, which must not scroll away unseen.
  if (listings.every(({ match }) => match === "same")) scroller.scrollTop = below;
}
