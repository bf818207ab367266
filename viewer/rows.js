// SPDX-License-Identifier: GPL-2.0-or-later
// A list of any length, of which only the rows near the visible ones exist.

const LEAST_ROWS = 16;
const SPARE_ROWS = 4;

export class RowWindow {
  /**
   * @param {HTMLElement} scroller
   * @param {HTMLElement} body holds the rows, between two spacers that the style sheet gives it
   * @param {number} rowHeight
   * @param {(index: number) => HTMLElement} makeRow
   */
  constructor(scroller, body, rowHeight, makeRow) {
    this.scroller = scroller;
    this.body = body;
    this.rowHeight = rowHeight;
    this.makeRow = makeRow;
    this.count = 0;
    this.drawn = "";
    // Asking the scroller for these would lay the page out in the middle of a redraw.
    this.top = 0;
    this.height = 0;
    /** The index to bring into view once the height is known, or -1. */
    this.wanted = -1;

    scroller.addEventListener("scroll", () => {
      this.top = scroller.scrollTop;
      this.fill();
    });
    new ResizeObserver(() => {
      const isFirst = this.height === 0;
      this.height = scroller.clientHeight - (body === scroller ? 0 : body.offsetTop);
      requestAnimationFrame(() => (isFirst ? this.reveal(this.wanted) : this.fill()));
    }).observe(scroller);
  }

  /** How many rows are in view. */
  get page() {
    return Math.max(1, Math.floor(this.height / this.rowHeight));
  }

  fill() {
    const length = Math.max(LEAST_ROWS, this.page + 2 * SPARE_ROWS);
    const start = Math.floor(this.top / this.rowHeight) - SPARE_ROWS;
    const first = Math.max(0, Math.min(start, this.count - length));
    const end = Math.min(this.count, first + length);
    if (this.drawn === `${first}-${end}`) return;
    this.drawn = `${first}-${end}`;
    this.body.style.setProperty("--above", `${first * this.rowHeight}px`);
    this.body.style.setProperty("--below", `${(this.count - end) * this.rowHeight}px`);
    this.body.replaceChildren(
      ...Array.from({ length: end - first }, (_, i) => this.makeRow(first + i)),
    );
  }

  /**
   * Scrolls no further than it takes to show a row.
   * @param {number} index -1 for none
   */
  reveal(index) {
    const [was, y] = [this.top, index * this.rowHeight];
    this.wanted = index;
    if (index >= 0 && this.height > 0) {
      this.top = Math.min(y, Math.max(was, y + this.rowHeight - this.height));
    }
    this.fill();
    if (this.top !== was) this.scroller.scrollTop = this.top;
  }

  /**
   * Makes the rows anew.
   * @param {number} count
   * @param {number} index of the row to show, or -1
   */
  draw(count, index) {
    this.count = count;
    this.drawn = "";
    this.reveal(index);
  }

  /**
   * The keys that choose a row.
   * @param {(rows: number, event: KeyboardEvent) => void} move
   * @returns {Record<string, (event: KeyboardEvent) => void>}
   */
  keys(move) {
    return {
      ArrowDown: (event) => move(1, event),
      ArrowUp: (event) => move(-1, event),
      PageDown: (event) => move(this.page, event),
      PageUp: (event) => move(-this.page, event),
      End: (event) => move(Infinity, event),
      Home: (event) => move(-Infinity, event),
    };
  }
}
