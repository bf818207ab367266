// SPDX-License-Identifier: GPL-2.0-or-later
// Draws CPUs or threads over time as stacked columns, with its axes, gaps and losses.
import { moment, rateUnit, usesClock } from "./format.js";
import { StateLayers, TrackLayers } from "./layers.js";
/** @import { View } from "./view.js" */

const AXIS_HEIGHT = 18;
const TOP_MARGIN = 4;

/** Fewer samples in a column would show the sampling's rhythm rather than the program's. */
const SAMPLES_PER_COLUMN = 16;

const TICK_STEPS_MS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * 1e3),
  ...[1, 2, 3, 6, 12, 24, 48, 168, 720].map((hours) => hours * 3600e3),
];

export class Chart {
  /**
   * @param {View} view
   * @param {[number, number]} window the bins to show
   * @param {number} width
   * @param {number} height
   */
  constructor(view, [from, to], width, height) {
    const { profile, waitChoice } = view;
    const { bin, task, activity, weight } = profile.cells;
    this.view = view;
    this.from = from;
    this.to = to;
    this.width = width;
    this.floor = height - AXIS_HEIGHT;

    const sampleMs = profile.is_time ? profile.period / 1e6 : 0;
    const steady = Math.min((SAMPLES_PER_COLUMN * sampleMs) / profile.bin_ms, (to - from) / 40);
    this.binsPerColumn = Math.ceil(Math.max(1, steady, ((to - from) * 3) / Math.max(width, 3)));
    this.columns = Math.ceil((to - from) / this.binsPerColumn);

    this.layers = waitChoice.byState ? new StateLayers(view) : new TrackLayers(view);
    this.rates = new Float64Array(this.columns * this.layers.count);
    for (let cell = 0; cell < bin.length && bin[cell] < to; cell++) {
      if (bin[cell] < from || !waitChoice.offered[activity[cell]]) continue;
      const layer = this.layers.find(task[cell], activity[cell]);
      if (layer >= 0)
        this.rates[this.columnOf(bin[cell]) * this.layers.count + layer] += weight[cell];
    }
    const recorded = this.recordedBins();
    this.peak = 0;
    for (let column = 0; column < this.columns; column++) {
      const seconds = (recorded[column] * profile.bin_ms) / 1e3;
      const perRate = seconds * (profile.is_time ? 1e9 : 1);
      const layers = this.layersOf(column);
      layers.forEach((sum, layer) => (layers[layer] = sum / perRate));
      this.peak = Math.max(this.peak, this.rateOf(column));
    }
  }

  /** For how long recording was on in each column; never so short as to make a spike of a sample. */
  recordedBins() {
    const { from, to, binsPerColumn } = this;
    const bins = new Float64Array(this.columns).fill(binsPerColumn);
    for (const [first, last] of [...this.view.profile.gaps, [to, Infinity]]) {
      const end = Math.min(this.columns - 1, this.columnOf(last));
      for (let column = Math.max(0, this.columnOf(first)); column <= end; column++) {
        const start = from + column * binsPerColumn;
        bins[column] -= Math.min(last, start + binsPerColumn) - Math.max(first, start);
      }
    }
    return bins.map((length) => Math.max(length, binsPerColumn / 4));
  }

  /** @param {number} bin */
  columnOf(bin) {
    return Math.floor((bin - this.from) / this.binsPerColumn);
  }

  /** @param {number} column */
  layersOf(column) {
    return this.rates.subarray(column * this.layers.count, (column + 1) * this.layers.count);
  }

  /**
   * CPUs in use, threads, or events a second.
   * @param {number} column
   */
  rateOf(column) {
    return this.layersOf(column).reduce((a, b) => a + b, 0);
  }

  /** @param {number} rate */
  rateText(rate) {
    const rounded = Number(rate.toPrecision(2));
    if (!this.view.profile.is_time) return `${rounded.toLocaleString("en-US")}/s`;
    return `${rounded} ${rateUnit(this.view.profile)}${rounded > 1 ? "s" : ""}`;
  }

