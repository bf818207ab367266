// SPDX-License-Identifier: GPL-2.0-or-later
// Selecting one range of time or two, by pointer or keyboard.
import { Chart } from "./chart.js";
import { describeFinding, markChanges } from "./changes.js";
import { parseRange, rangeText, zonedMoment } from "./clock.js";
import { byId, clamp, hideTip, make, onKeys, prepareCanvas, showTip } from "./dom.js";
import { counted } from "./format.js";
import { Lanes } from "./lanes.js";
import { lostIn } from "./missing.js";
import { gestureOf, preview, state, update } from "./state.js";
import { TRACK_HEIGHT } from "./tracks.js";
import { isIdle, RUNNING, stateOf } from "./waits.js";
/** @import { TrackList } from "./tracks.js" */
/** @import { View } from "./view.js" */

const GRIP_PIXELS = 4;
const KEY_STEPS = 20;

/** @typedef {"range" | "baseline"} RangeKey */

export class Timeline {
  /**
   * @param {View} view
   * @param {TrackList} tracks
   */
  constructor(view, tracks) {
    this.view = view;
    this.tracks = tracks;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    /** @type {{key: RangeKey, anchor: number, startX: number, moved: boolean} | null} */
    this.drag = null;

    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => (this.drag ? this.extend(event) : this.hover(event));
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => this.release(event);
    this.canvas.onpointerleave = hideTip;
    this.canvas.addEventListener("wheel", (event) => this.scroll(event), { passive: false });
    onKeys(this.canvas, {
      ArrowLeft: (event) => this.step(-1, event),
      ArrowRight: (event) => this.step(1, event),
      ArrowUp: (event) => tracks.step(-1, event),
      ArrowDown: (event) => tracks.step(1, event),
      Enter: () => update({ window: state.range }),
      Backspace: () => update({ window: "" }),
    });
    tracks.element.addEventListener("scroll", () => state.lanes && this.draw());
    new ResizeObserver(() => this.draw()).observe(byId("chart"));
  }

  get chartInputs() {
    const { clientWidth: width, clientHeight: height } = byId("chart");
    return [state.window, state.by, state.only, this.view.waitKeys, width, height];
  }

  get chart() {
    const { view } = this;
    const { clientWidth: width, clientHeight: height } = byId("chart");
    const window = parseRange(view.profile, state.window) ?? [0, view.profile.bins];
    return view.remember("chart", this.chartInputs, () => new Chart(view, window, width, height));
  }

  /** The lanes that are in view, and where the first starts. */
  get lanes() {
    const { chart, tracks, view } = this;
    const first = Math.floor(tracks.rows.top / TRACK_HEIGHT);
    const ranks = tracks.listed.slice(first, first + Math.ceil(chart.floor / TRACK_HEIGHT) + 1);
    const lanes = view.remember("lanes", [this.chartInputs, ranks], () => new Lanes(chart, ranks));
    return { lanes, top: first * TRACK_HEIGHT - tracks.rows.top };
  }

  /**
   * The lane and the column under the pointer, if there is one.
   * @param {PointerEvent} event
   */
  findLane({ offsetX, offsetY }) {
    if (!state.lanes || offsetY >= this.chart.floor) return null;
    const { lanes, top } = this.lanes;
    const lane = Math.floor((offsetY - top) / TRACK_HEIGHT);
    const column = clamp(this.chart.columnOf(this.chart.binAt(offsetX)), 0, this.chart.columns - 1);
    return lane >= 0 && lane < lanes.ranks.length ? { lanes, lane, column } : null;
  }

  /** @param {WheelEvent} event */
  scroll(event) {
    if (!state.lanes || event.ctrlKey) return;
    event.preventDefault();
    hideTip();
    this.tracks.element.scrollTop += event.deltaY;
  }

