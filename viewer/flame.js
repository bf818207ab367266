// SPDX-License-Identifier: GPL-2.0-or-later
// Lays out the rows of the flame graph that are scrolled into view, and handles their input.
import { pathText } from "./boxes.js";
import { byId, clamp, hideTip, make, onKeys, prepareCanvas, showTip } from "./dom.js";
import { FlamePainter, ROW_HEIGHT } from "./flame-paint.js";
import { amountAndSamples, counted, difference, figure, percent } from "./format.js";
import { kindName } from "./palette.js";
import { Kind } from "./profile.js";
import { state, update } from "./state.js";
import { explainEmptiness } from "./time-bar.js";
import { listWaits, splitsByState } from "./wait-boxes.js";
import { RUNNING, shownTime } from "./waits.js";
/** @import { Box } from "./boxes.js" */
/** @import { View } from "./view.js" */

const LEAST_BOX_PIXELS = 1;
const CONTEXT_ROWS = 2;
const TRUNK_WIDTH = 0.85;

/** An opened crowd shows about this many boxes, and the strip of the rest beside them. */
const CROWD_BOXES = 16;
const CROWD_REST = 0.08;

const WIDTH_MEANINGS = {
  cpu: "the samples",
  wait: "the time spent waiting",
  wall: "the time spent running and waiting",
};

export class Flame {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
    this.scroller = byId("flame-scroll");
    this.painter = new FlamePainter(view);
    /** @type {Box[][]} what is drawn, by depth */
    this.rows = [];
    /** The part of the root's width that is in view. */
    this.frame = { left: 0, width: 1, depth: 0, pixels: 1 };
    /** The keyboard's place, as a path. */
    this.cursor = "";
    /** @type {PointerEvent | null} while the pointer is over the graph */
    this.pointer = null;
    /** Whether a key was used last. Firefox keeps :focus-visible off for good after a click. */
    this.isKeyed = false;

    addEventListener("keydown", () => (this.isKeyed = true), { capture: true });
    addEventListener("pointerdown", () => (this.isKeyed = false), { capture: true });
    this.scroller.onscroll = () => this.draw();
    this.canvas.onfocus = this.canvas.onblur = () => this.draw();
    this.canvas.onpointermove = (event) => this.hover(event);
    this.canvas.onpointerleave = () => this.hover(null);
    // After the first click of two, another box lies under the pointer.
    this.canvas.onclick = (event) => event.detail < 2 && this.zoomTo(this.findAt(event));
    const page = () => Math.max(1, Math.floor(this.scroller.clientHeight / ROW_HEIGHT) - 1);
    onKeys(this.scroller, {
      ArrowUp: () => this.moveDown(-1),
      ArrowDown: () => this.moveDown(1),
      ArrowLeft: () => this.moveAcross(-1),
      ArrowRight: () => this.moveAcross(1),
      PageUp: () => this.turnPage(-page()),
      PageDown: () => this.turnPage(page()),
      Home: () => this.turnPage(-Infinity),
      End: () => this.turnPage(Infinity),
      Enter: () => this.zoomTo(this.current),
      " ": () => update({ function: String(this.current?.fn || "") }),
      Backspace: () => this.zoomTo(this.zoomed.parent),
    });
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  get zoomed() {
    return this.view.boxes.follow(state.zoom);
  }

  /** @returns {Box | undefined} the keyboard's box, or the nearest above it that is drawn */
  get current() {
    const path = this.view.boxes.follow(this.cursor).path();
    return path.filter((box) => this.rows[box.depth]?.includes(box)).pop();
  }

  /** @param {Box | null | undefined} box */
  zoomTo(box) {
    if (box) update({ zoom: pathText(box), function: box.fn ? String(box.fn) : "" });
  }

  /** @param {Box | undefined} box */
  moveTo(box) {
    if (!box) return;
    const { scrollTop, clientHeight } = this.scroller;
    const y = box.depth * ROW_HEIGHT;
    this.cursor = pathText(box);
    this.draw(clamp(scrollTop, y + ROW_HEIGHT - clientHeight, y));
  }

  /** @param {number} direction */
  moveAcross(direction) {
    const { current } = this;
    const row = this.rows[current?.depth ?? 0];
    if (current) this.moveTo(row[row.indexOf(current) + direction]);
  }

