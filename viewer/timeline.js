// SPDX-License-Identifier: GPL-2.0-or-later
// Selecting a range of time, by pointer or keyboard.
import { Chart } from "./chart.js";
import { byId, clamp, hideTip, make, onKeys, prepareCanvas, showTip } from "./dom.js";
import { counted, moment, parseRange, rangeText } from "./format.js";
import { state, update } from "./state.js";
/** @import { View } from "./view.js" */

const GRIP_PIXELS = 4;
const KEY_STEPS = 20;

export class Timeline {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    /** @type {{anchor: number, startX: number, moved: boolean} | null} */
    this.drag = null;

    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => (this.drag ? this.extend(event) : this.hover(event));
    this.canvas.onpointerup = this.canvas.onpointercancel = () => this.release();
    this.canvas.onpointerleave = hideTip;
    onKeys(this.canvas, {
      ArrowLeft: (event) => this.step(-1, event.shiftKey),
      ArrowRight: (event) => this.step(1, event.shiftKey),
      Enter: () => update({ window: state.range }),
      Backspace: () => update({ window: "" }),
    });
    new ResizeObserver(() => this.draw()).observe(byId("chart"));
  }

  get chart() {
    const { view } = this;
    const { clientWidth: width, clientHeight: height } = byId("chart");
    const window = parseRange(view.profile, state.window) ?? [0, view.profile.bins];
    const inputs = [window, state.by, state.only, view.waitKeys, width, height];
    return view.remember("chart", inputs, () => new Chart(view, window, width, height));
  }

  /**
   * The end of the range that lies under the pointer, or -1.
   * @param {number} x
   */
  gripAt(x) {
    const ends = this.view.range ?? [];
    return ends.findIndex((bin) => Math.abs(this.chart.xOf(bin) - x) <= GRIP_PIXELS);
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button !== 0) return;
    const [grip, range] = [this.gripAt(event.offsetX), this.view.range];
    const anchor = range && grip >= 0 ? range[1 - grip] : this.chart.binAt(event.offsetX);
    this.drag = { anchor, startX: event.offsetX, moved: false };
    this.canvas.setPointerCapture(event.pointerId);
    hideTip();
  }

  /** @param {PointerEvent} event */
  extend(event) {
    const { drag, chart } = this;
    if (!drag || (!drag.moved && Math.abs(event.offsetX - drag.startX) < 3)) return;
    drag.moved = true;
    const bin = clamp(chart.binAt(event.offsetX), chart.from, chart.to);
    const ends = [Math.floor(Math.min(bin, drag.anchor)), Math.ceil(Math.max(bin, drag.anchor))];
    update({ range: rangeText(this.view.profile, ends) }, "preview");
  }

  release() {
    if (this.drag) update(this.drag.moved ? {} : { range: "" });
    this.drag = null;
  }

  /**
   * @param {number} direction
   * @param {boolean} resize
   */
  step(direction, resize) {
    const { from, to } = this.chart;
    const stride = Math.ceil((to - from) / KEY_STEPS);
    let [first, last] = direction > 0 ? [from, from + stride] : [to - stride, to];
    if (this.view.range) {
      [first, last] = this.view.range;
      const shift = clamp(direction * stride, resize ? first + 1 - last : from - first, to - last);
      [first, last] = [resize ? first : first + shift, last + shift];
    }
    update({ range: rangeText(this.view.profile, [first, last]) }, "detail");
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { chart } = this;
    const { profile } = this.view;
    const bin = clamp(chart.binAt(event.offsetX), chart.from, chart.to - 1e-3);
    const column = chart.columnOf(bin);
    const time = moment(profile, bin * profile.bin_ms, chart.binsPerColumn * profile.bin_ms);
    const inGap = profile.gaps.some(([first, last]) => first < bin && bin < last);
    const rate = chart.rateOf(column);
    /** @type {(Node | string)[]} */
    const lines = [`${time}: ${inGap ? "not recorded" : chart.rateText(rate)}`];
    chart.layersOf(column).forEach((part, layer) => {
      if (part === 0) return;
      const figure = make("span", "faint", ` ${chart.rateText(part)}`);
      lines.push(make("span", "", ...chart.layers.label(layer), figure));
    });
    const near = profile.losses.filter(([at]) => Math.abs(chart.xOf(at) - event.offsetX) < 4);
    const lost = near.reduce((sum, [, samples]) => sum + samples, 0);
    if (lost > 0) lines.push(make("span", "grew", `${counted(lost, "sample")} lost`));
    this.canvas.style.cursor = this.gripAt(event.offsetX) >= 0 ? "col-resize" : "";
    showTip(event, lines);
  }

  draw() {
    const { chart } = this;
    const context = prepareCanvas(this.canvas, chart.width, byId("chart").clientHeight);
    chart.draw(context, () => this.drawRange(context));
  }

  /** @param {CanvasRenderingContext2D} context */
  drawRange(context) {
    const { chart } = this;
    const { palette, range } = this.view;
    if (!range) return;
    const [left, right] = range.map((bin) => Math.round(chart.xOf(bin)));
    context.globalAlpha = 0.68;
    context.fillStyle = palette.panel;
    context.fillRect(0, 0, Math.max(0, left), chart.floor);
    context.fillRect(right, 0, Math.max(0, chart.width - right), chart.floor);
    context.globalAlpha = 1;
    context.fillStyle = palette.text;
    for (const x of [left, right - 1]) {
      context.fillRect(x, 0, 1, chart.floor);
      context.fillRect(x - 2, chart.floor / 2 - 9, 5, 18);
    }
  }
}
