// SPDX-License-Identifier: GPL-2.0-or-later
// The columns of the table of functions.
import { make, swatch, withMeter } from "./dom.js";
import { amount, changeText, figure } from "./format.js";
import { compare } from "./weights.js";
/** @import { View } from "./view.js" */
/** @import { Weights } from "./weights.js" */

/**
 * @typedef {object} Column
 * @property {string} key in the fragment
 * @property {string} title
 * @property {string} style
 * @property {(fn: number) => number | string} value to sort by: numbers fall, and text rises
 * @property {(fn: number) => HTMLElement} cell
 */

/**
 * @param {View} view
 * @param {string} key
 * @param {string} title
 * @param {Weights} weights
 * @param {"self" | "total" | "waits"} sum
 * @returns {Column}
 */
function shareColumn({ sides }, key, title, weights, sum) {
  const value = (/** @type {number} */ fn) => weights.share(weights[sum][fn]);
  const most = Math.max(
    ...sides.map((side) => side.share(sum === "self" ? side.mostSelf : side.sum)),
  );
  const cell = (/** @type {number} */ fn) =>
    withMeter(make("td", "", figure(weights, value(fn))), value(fn) / most || 0);
  return { key, title, style: "number", value, cell };
}

/**
 * @param {View} view
 * @param {string} title
 * @param {Weights} before
 * @param {"self" | "total"} sum
 * @returns {Column}
 */
function changeColumn({ now, verdicts }, title, before, sum) {
  const of = (/** @type {number} */ fn) =>
    compare(before, before[sum][fn], now, now[sum][fn], verdicts?.[sum][fn]);
  return {
    key: sum,
    title,
    style: "number",
    // The largest real changes either way come first, and noise last.
    value: (fn) =>
      Math.abs(of(fn).change) + (of(fn).real ? before.share(before.sum) + now.share(now.sum) : 0),
    cell: (fn) => make("td", of(fn).verdict, changeText(now, of(fn))),
  };
}

/**
 * @param {View} view
 * @returns {Column[]}
 */
export function listColumns(view) {
  const { profile, now, before, names, waitChoice } = view;
  /** @type {Column[]} */
  const figures = before
    ? [
        changeColumn(view, "Self Δ", before, "self"),
        { ...shareColumn(view, "before", "Before", before, "self"), style: "number minor" },
        { ...shareColumn(view, "after", "After", now, "self"), style: "number minor" },
        changeColumn(view, "Total Δ", before, "total"),
      ]
    : [
        shareColumn(view, "self", "Self", now, "self"),
        {
          key: "amount",
          title: profile.is_time ? "Self time" : "Count",
          style: "number minor",
          value: (fn) => now.self[fn],
          cell: (fn) => make("td", "faint", amount(profile, now.self[fn])),
        },
        shareColumn(view, "total", "Total", now, "total"),
        ...(waitChoice.byState ? [shareColumn(view, "waited", "Waited", now, "waits")] : []),
      ];
  return [
    ...figures,
    {
      key: "name",
      title: "Function",
      style: "function",
      value: (fn) => profile.functions.names[fn],
      cell: (fn) =>
        make("td", "", make("div", "", swatch(view.palette.ofFunction(fn)), names.element(fn))),
    },
    {
      key: "file",
      title: "File",
      style: "file",
      value: (fn) => view.fileOf(fn),
      cell: (fn) => make("td", "faint", view.fileOf(fn)),
    },
  ];
}
