// SPDX-License-Identifier: GPL-2.0-or-later
// The sortable table of functions.
import { byId, clamp, make, onKeys, swatch, withMeter } from "./dom.js";
import { amount, percent, points } from "./format.js";
import { Kind } from "./profile.js";
import { state, update } from "./state.js";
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

const ROWS_AT_ONCE = 40;

/**
 * @param {string} key
 * @param {string} title
 * @param {Weights} weights
 * @param {"self" | "total"} measure
 * @returns {Column}
 */
function shareColumn(key, title, weights, measure) {
  const value = (/** @type {number} */ fn) => weights.share(weights[measure][fn]);
  const cell = (/** @type {number} */ fn) =>
    withMeter(make("td", "", percent(value(fn))), value(fn));
  return { key, title, style: "number", value, cell };
}

/**
 * @param {string} title
 * @param {Weights} before
 * @param {Weights} now
 * @param {"self" | "total"} measure
 * @returns {Column}
 */
function changeColumn(title, before, now, measure) {
  const of = (/** @type {number} */ fn) =>
    compare(before, before[measure][fn], now, now[measure][fn]);
  return {
    key: measure,
    title,
    style: "number",
    // The largest real changes either way come first, and noise last.
    value: (fn) => Math.abs(of(fn).change) + Number(of(fn).real),
    cell: (fn) => make("td", of(fn).verdict, points(of(fn).change)),
  };
}

/**
 * @param {View} view
 * @returns {Column[]}
 */
function columnsOf(view) {
  const { profile, now, before } = view;
  const { names } = profile.functions;
  /** @type {Column[]} */
  const figures = before
    ? [
        changeColumn("Self Δ", before, now, "self"),
        shareColumn("before", "Before", before, "self"),
        shareColumn("after", "After", now, "self"),
        changeColumn("Total Δ", before, now, "total"),
      ]
    : [
        shareColumn("self", "Self", now, "self"),
        {
          key: "amount",
          title: profile.is_time ? "Self time" : "Count",
          style: "number",
          value: (fn) => now.self[fn],
          cell: (fn) => make("td", "faint", amount(profile, now.self[fn])),
        },
        shareColumn("total", "Total", now, "total"),
      ];
  return [
    ...figures,
    {
      key: "name",
      title: "Function",
      style: "function",
      value: (fn) => names[fn],
      cell: (fn) => make("td", "", swatch(view.palette.ofFunction(fn)), names[fn]),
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

export class FunctionTable {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.element = /** @type {HTMLTableElement} */ (byId("functions"));
    this.body = this.element.tBodies[0];
    this.columns = columnsOf(view);
    /** @type {number[]} */
    this.order = [];

    const headings = this.columns.map(({ key, title, style }) => {
      const button = make("button", "", title);
      button.onclick = () => update({ sort: this.sort === key ? `-${key}` : key }, "detail");
      return make("th", style, button);
    });
    this.headings = headings;
    this.element.tHead?.append(make("tr", "", ...headings));
    const scroller = byId("function-scroll");
    scroller.onscroll = () => {
      if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) this.addRows();
    };
    onKeys(this.element, {
      ArrowDown: () => this.step(1),
      ArrowUp: () => this.step(-1),
      PageDown: () => this.step(10),
      PageUp: () => this.step(-10),
      Home: () => this.step(-Infinity),
    });
  }

  /** A column's key, after "-" if its order is reversed. */
  get sort() {
    return state.sort || "self";
  }

  /** The chosen function, or else the first. */
  get current() {
    return this.view.chosen || (this.order[0] ?? 0);
  }

  /** @param {number} rows */
  step(rows) {
    const place = clamp(this.order.indexOf(this.current) + rows, 0, this.order.length - 1);
    while (this.body.rows.length <= place && place < this.order.length) this.addRows();
    update({ function: String(this.order[place] ?? "") }, "detail");
    this.body.rows[place]?.scrollIntoView({ block: "nearest" });
  }

  addRows() {
    const shown = this.body.rows.length;
    for (const fn of this.order.slice(shown, shown + ROWS_AT_ONCE)) {
      const row = make("tr", "", ...this.columns.map(({ cell }) => cell(fn)));
      this.columns.forEach(({ style }, i) => row.children[i].classList.add(style));
      Object.assign(row, { id: `function-${fn}`, title: this.view.profile.functions.names[fn] });
      row.setAttribute("aria-selected", String(fn === this.current));
      row.onclick = () => update({ function: String(fn) }, "detail");
      this.body.append(row);
    }
  }

  sortRows() {
    const { profile, now, before, search } = this.view;
    const { kinds } = profile.functions;
    const column = this.columns.find(({ key }) => key === this.sort.replace("-", ""));
    const { value, style } = column ?? this.columns[0];
    const falling = (style === "number") !== this.sort.startsWith("-");
    const entries = [];
    for (let fn = 1; fn < kinds.length; fn++) {
      const present = now.total[fn] > 0 || (before && before.total[fn] > 0);
      const isFunction = kinds[fn] !== Kind.process && kinds[fn] !== Kind.truncated;
      if (present && isFunction && (!search || search.matches[fn])) {
        entries.push({ fn, rank: value(fn), tie: now.total[fn] });
      }
    }
    entries.sort((a, b) =>
      a.rank === b.rank ? b.tie - a.tie : a.rank < b.rank === falling ? 1 : -1,
    );
    this.order = entries.map(({ fn }) => fn);
    this.headings.forEach((heading, i) => {
      if (this.columns[i] !== column) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
    });
  }

  draw() {
    const { view } = this;
    view.remember("table", [view.selection, state.search, this.sort, view.palette.dark], () => {
      this.sortRows();
      this.body.replaceChildren();
      this.addRows();
      byId("function-scroll").scrollTop = 0;
    });
    const id = `function-${this.current}`;
    for (const row of this.body.rows) row.setAttribute("aria-selected", String(row.id === id));
    this.element.setAttribute("aria-activedescendant", id);
  }
}
