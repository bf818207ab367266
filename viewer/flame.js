// SPDX-License-Identifier: GPL-2.0-or-later
// Draws the rows of the flame graph that are scrolled into view, and handles their input.
import { pathText } from "./boxes.js";
import { byId, hideTip, make, onKeys, prepareCanvas, showTip } from "./dom.js";
import { amountAndSamples, counted, difference, figure, percent } from "./format.js";
import { Labels } from "./labels.js";
import { kindName } from "./palette.js";
import { Kind } from "./profile.js";
import { state, update } from "./state.js";
import { drawWait, drawWaitStrip, listWaits } from "./wait-boxes.js";
import { RUNNING, shownTime } from "./waits.js";
import { compare } from "./weights.js";
/** @import { Box } from "./boxes.js" */
/** @import { View } from "./view.js" */

const ROW_HEIGHT = 17;
const LEAST_BOX_PIXELS = 1;
const CONTEXT_ROWS = 2;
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
    this.labels = new Labels(view.profile.functions.names);
    /** @type {Box[][]} what is wide enough to draw, by depth */
    this.rows = [];
    /** @type {{depth: number, left: number, width: number, count: number}[]} runs of the others */
    this.crowds = [];
    /** The keyboard's place, as a path. */
    this.cursor = "";

    this.scroller.onscroll = () => this.draw();
    this.canvas.onfocus = this.canvas.onblur = () => this.draw();
    this.canvas.onpointermove = (event) => this.hover(event);
    this.canvas.onpointerleave = hideTip;
    this.canvas.onclick = (event) => this.zoomTo(this.findAt(event, this.rows.flat()));
    onKeys(this.canvas, {
      ArrowUp: () => this.moveTo(this.current.parent),
      ArrowDown: () => this.moveTo(this.view.boxes.childrenOf(this.current)[0]),
      ArrowLeft: () => this.moveAcross(-1),
      ArrowRight: () => this.moveAcross(1),
      Home: () => this.moveTo(this.zoomed),
      Enter: () => this.zoomTo(this.current),
      Backspace: () => this.zoomTo(this.zoomed.parent),
    });
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  get zoomed() {
    return this.view.boxes.follow(state.zoom);
  }

  get current() {
    return this.view.boxes.follow(this.cursor);
  }

  /** @param {Box | null | undefined} box */
  zoomTo(box) {
    if (!box) return;
    hideTip();
    update({ zoom: pathText(box), function: box.fn ? String(box.fn) : "" });
  }

  /** @param {Box | null | undefined} box */
  moveTo(box) {
    if (!box) return;
    const { scroller } = this;
    const top = box.depth * ROW_HEIGHT;
    this.cursor = pathText(box);
    scroller.scrollTop = Math.min(scroller.scrollTop, top);
    scroller.scrollTop = Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight);
    this.draw();
  }

  /** @param {number} direction */
  moveAcross(direction) {
    const row = this.rows[this.current.depth] ?? [];
    this.moveTo(row[row.indexOf(this.current) + direction]);
  }

  /**
   * @template {{depth: number, left: number, width: number}} T
   * @param {MouseEvent} event
   * @param {T[]} areas
   */
  findAt(event, areas) {
    const at = this.zoomed.left + (event.offsetX / this.scroller.clientWidth) * this.zoomed.width;
    const row = Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
    return areas.find(({ depth, left, width }) => depth === row && left <= at && at < left + width);
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const [box, crowd] = [this.findAt(event, this.rows.flat()), this.findAt(event, this.crowds)];
    this.canvas.style.cursor = box ? "pointer" : "";
    if (crowd)
      return showTip(event, [
        `${counted(crowd.count, "function")} too narrow to draw`,
        percent(crowd.width),
      ]);
    if (!box) return hideTip();
    const [name, figures, place] = this.describe(box);
    const waits = this.splitsByState(box) ? listWaits(this.view, box) : [];
    showTip(event, [name, figures, make("span", "faint", place), ...waits]);
  }

  /**
   * Whether a box tells in which states its function waited. A diff shows changes instead.
   * @param {Box} box
   */
  splitsByState(box) {
    const { profile, now, before } = this.view;
    return now.waited > 0 && !before && !profile.functions.states?.[box.fn];
  }

  /**
   * Its name, figures and place.
   * @param {Box} box
   */
  describe(box) {
    const { profile, now, before, boxes } = this.view;
    const { names, kinds, states } = profile.functions;
    const kind = box.inlined ? Kind.inlined : kinds[box.fn];
    const label = box.fn && kind !== Kind.native ? kindName(kind) : "";
    const wait = states?.[box.fn] ? profile.waits?.states[states[box.fn]] : null;
    const place = wait?.text ?? [label, this.view.fileOf(box.fn)].filter(Boolean).join(" in ");
    if (before) {
      const { was, is, change, real } = compare(before, box.weightBefore, now, box.weight);
      const verdict = real ? difference(profile, change) : "within sampling noise";
      return [names[box.fn], `${figure(profile, was)} → ${figure(profile, is)}, ${verdict}`, place];
    }
    const samples = Math.round(now.share(box.weight) * now.samples);
    const parts = now.waited > 0 ? [...boxes.statesOf(box, this.view.stackStates)] : [];
    const waited = parts.reduce((sum, part, i) => sum + (i === RUNNING ? 0 : part), 0);
    const size = amountAndSamples(profile, box.weight, samples, waited);
    return [names[box.fn], `${percent(now.share(box.weight))}, ${size}`, place];
  }

  /**
   * Finds the boxes down to a depth. Deeper rows wait until they are scrolled near.
   * @param {Box} zoomed
   * @param {number} depth
   */
  layOut(zoomed, depth) {
    const least = (zoomed.width * LEAST_BOX_PIXELS) / this.scroller.clientWidth;
    this.crowds = [];
    this.rows = zoomed.path().map((box) => [box]);
    while (this.rows.length < depth) {
      const row = [];
      for (const box of this.rows[this.rows.length - 1]) {
        const children = this.view.boxes.childrenOf(box);
        let wide = 0;
        while (wide < children.length && children[wide].width >= least) row.push(children[wide++]);
        if (wide === children.length) continue;
        const [{ left }, last] = [children[wide], children[children.length - 1]];
        const [width, count] = [last.left + last.width - left, children.length - wide];
        if (width >= least) this.crowds.push({ depth: last.depth, left, width, count });
      }
      if (row.length === 0) break;
      this.rows.push(row);
    }
  }

  draw() {
    const { scroller, zoomed, view } = this;
    const { clientWidth: width, clientHeight: height } = scroller;
    let top = scroller.scrollTop;
    view.remember("scroll to zoom", [state.zoom, state.inverted], () => {
      const near = zoomed.depth * ROW_HEIGHT < height / 4;
      top = near ? 0 : (zoomed.depth - CONTEXT_ROWS) * ROW_HEIGHT;
      this.cursor = pathText(zoomed);
    });
    this.layOut(zoomed, (top + height) / ROW_HEIGHT + 6);
    const extent = Math.max((this.rows.length + 1) * ROW_HEIGHT, height);
    byId("flame-extent").style.height = `${extent}px`;
    const context = prepareCanvas(this.canvas, width, height);
    if (top !== scroller.scrollTop) scroller.scrollTop = top;
    top = scroller.scrollTop;

    context.font = view.palette.font;
    if (view.now.sum === 0 && !view.before?.sum) {
      context.fillStyle = view.palette.faint;
      const hasIdle = view.waitChoice.sumIdle(view.now.ofActivity) > 0;
      const but = hasIdle ? ", except for idle waits, which are set aside" : "";
      context.fillText(`There are no samples in this selection${but}.`, 4, 16);
      this.rows = [];
    }
    const keyed = this.canvas.matches(":focus-visible") ? this.current : null;
    context.translate(0, -top);
    this.drawRows(context, zoomed, keyed, top, height);
    const status = keyed ?? (zoomed.parent ? zoomed : null);
    const only = view.profile.waits?.states[view.waitChoice.only];
    const whole = only
      ? `the time in the state ${only.key}`
      : WIDTH_MEANINGS[shownTime(view.profile)];
    const hint = `Width is the share of ${whole}. Click a box to zoom, and scroll for deeper calls.`;
    byId("status").textContent = status ? this.describe(status).filter(Boolean).join(" · ") : hint;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} zoomed
   * @param {Box | null} keyed
   * @param {number} top
   * @param {number} height
   */
  drawRows(context, zoomed, keyed, top, height) {
    const { profile, palette, search, chosen, now, before, boxes, waitChoice } = this.view;
    const fullWidth = this.scroller.clientWidth;
    const scale = fullWidth / zoomed.width;
    const snap = (/** @type {number} */ x) => Math.round(x * devicePixelRatio) / devicePixelRatio;
    const shown = this.rows.slice(Math.floor(top / ROW_HEIGHT), (top + height) / ROW_HEIGHT + 1);
    // Left blank, these would read as their parents' own time.
    context.fillStyle = palette.line;
    for (const { depth, left, width } of this.crowds) {
      context.fillRect(
        (left - zoomed.left) * scale,
        depth * ROW_HEIGHT,
        width * scale,
        ROW_HEIGHT - 1,
      );
    }
    for (const box of shown.flat()) {
      const x = snap(Math.max(0, (box.left - zoomed.left) * scale));
      const span = snap(Math.min(fullWidth, (box.left + box.width - zoomed.left) * scale)) - x;
      const [y, width] = [box.depth * ROW_HEIGHT, span > 2 ? span - 1 : span];
      const dimmed = search && !search.matches[box.fn];
      if (search)
        context.fillStyle = dimmed
          ? palette.nearMatch(boxes.partOf(box, search.stacks))
          : palette.match;
      else if (!before) context.fillStyle = palette.ofFunction(box.fn, box.inlined);
      else context.fillStyle = palette.ofChange(compare(before, box.weightBefore, now, box.weight));
      context.globalAlpha = box.depth < zoomed.depth ? 0.35 : 1;
      const label = width > 28 ? this.labels.fit(context, box.fn, width - 8) : "";
      const wait = profile.functions.states?.[box.fn];
      const area = { x, y, width, height: ROW_HEIGHT - 1 };
      if (wait) drawWait(context, area, palette.states.patterns[wait], label);
      else if (width < 8) context.fillRect(x, y, width, ROW_HEIGHT - 1);
      else {
        context.beginPath();
        context.roundRect(x, y, width, ROW_HEIGHT - 1, 2.5);
        context.fill();
      }
      // With one state chosen, all boxes would have the same strip.
      const hasStrip = width >= 8 && !search && waitChoice.only < 0 && this.splitsByState(box);
      if (hasStrip) drawWaitStrip(context, area, this.view, box);
      context.globalAlpha = 1;
      if (label) {
        context.fillStyle = dimmed
          ? palette.faint
          : box.depth < zoomed.depth
            ? palette.text
            : palette.label;
        context.fillText(label, x + 4, y + ROW_HEIGHT / 2);
      }
      if (box === keyed || (chosen && box.fn === chosen)) {
        const line = (context.lineWidth = box === keyed ? 2 : 1);
        context.strokeStyle = palette.text;
        context.strokeRect(x + line / 2, y + line / 2, width - line, ROW_HEIGHT - 1 - line);
      }
    }
  }
}