  /**
   * The range that has an end under the pointer, and its other end.
   * @param {number} x
   */
  gripAt(x) {
    for (const key of /** @type {RangeKey[]} */ (["range", "baseline"])) {
      const ends = this.view[key] ?? [];
      const end = ends.findIndex((bin) => Math.abs(this.chart.xOf(bin) - x) <= GRIP_PIXELS);
      // While the second range is still to come, it may well start where the first ends.
      if (end >= 0 && this.view.range) return { key, anchor: ends[1 - end] };
    }
    return null;
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button !== 0) return;
    const anchor = this.chart.binAt(event.offsetX);
    const grip = event.shiftKey
      ? { key: /** @type {RangeKey} */ ("baseline"), anchor }
      : (this.gripAt(event.offsetX) ?? { key: /** @type {RangeKey} */ ("range"), anchor });
    this.drag = { ...grip, startX: event.offsetX, moved: false };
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
    preview({ [drag.key]: rangeText(this.view.profile, ends) });
  }

  /** @param {PointerEvent} event */
  release(event) {
    const { drag } = this;
    this.drag = null;
    if (drag) update(drag.moved ? {} : (this.chooseInLane(event) ?? { [drag.key]: "" }));
  }

  /**
   * A click in a lane chooses its track, and on a wait also that wait.
   * @param {PointerEvent} event
   */
  chooseInLane(event) {
    const { profile, grouping, waitChoice } = this.view;
    const found = this.findLane(event);
    if (!found) return null;
    const only = grouping.tracks[found.lanes.ranks[found.lane]].key;
    const { activity, range } = found.lanes.findRun(found.lane, found.column);
    if (activity < 0 || stateOf(activity) === RUNNING) return { only, range: "" };
    return {
      only,
      range: rangeText(profile, range),
      function: String(profile.functions.states?.indexOf(stateOf(activity))),
      ...{ zoom: "", pane: "", state: "" },
      ...(isIdle(activity) && !waitChoice.showsIdle && { idle: "shown" }),
    };
  }

  /**
   * @param {number} direction
   * @param {KeyboardEvent} event
   */
  step(direction, event) {
    const { from, to } = this.chart;
    const { range, baseline } = this.view;
    const resize = event.shiftKey;
    const stride = Math.ceil((to - from) / KEY_STEPS);
    let [first, last] =
      range ?? baseline ?? (direction > 0 ? [from, from + stride] : [to - stride, to]);
    if (range || baseline) {
      const wanted = direction * (range ? stride : last - first);
      const shift = clamp(wanted, resize ? first + 1 - last : from - first, to - last);
      [first, last] = [resize ? first : first + shift, last + shift];
    }
    update({ range: rangeText(this.view.profile, [first, last]) }, gestureOf(event));
  }

  /**
   * The rate under the pointer and its parts.
   * @param {PointerEvent} event
   */
  findRates(event) {
    const { chart } = this;
    const { profile, palette, grouping, waitChoice } = this.view;
    const found = this.findLane(event);
    if (!found) {
      const column = chart.columnAt(event.offsetX);
      const rates = column < 0 ? [] : [...chart.layersOf(column)];
      return { name: "", rates, label: (/** @type {number} */ i) => chart.layers.label(i) };
    }
    const label = (/** @type {number} */ activity) => {
      const text = profile.waits?.states[stateOf(activity)].text ?? "";
      const mark = waitChoice.byState ? palette.states.swatch(stateOf(activity)) : "";
      return [mark, (text || "running") + (isIdle(activity) ? ", idle" : "")];
    };
    const name = `${grouping.tracks[found.lanes.ranks[found.lane]].title}, `;
    return { name, rates: [...found.lanes.ratesAt(found.lane, found.column)], label };
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { chart } = this;
    const { profile, lostStretches } = this.view;
    const bin = clamp(chart.binAt(event.offsetX), chart.from, chart.to - 1e-3);
    const precision = Math.min(chart.binsPerColumn * profile.bin_ms, 1e3);
    const { name, rates, label } = this.findRates(event);
    const rate = rates.reduce((a, b) => a + b, 0);
    const slack = chart.binAt(GRIP_PIXELS) - chart.from;
    const losses = lostStretches.filter(
      ([first, last]) => first - slack < bin && bin < last + slack,
    );
    const lost = losses.reduce((sum, stretch) => sum + lostIn(profile, stretch), 0);
    const inGap = this.view.gaps.some(([first, last]) => first < bin && bin < last);
    let value = (lost > 0 ? "at least " : "") + chart.rateText(rate);
    if (rate === 0 && inGap) value = profile.damaged ? "damaged or not recorded" : "not recorded";
    else if (rate === 0 && lost > 0) value = "not known";
    /** @type {(Node | string)[]} */
    const lines = [`${name}${zonedMoment(profile, bin * profile.bin_ms, precision)}: ${value}`];
    rates.forEach((part, i) => {
      const figure = make("span", "faint", ` ${chart.rateText(part)}`);
      if (part > 0) lines.push(make("span", "", ...label(i), figure));
    });
    if (lost > 0) lines.push(make("span", "grew", `${counted(lost, "sample")} lost`));
    for (const finding of profile.findings ?? []) {
      if (Math.abs(finding.bin - bin) < 2 * slack) lines.push(...describeFinding(profile, finding));
    }
    this.canvas.style.cursor = this.gripAt(event.offsetX) ? "col-resize" : "";
    showTip(event, lines);
  }

  draw() {
    const { chart } = this;
    const context = prepareCanvas(this.canvas, chart.width, byId("chart").clientHeight);
    context.font = this.view.palette.font.replace("12px", "11px");
    chart.drawMissing(context);
    if (state.lanes) this.lanes.lanes.draw(context, this.lanes.top);
    else chart.drawColumns(context);
    chart.drawTicks(context);
    this.drawRanges(context);
    if (!state.lanes) chart.drawScale(context);
    chart.drawLossMarks(context);
    markChanges(context, chart);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawRanges(context) {
    const { chart } = this;
    const { palette, range, baseline } = this.view;
    const shown = [
      { bins: baseline, label: "before" },
      { bins: range, label: baseline ? "after" : "" },
    ].flatMap(({ bins, label }) =>
      bins ? [{ ends: bins.map((bin) => Math.round(chart.xOf(bin))), label }] : [],
    );
    if (shown.length === 0) return;
    let x = 0;
    context.globalAlpha = range ? 0.68 : 0.2;
    context.fillStyle = palette.panel;
    for (const { ends } of [...shown].sort((a, b) => a.ends[0] - b.ends[0])) {
      context.fillRect(x, 0, Math.max(0, ends[0] - x), chart.floor);
      x = Math.max(x, ends[1]);
    }
    context.fillRect(x, 0, Math.max(0, chart.width - x), chart.floor);
    context.globalAlpha = 1;
    for (const { ends, label } of shown) {
      context.fillStyle = palette.text;
      for (const edge of [ends[0], ends[1] - 1]) {
        context.fillRect(edge, 0, 1, chart.floor);
        context.fillRect(edge - 2, chart.floor / 2 - 9, 5, 18);
      }
      if (!label) continue;
      const width = context.measureText(label).width + 6;
      const left = label === "after" ? Math.min(ends[0], chart.width - width) : ends[1] - width;
      context.fillRect(Math.max(0, left), chart.floor - 14, width, 14);
      context.fillStyle = palette.panel;
      context.fillText(label, Math.max(0, left) + 3, chart.floor - 6);
    }
  }
}