  /** @param {number} direction */
  moveDown(direction) {
    const { current } = this;
    const row = this.rows[(current?.depth ?? 0) + direction];
    this.moveTo(row?.find((box) => box.parent === current || box === current?.parent));
  }

  /**
   * Scrolls, and takes the keyboard's place along: to the box below or above it, or else the widest.
   * @param {number} rows
   */
  turnPage(rows) {
    const { current, scroller } = this;
    this.layOut(Infinity);
    if (!current) return;
    const row = this.rows[clamp(current.depth + rows, 0, this.rows.length - 1)];
    const inLine = row.find((box) => box.path().includes(current) || current.path().includes(box));
    this.draw(clamp(scroller.scrollTop + rows * ROW_HEIGHT, 0, this.rows.length * ROW_HEIGHT));
    this.moveTo(inLine ?? row.reduce((a, b) => (b.width > a.width ? b : a)));
  }

  /** @param {MouseEvent} event */
  findAt({ clientX, clientY }) {
    const { frame, scroller } = this;
    const corner = scroller.getBoundingClientRect();
    const at = frame.left + ((clientX - corner.x) / frame.pixels) * frame.width;
    const row = this.rows[Math.floor((clientY - corner.y + scroller.scrollTop) / ROW_HEIGHT)];
    return row?.find(({ left, width }) => left <= at && at < left + width);
  }

  /** @param {PointerEvent | null} event */
  hover(event) {
    const box = event && this.findAt(event);
    this.pointer = event;
    this.canvas.style.cursor = box ? "pointer" : "";
    if (!box) return hideTip();
    const [name, figures, place] = this.describe(box);
    const waits = splitsByState(this.view, box) ? listWaits(this.view, box) : [];
    showTip(event, [name, figures, make("span", "faint", place), ...waits]);
  }

  /** @param {Box} box */
  measure(box) {
    const { profile, now, before, boxes } = this.view;
    const comparison = this.view.changeOf(box);
    if (before && comparison) {
      const { was, is, change, real } = comparison;
      const verdict = real ? difference(now, change) : `within ${this.view.noiseName}`;
      return `${figure(before, was)} → ${figure(now, is)}, ${verdict}`;
    }
    const samples = Math.round(now.share(box.weight) * now.samples);
    const parts = now.waited > 0 ? [...boxes.statesOf(box, this.view.stackStates)] : [];
    const waited = parts.reduce((sum, part, i) => sum + (i === RUNNING ? 0 : part), 0);
    // Samples are counted by thread and step, so those of a box follow only from equal weights.
    const isKnown = now.sum === now.samples * profile.unit || !box.parent;
    const size = amountAndSamples(profile, box.weight, isKnown ? samples : null, waited);
    return `${percent(now.share(box.weight))}, ${size}`;
  }

  /**
   * Its name, figures and place.
   * @param {Box} box
   */
  describe(box) {
    const { profile } = this.view;
    const { names, kinds, states } = profile.functions;
    if (box.crowd) {
      const name = `${counted(box.crowd.count, "function")} too narrow to draw`;
      return [name, this.measure(box), "Click or Enter opens them"];
    }
    const kind = box.inlined ? Kind.inlined : kinds[box.fn];
    const label = box.fn && kind !== Kind.native ? kindName(kind) : "";
    const wait = states?.[box.fn] ? profile.waits?.states[states[box.fn]] : null;
    const place = wait?.text ?? [label, this.view.fileOf(box.fn)].filter(Boolean).join(" in ");
    return [names[box.fn], this.measure(box), place];
  }

  /**
   * Finds the boxes down to a depth.
   * @param {number} depth
   */
  layOut(depth) {
    const { zoomed } = this;
    const { boxes } = this.view;
    const top = (zoomed.crowd && zoomed.parent) || zoomed;
    const start = zoomed.crowd?.first ?? 0;
    const most = zoomed.crowd ? boxes.childrenOf(top)[start].width * CROWD_BOXES : Infinity;
    const [width, pixels] = [Math.min(zoomed.width, most), Math.max(1, this.scroller.clientWidth)];
    const right = zoomed.width > most ? zoomed.left + width * (1 - CROWD_REST) : Infinity;
    const least = (width * LEAST_BOX_PIXELS) / pixels;
    const isDrawn = (/** @type {Box | undefined} */ box) =>
      box && box.width >= least && box.left + box.width <= right;
    this.frame = { left: zoomed.left, width, depth: zoomed.depth, pixels };
    this.rows = top.path().map((box) => [box]);
    while (this.rows.length < depth) {
      const row = [];
      for (const box of this.rows[this.rows.length - 1]) {
        const children = boxes.childrenOf(box);
        let next = box === top ? start : 0;
        while (isDrawn(children[next])) row.push(children[next++]);
        if (next === children.length) continue;
        const last = children[children.length - 1];
        const isVisible = last.left + last.width - children[next].left >= least;
        if (isVisible || box === top) row.push(boxes.crowdOf(box, next));
      }
      if (row.length === 0) break;
      this.rows.push(row);
    }
  }

