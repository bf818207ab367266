// SPDX-License-Identifier: GPL-2.0-or-later
// How the flame graph shows waits: in boxes of their own, and in the boxes of their callers.
import { make } from "./dom.js";
import { amount } from "./format.js";
import { RUNNING } from "./waits.js";
/** @import { Box } from "./boxes.js" */
/** @import { View } from "./view.js" */

/** @typedef {{x: number, y: number, width: number, height: number}} Area */

const STRIP_HEIGHT = 2;

/**
 * Whether a box tells in which states its function waited. A comparison shows changes instead.
 * @param {View} view
 * @param {Box} box
 */
export function splitsByState({ profile, now, before }, box) {
  return now.waited > 0 && !before && !profile.functions.states?.[box.fn];
}

/**
 * Draws the box of a wait: round, in the context's colour, and patterned except behind its label.
 * @param {CanvasRenderingContext2D} context
 * @param {Area} area
 * @param {CanvasPattern} pattern
 * @param {string} label
 */
export function drawWait(context, { x, y, width, height }, pattern, label) {
  const plain = label ? Math.min(width, context.measureText(label).width + 8) : 0;
  context.save();
  context.beginPath();
  context.roundRect(x, y, width, height, height / 2);
  context.clip();
  context.fillRect(x, y, width, height);
  context.fillStyle = pattern;
  context.fillRect(x + plain, y, width - plain, height);
  context.restore();
}

/**
 * Marks along the right of a box's lower edge how much of it waited. In a real stack the box of
 * the wait lies below the kernel's frames, often out of view.
 * @param {CanvasRenderingContext2D} context
 * @param {Area} area
 * @param {View} view
 * @param {Box} box
 */
export function drawWaitStrip(context, { x, y, width, height }, view, box) {
  const weights = view.boxes.statesOf(box, view.stackStates);
  let left = x + (width * weights[RUNNING]) / box.weight;
  weights.forEach((weight, state) => {
    if (state === RUNNING || weight === 0) return;
    context.fillStyle = view.palette.states.deepColours[state];
    context.fillRect(left, y + height - STRIP_HEIGHT, (width * weight) / box.weight, STRIP_HEIGHT);
    left += (width * weight) / box.weight;
  });
}

/**
 * A line of a tip for each state in which a box waited.
 * @param {View} view
 * @param {Box} box
 */
export function listWaits({ profile, palette, boxes, stackStates }, box) {
  const weights = boxes.statesOf(box, stackStates);
  return (profile.waits?.states ?? []).flatMap(({ text }, state) => {
    if (state === RUNNING || weights[state] === 0) return [];
    const size = make("span", "faint", ` ${amount(profile, weights[state])}`);
    return [make("span", "", palette.states.swatch(state), text, size)];
  });
}
