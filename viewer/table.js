// SPDX-License-Identifier: GPL-2.0-or-later
// The sortable table of functions.
import { byId, clamp, make, onKeys, swatch, withMeter } from "./dom.js";
import { amount, difference, figure } from "./format.js";
import { listedName } from "./labels.js";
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

const ROWS_AT_ONCE = 16;

/**
 * The first few in an order. Sorting all functions would slow a drag down.
 * @param {number[]} items
 * @param {(a: number, b: number) => boolean} precedes
 */
function firstOf(items, precedes) {
  /** @type {number[]} */
  const best = [];
  for (const item of items) {
    let place = best.length;
    while (place > 0 && precedes(item, best[place - 1])) place--;
    if (place === ROWS_AT_ONCE) continue;
    best.splice(place, 0, item);
    if (best.length > ROWS_AT_ONCE) best.pop();
  }
  return best;
}

/**
 * @param {View} view
 * @param {string} key
 * @param {string} title
 * @param {Weights} weights
 * @param {"self" | "total"} measure
 * @returns {Column}
 */
function shareColumn({ profile, now, before }, key, title, weights, measure) {
  const value = (/** @type {number} */ fn) => weights.share(weights[measure][fn]);
  const most = () =>
    measure === "total"
      ? 1
      : Math.max(now.share(now.mostSelf), before?.share(before.mostSelf) ?? 0);
  const cell = (/** @type {number} */ fn) =>
    withMeter(make("td", "", figure(profile, value(fn))), value(fn) / most());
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
    value: (fn) =>
      Math.abs(of(fn).change) + (of(fn).real ? before.share(before.sum) + now.share(now.sum) : 0),
    cell: (fn) => make("td", of(fn).verdict, difference(now.profile, of(fn).change)),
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
        shareColumn(view, "before", "Before", before, "self"),
        shareColumn(view, "after", "After", now, "self"),
        changeColumn("Total Δ", before, now, "total"),
      ]
    : [
        shareColumn(view, "self", "Self", now, "self"),
        {
          key: "amount",
          title: profile.is_time ? "Self time" : "Count",
          style: "number",
          value: (fn) => now.self[fn],
          cell: (fn) => make("td", "faint", amount(profile, now.self[fn])),
        },
        shareColumn(view, "total", "Total", now, "total"),
      ];
  return [
    ...figures,
    {
      key: "name",
      title: "Function",
      style: "function",
      value: (fn) => names[fn],
      cell: (fn) => make("td", "", swatch(view.palette.ofFunction(fn)), listedName(names[fn])),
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
    /** @type {number[]} the functions that have a row */
    this.order = [];
    /** @type {number[]} those that get one as the table is scrolled */
    this.waiting = [];
    /** @type {(a: number, b: number) => boolean} */
    this.precedes = () => false;

    const headings = this.columns.map(({ key, title, style }) => {
      const button = make("button", "", title);
      button.onclick = () => update({ sort: this.sort === key ? `-${key}` : key }, "detail");
      return make("th", style, button);
    });
    this.headings = headings;
    this.element.tHead?.append(make("tr", "", ...headings));
    const scroller = byId("function-scroll");
    const fill = () => {
      const isShort = () => scroller.scrollTop + scroller.clientHeight + 60 > scroller.scrollHeight;
      while (this.waiting.length > 0 && isShort()) this.addRows();
    };
    scroller.onscroll = fill;
    const observer = new ResizeObserver(() => requestAnimationFrame(fill));
    for (const element of [scroller, this.element]) observer.observe(element);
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
    const wanted = this.order.indexOf(this.current) + rows;
    if (wanted >= this.order.length) this.addRows();
    const place = clamp(wanted, 0, this.order.length - 1);
    update({ function: String(this.order[place] ?? "") }, "detail");
    this.body.rows[place]?.scrollIntoView({ block: "nearest" });
  }

  addRows() {
    const next = firstOf(this.waiting, this.precedes);
    this.order.push(...next);
    const taken = new Set(next);
    this.waiting = this.waiting.filter((fn) => !taken.has(fn));
    for (const fn of next) {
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
    const ranks = new Array(kinds.length).fill(0);
    this.order = [];
    this.waiting = [];
    for (let fn = 1; fn < kinds.length; fn++) {
      const present = now.total[fn] > 0 || (before && before.total[fn] > 0);
      const isFunction = kinds[fn] !== Kind.process && kinds[fn] !== Kind.truncated;
      if (present && isFunction && (!search || search.matches[fn])) {
        ranks[fn] = value(fn);
        this.waiting.push(fn);
      }
    }
    this.precedes = (a, b) =>
      ranks[a] === ranks[b] ? now.total[a] > now.total[b] : ranks[a] > ranks[b] === falling;
    this.headings.forEach((heading, i) => {
      if (this.columns[i] !== column) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
    });
  }

  draw() {
    const { view } = this;
    view.remember("table", [view.selection, state.search, this.sort, view.palette.dark], () => {
      this.sortRows();
      byId("function-scroll").scrollTop = 0;
      this.body.replaceChildren();
      this.addRows();
    });
    const id = `function-${this.current}`;
    for (const row of this.body.rows) row.setAttribute("aria-selected", String(row.id === id));
    this.element.setAttribute("aria-activedescendant", id);
  }
}