  /** @param {number} bin */
  xOf(bin) {
    return ((bin - this.from) / (this.to - this.from)) * this.width;
  }

  /** @param {number} x */
  binAt(x) {
    return this.from + (x / this.width) * (this.to - this.from);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {() => void} overlay draws over the columns but below the scale
   */
  draw(context, overlay) {
    context.font = this.view.palette.font.replace("12px", "11px");
    const magnitude = 10 ** Math.floor(Math.log10(this.peak || 1));
    const mark = Math.max(1, Math.floor((this.peak / magnitude) * 1.1)) * magnitude;
    const scale = (this.floor - TOP_MARGIN) / Math.max(this.peak, mark * 1.2);
    this.drawColumns(context, scale);
    this.drawGaps(context);
    this.drawTicks(context);
    overlay();

    const { palette, profile } = this.view;
    const [y, text] = [Math.round(this.floor - mark * scale), this.rateText(mark)];
    context.globalAlpha = 0.35;
    context.fillStyle = palette.faint;
    context.fillRect(0, y, this.width, 1);
    context.globalAlpha = 0.85;
    context.fillStyle = palette.panel;
    context.fillRect(0, y - 14, context.measureText(text).width + 6, 14);
    context.globalAlpha = 1;
    context.fillStyle = palette.faint;
    context.fillText(text, 2, y - 6);
    context.fillStyle = palette.lost;
    for (const [bin] of profile.losses) context.fillRect(this.xOf(bin), 0, 2, 6);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} scale
   */
  drawColumns(context, scale) {
    const { layers } = this;
    const tops = new Float64Array(this.columns).fill(this.floor);
    const edge = (/** @type {number} */ column) =>
      Math.round(this.xOf(this.from + column * this.binsPerColumn));
    for (let layer = 0; layer < layers.count; layer++) {
      context.beginPath();
      for (let column = 0; column < this.columns; column++) {
        const height = this.rates[column * layers.count + layer] * scale;
        tops[column] -= height;
        if (height > 0) {
          context.rect(edge(column), tops[column], edge(column + 1) - edge(column), height);
        }
      }
      layers.fill(context, layer);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawGaps(context) {
    const { palette, profile } = this.view;
    for (const [first, last] of profile.gaps) {
      const left = Math.max(0, this.xOf(first));
      const width = Math.min(this.width, this.xOf(last)) - left;
      if (width <= 0) continue;
      context.save();
      context.beginPath();
      context.rect(left, 0, Math.max(1, width), this.floor);
      context.clip();
      context.clearRect(left, 0, width, this.floor);
      context.beginPath();
      for (let x = left - this.floor; x < left + width; x += 7) {
        context.moveTo(x, this.floor);
        context.lineTo(x + this.floor, 0);
      }
      context.strokeStyle = palette.line;
      context.stroke();
      context.fillStyle = palette.faint;
      context.textAlign = "center";
      if (width > 90) context.fillText("not recorded", left + width / 2, this.floor / 2);
      context.restore();
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawTicks(context) {
    const { palette, profile } = this.view;
    const [fromMs, toMs] = [this.from * profile.bin_ms, this.to * profile.bin_ms];
    const least = ((toMs - fromMs) * 110) / Math.max(this.width, 110);
    const step = TICK_STEPS_MS.find((candidate) => candidate >= least) ?? least;
    const zone = new Date(profile.start_ms + fromMs).getTimezoneOffset() * 60e3;
    const origin = usesClock(profile) ? profile.start_ms - zone : 0;
    context.fillStyle = palette.faint;
    for (let ms = Math.ceil((origin + fromMs) / step) * step - origin; ms < toMs; ms += step) {
      const [x, text] = [Math.round(this.xOf(ms / profile.bin_ms)), moment(profile, ms, step)];
      context.fillRect(x, this.floor, 1, 5);
      if (x + 4 + context.measureText(text).width > this.width) break;
      context.fillText(text, x + 4, this.floor + 9);
    }
    context.fillStyle = palette.line;
    context.fillRect(0, this.floor, this.width, 1);
  }
}