  /** The outermost function of a language, if nearly all stacks start the interpreter alike. */
  findLanguage() {
    const { boxes, profile } = this.view;
    const isLanguage = (/** @type {number} */ kind) => kind > Kind.process;
    const seeks = !state.inverted && profile.functions.kinds.some(isLanguage);
    for (let box = boxes.root; seeks && box?.width >= TRUNK_WIDTH; box = boxes.childrenOf(box)[0]) {
      if (isLanguage(profile.functions.kinds[box.fn])) return box;
    }
    return boxes.root;
  }

  /** @param {CanvasRenderingContext2D} context */
  drawEmptiness(context) {
    const { palette, waitChoice, now } = this.view;
    const hasIdle = waitChoice.sumIdle(now.ofActivity) > 0;
    const but = hasIdle ? ", except for idle waits, which are set aside" : "";
    const cause = explainEmptiness(this.view);
    context.fillStyle = palette.faint;
    context.fillText(
      cause ? `Nothing is known of this time: ${cause}.` : `This selection has no samples${but}.`,
      4,
      16,
    );
  }

  /** @param {Box | null} box */
  drawStatus(box) {
    const { profile, waitChoice, before } = this.view;
    const only = profile.waits?.states[waitChoice.only];
    const whole = only ? `the time in the state ${only.key}` : WIDTH_MEANINGS[shownTime(profile)];
    const side = ["before", "after"].includes(state.widths) ? state.widths : "on both sides";
    const width = `Width is the share of ${whole}${before ? ` ${side}` : ""}.`;
    const [name, ...rest] = box
      ? this.describe(box).filter(Boolean)
      : [`${width} Click a box to zoom, and scroll for deeper calls.`];
    const figures = rest.map((text) => ` · ${text}`).join("");
    byId("status").replaceChildren(make("span", "", name), make("span", "", figures));
  }

  /** @param {number} top where to scroll to */
  draw(top = this.scroller.scrollTop) {
    const { scroller, zoomed, view } = this;
    const { clientWidth: width, clientHeight: height } = scroller;
    view.remember("scroll to zoom", [state.zoom, state.inverted, view.frames], () => {
      const start = zoomed.parent ? zoomed : this.findLanguage();
      const near = start.depth * ROW_HEIGHT < height / 4;
      top = near ? 0 : (start.depth - CONTEXT_ROWS) * ROW_HEIGHT;
      const first = zoomed.crowd && zoomed.parent?.children?.[zoomed.crowd.first];
      this.cursor = pathText(first || start);
    });
    // Until the graph is scrolled, deeper rows need only show that there is more.
    this.layOut(top > 0 ? Infinity : height / ROW_HEIGHT + 8);
    const extent = Math.max((this.rows.length + 1) * ROW_HEIGHT, height);
    byId("flame-extent").style.height = `${extent}px`;
    const context = prepareCanvas(this.canvas, width, height);
    if (top !== scroller.scrollTop) scroller.scrollTop = top;
    top = scroller.scrollTop;

    context.font = view.palette.font;
    if (view.sides.every((side) => side.sum === 0)) {
      this.drawEmptiness(context);
      this.rows = [];
    }
    const keyed = (this.isKeyed && document.activeElement === this.canvas && this.current) || null;
    const shown = this.rows.slice(Math.floor(top / ROW_HEIGHT), (top + height) / ROW_HEIGHT + 1);
    context.translate(0, -top);
    this.painter.paint(context, shown.flat(), this.frame, keyed);
    this.drawStatus(keyed ?? (zoomed.parent && !zoomed.crowd ? zoomed : null));
    if (this.pointer) this.hover(this.pointer);
  }
}
