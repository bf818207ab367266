// SPDX-License-Identifier: GPL-2.0-or-later
// The sortable table of functions.
import { listColumns } from "./columns.js";
import { byId, clamp, make, onKeys } from "./dom.js";
import { Kind } from "./profile.js";
import { RowWindow } from "./rows.js";
import { gestureOf, state, update } from "./state.js";
/** @import { Column } from "./columns.js" */
/** @import { View } from "./view.js" */

const TABLE_ROW_HEIGHT = 22;
const FIRST_ROWS = 32;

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
    if (place === FIRST_ROWS) continue;
    best.splice(place, 0, item);
    if (best.length > FIRST_ROWS) best.pop();
  }
  return best;
}

export class FunctionTable {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.element = /** @type {HTMLTableElement} */ (byId("functions"));
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} the functions that have a row */
    this.present = [];
    /** @type {number[]} the first of them in order, or all once those are needed */
    this.order = [];
    /** @type {(a: number, b: number) => boolean} */
    this.precedes = () => false;
    const [scroller, body] = [byId("function-scroll"), this.element.tBodies[0]];
    this.rows = new RowWindow(scroller, body, TABLE_ROW_HEIGHT, (index) => this.makeRow(index));
    onKeys(
      this.element,
      this.rows.keys((rows, event) => this.step(rows, event)),
    );
  }

  /** A column's key, after "-" if its order is reversed. */
  get sort() {
    return state.sort || "self";
  }

  /** The chosen function, or else the first. */
  get current() {
    return this.view.chosen || (this.order[0] ?? 0);
  }

  /** The row of that function. */
  get place() {
    const { current, precedes } = this;
    if (current === this.order[0]) return 0;
    return this.present.reduce((count, fn) => count + Number(precedes(fn, current)), 0);
  }

  /** @param {number} index */
  functionAt(index) {
    if (index >= this.order.length && this.order.length < this.present.length) {
      this.order = [...this.present].sort((a, b) => (this.precedes(a, b) ? -1 : 1));
    }
    return this.order[index];
  }

  /**
   * @param {number} rows
   * @param {KeyboardEvent} event
   */
  step(rows, event) {
    const fn = this.functionAt(clamp(this.place + rows, 0, this.present.length - 1));
    update({ function: String(fn ?? "") }, gestureOf(event));
  }

  /** @param {number} index */
  makeRow(index) {
    const fn = this.functionAt(index);
    const row = make("tr", "", ...this.columns.map(({ cell }) => cell(fn)));
    this.columns.forEach(({ style }, i) => row.children[i].classList.add(...style.split(" ")));
    Object.assign(row, { id: `function-${fn}`, title: this.view.profile.functions.names[fn] });
    row.setAttribute("aria-selected", String(fn === this.current));
    row.onclick = () => update({ function: String(fn) });
    return row;
  }

  /**
   * @param {Column | undefined} sorted
   * @param {boolean} falling
   */
  drawHeadings(sorted, falling) {
    const titles = this.columns.map(({ title }) => title);
    const headings = this.view.remember("headings", titles, () => {
      const cells = this.columns.map(({ key, title, style }) => {
        const button = make("button", "", title);
        button.onclick = () => update({ sort: this.sort === key ? `-${key}` : key });
        return make("th", style, button);
      });
      this.element.tHead?.replaceChildren(make("tr", "", ...cells));
      return cells;
    });
    headings.forEach((heading, i) => {
      if (this.columns[i] !== sorted) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
    });
  }

  /** The chosen function always has a row, even where a search or a range leaves it nothing. */
  sortRows() {
    const { profile, now, before, search, chosen } = this.view;
    const { kinds } = profile.functions;
    // As in a report, the functions that waited stand among those that ran.
    const addsWaits = !state.sort && !before && now.waited > 0;
    const column = this.columns.find(({ key }) => key === this.sort.replace("-", ""));
    const { value, style } = column ?? this.columns[0];
    const falling = style.startsWith("number") !== this.sort.startsWith("-");
    const ranks = new Array(kinds.length).fill(0);
    this.present = [];
    for (let fn = 1; fn < kinds.length; fn++) {
      const hasWeight = now.total[fn] > 0 || (before && before.total[fn] > 0);
      const isFunction = kinds[fn] !== Kind.process || profile.is_folded;
      if (fn === chosen || (hasWeight && isFunction && (!search || search.matches[fn]))) {
        ranks[fn] = addsWaits ? now.self[fn] + now.waits[fn] : value(fn);
        this.present.push(fn);
      }
    }
    const { total } = now;
    this.precedes = (a, b) => {
      if (ranks[a] !== ranks[b]) return ranks[a] > ranks[b] === falling;
      return total[a] !== total[b] ? total[a] > total[b] : a < b;
    };
    this.order = firstOf(this.present, this.precedes);
    this.drawHeadings(addsWaits ? undefined : column, falling);
  }

  draw() {
    const { view } = this;
    const inputs = [view.selection, view.searchKeys, state.sort, view.chosen, view.palette.dark];
    view.remember("table", inputs, () => {
      this.columns = listColumns(view);
      this.sortRows();
      this.rows.draw(this.present.length, this.place);
      this.element.setAttribute("aria-rowcount", String(this.present.length + 1));
      this.element.setAttribute("aria-activedescendant", `function-${this.current}`);
    });
  }
}
