// SPDX-License-Identifier: GPL-2.0-or-later
// Paints the boxes of the flame graph.
import { counted } from "./format.js";
import { Labels } from "./labels.js";
import { kindMark } from "./palette.js";
import { Kind } from "./profile.js";
import { drawWait, drawWaitStrip, splitsByState } from "./wait-boxes.js";
/** @import { Box } from "./boxes.js" */
/** @import { View } from "./view.js" */
/** @import { Area } from "./wait-boxes.js" */

export const ROW_HEIGHT = 17;

const CHANGE_MARKS = { grew: "▲", shrank: "▼", faint: "" };
const MARK_PIXELS = 12;

export class FlamePainter {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.labels = new Labels(view.names);
  }

  /**
   * Left blank, these would read as their parents' own time.
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {Area} area
   */
  paintCrowd(context, box, { x, y, width, height }) {
    const { palette, search, boxes } = this.view;
    const part = search ? boxes.partOf(box, search.stacks) : 0;
    const text = `${counted(box.crowd?.count ?? 0, "narrow function")}`;
    const label = width > 28 && [text, "more"].find((t) => this.labels.fits(context, t, width - 8));
    context.fillStyle = part > 0 ? palette.nearMatch(part) : palette.line;
    context.fillRect(x, y, width, height);
    context.fillStyle = palette.faint;
    if (label) context.fillText(label, x + 4, y + ROW_HEIGHT / 2);
  }

  /**
   * What the colour says is also written: a change before the name, and a kind after it.
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {Area} area
   * @param {boolean} isAbove the zoomed box
   */
  paintBox(context, box, area, isAbove) {
    const { profile, palette, search, boxes, waitChoice } = this.view;
    const { x, y, width, height } = area;
    const change = this.view.changeOf(box);
    const dimmed = search && !search.matches[box.fn];
    if (dimmed) context.fillStyle = palette.nearMatch(boxes.partOf(box, search.stacks));
    else if (search) context.fillStyle = palette.match;
    else if (change) context.fillStyle = palette.ofChange(change);
    else context.fillStyle = palette.ofFunction(box.fn, box.inlined);
    if (width < 8) return context.fillRect(x, y, width, height);

    const sign = change && width >= MARK_PIXELS ? CHANGE_MARKS[change.verdict] : "";
    const indent = sign ? MARK_PIXELS + 3 : 4;
    const label = width > 24 + indent ? this.labels.fit(context, box.fn, width - indent - 4) : "";
    const wait = profile.functions.states?.[box.fn];
    context.globalAlpha = isAbove ? 0.35 : 1;
    if (wait) drawWait(context, area, palette.states.patterns[wait], label && sign + label);
    else {
      context.beginPath();
      context.roundRect(x, y, width, height, 2.5);
      context.fill();
    }
    // With one state chosen, all boxes would have the same strip.
    const hasStrip = !search && waitChoice.only < 0 && splitsByState(this.view, box);
    if (hasStrip) drawWaitStrip(context, area, this.view, box);
    context.globalAlpha = 1;
    context.fillStyle = dimmed ? palette.faint : isAbove ? palette.text : palette.label;
    if (search && !dimmed) context.fillRect(x, y + height - 1.5, width, 1.5);
    if (sign) context.fillText(sign, x + 2, y + ROW_HEIGHT / 2, MARK_PIXELS - 3);
    if (!label) return;
    const mark = kindMark(box.inlined ? Kind.inlined : profile.functions.kinds[box.fn]);
    const isMarked = mark && this.labels.fits(context, `${label} ${mark}`, width - indent - 4);
    // A line along the lower edge would swallow underscores.
    const middle = y + ROW_HEIGHT / 2 - (hasStrip || (search && !dimmed) ? 1 : 0);
    context.fillText(isMarked ? `${label} ${mark}` : label, x + indent, middle);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box[]} shown
   * @param {{left: number, width: number, depth: number, pixels: number}} frame what is in view
   * @param {Box | null} keyed the keyboard's place
   */
  paint(context, shown, frame, keyed) {
    const { palette, chosen } = this.view;
    const scale = frame.pixels / frame.width;
    const snap = (/** @type {number} */ x) => Math.round(x * devicePixelRatio) / devicePixelRatio;
    for (const box of shown) {
      const x = snap(Math.max(0, (box.left - frame.left) * scale));
      const span = snap(Math.min(frame.pixels, (box.left + box.width - frame.left) * scale)) - x;
      const [y, width] = [box.depth * ROW_HEIGHT, span > 2 ? span - 1 : span];
      const area = { x, y, width, height: ROW_HEIGHT - 1 };
      if (box.crowd) this.paintCrowd(context, box, area);
      else this.paintBox(context, box, area, box.depth < frame.depth);
      if (box === keyed || (chosen && box.fn === chosen)) {
        const line = (context.lineWidth = box === keyed ? 2 : 1);
        context.strokeStyle = palette.text;
        context.strokeRect(x + line / 2, y + line / 2, width - line, ROW_HEIGHT - 1 - line);
      }
    }
  }
}
