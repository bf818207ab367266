// SPDX-License-Identifier: GPL-2.0-or-later
// The colour and the pattern of each state. The pattern tells them apart where colour does not.
import { make, prepareCanvas } from "./dom.js";
/** @import { Palette } from "./palette.js" */

const TILE_SIZE = 8;
const SWATCH_WIDTH = 20;
const SWATCH_HEIGHT = 14;

/**
 * By key: hue, saturation, and the lines of one tile as an SVG path.
 * @type {Record<string, [number, number, string]>}
 */
const STATE_LOOKS = {
  running: [28, 92, ""],
  cpu: [356, 85, "M-1 9L9-1M-1 1L1-1M7 9L9 7"],
  throttled: [322, 70, "M0 0L8 8M0 8L8 0"],
  lock: [262, 70, "M1.5 0V8M5.5 0V8"],
  disk: [50, 80, "M0 1.5H8M0 5.5H8"],
  network: [207, 80, "M-1-1L9 9M7-1L9 1M-1 7L1 9"],
  pipe: [178, 55, "M0 1.5H4M4 5.5H8"],
  poll: [130, 42, "M1 1.5H3M1 2.5H3M5 5.5H7M5 6.5H7"],
  sleep: [222, 32, "M0 6L4 2L8 6"],
  child: [80, 48, "M0 3.5H8M3.5 0V8"],
  stopped: [15, 25, "M1.5 1.5H5.5V5.5H1.5Z"],
  other: [220, 5, "M1 3.5H6M3.5 1V6"],
};

/** @param {string} lines */
function makePattern(lines) {
  const tile = document.createElement("canvas");
  const context = prepareCanvas(tile, TILE_SIZE, TILE_SIZE);
  const scale = tile.width / TILE_SIZE;
  context.setTransform(scale, 0, 0, scale, 0, 0);
  context.strokeStyle = "#0005";
  context.stroke(new Path2D(lines));
  const pattern = /** @type {CanvasPattern} */ (context.createPattern(tile, "repeat"));
  pattern.setTransform(new DOMMatrix().scale(1 / scale));
  return pattern;
}

export class StateLooks {
  /** @param {Palette} palette */
  constructor(palette) {
    const looks = (palette.profile.waits?.states ?? []).map(
      ({ key }) => STATE_LOOKS[key] ?? STATE_LOOKS.other,
    );
    this.colours = looks.map(([hue, saturation]) => {
      // Blue and violet are darker to the eye, and must still carry a label.
      const lift = hue > 215 && hue < 290 ? 6 : 0;
      return palette.shade(hue, saturation, 72 + lift, 66 + lift);
    });
    /** For thin lines on top of other colours. */
    this.deepColours = looks.map(([hue, saturation]) => palette.shade(hue, saturation, 57, 48));
    this.patterns = looks.map(([, , lines]) => makePattern(lines));
  }

  /**
   * Fills the context's path.
   * @param {CanvasRenderingContext2D} context
   * @param {number} state
   */
  fill(context, state) {
    for (const style of [this.colours[state], this.patterns[state]]) {
      context.fillStyle = style;
      context.fill();
    }
  }

  /**
   * A small bar that the states share by weight.
   * @param {Iterable<[number, number]>} parts each a state and its weight
   * @param {number} width
   */
  bar(parts, width) {
    const present = [...parts].filter(([, weight]) => weight > 0);
    const scale = width / present.reduce((sum, [, weight]) => sum + weight, 0);
    const canvas = /** @type {HTMLCanvasElement} */ (make("canvas", "swatch"));
    const context = prepareCanvas(canvas, width, SWATCH_HEIGHT);
    let left = 0;
    for (const [state, weight] of present) {
      context.beginPath();
      context.rect(left, 0, weight * scale, SWATCH_HEIGHT);
      this.fill(context, state);
      left += weight * scale;
    }
    return canvas;
  }

  /** @param {number} state */
  swatch(state) {
    return this.bar([[state, 1]], SWATCH_WIDTH);
  }
}
