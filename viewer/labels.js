// SPDX-License-Identifier: GPL-2.0-or-later
// Fits function names into boxes.
import { abbreviate } from "./names.js";
/** @import { Names } from "./names.js" */

/** Measures text from the widths of single characters: measuring each label is too slow. */
export class Labels {
  /** @param {Names} names */
  constructor(names) {
    this.names = names;
    /** @type {Map<string, number>} */
    this.widths = new Map();
    /** @type {Map<number, string>} */
    this.abbreviations = new Map();
  }

  /**
   * The longest start of the text that fits.
   * @param {CanvasRenderingContext2D} context
   * @param {string} text
   * @param {number} room
   */
  clip(context, text, room) {
    let length = 0;
    for (const character of text) {
      const width = this.widths.get(character) ?? context.measureText(character).width;
      this.widths.set(character, width);
      room -= width;
      if (room < 0) break;
      length += character.length;
    }
    return text.slice(0, length);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {string} text
   * @param {number} room
   */
  fits(context, text, room) {
    return this.clip(context, text, room) === text;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} fn
   * @param {number} room
   */
  fit(context, fn, room) {
    const name = this.names.profile.functions.names[fn];
    if (this.fits(context, name, room)) return name;
    // All frames of waits start alike, so a narrow one shows only its state.
    const short =
      this.abbreviations.get(fn) ?? /^\[wait:(\w+)]$/.exec(name)?.[1] ?? abbreviate(name);
    this.abbreviations.set(fn, short);
    const hint = short === name ? "" : this.names.hintOf(fn);
    const unpackaged = short.replace(/^([a-z_]\w*\.)+(?=[A-Z][^. ]*\.)/, "");
    const last = unpackaged.replace(unpackaged === short ? /^.*::(?=.)/ : /^[^.]*\./, "");
    const choices = [short + hint, unpackaged + hint, last + hint, last];
    const fitting = choices.find((text) => this.fits(context, text, room));
    if (fitting) return fitting;
    const start = this.clip(context, last, room - 10);
    return start.length > 1 ? `${start}…` : "";
  }
}
