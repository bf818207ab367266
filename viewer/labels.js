// SPDX-License-Identifier: GPL-2.0-or-later
// Fits function names into boxes.

/**
 * A C++ or Rust name without template arguments and parameters, which crowd out what tells it
 * from its neighbours.
 * @param {string} name
 */
export function abbreviate(name) {
  let [short, depth] = ["", 0];
  const tokens = name.match(/operator ?(<=>|[<>]{1,2}=?|->)|->|\(anonymous namespace\)::|\w+|./gu);
  for (const token of tokens ?? []) {
    // A name that starts with a bracket is Rust's <Type as Trait>::method.
    if (token === "<" && short !== "" && depth++ === 0) short += "<…>";
    else if (token === ">" && depth > 0) depth--;
    else if (depth === 0 && !token.startsWith("(anonymous")) short += token;
  }
  return depth === 0 ? short.replace(/(?<=[\w>\])])(?<!operator)\([^()]*\)( const)?$/, "") : name;
}

/**
 * For lists, where a long name is cut at its end.
 * @param {string} name
 */
export function listedName(name) {
  return name.length > 44 ? abbreviate(name) : name;
}

/** Measures text from the widths of single characters: measuring each label is too slow. */
export class Labels {
  /** @param {string[]} names */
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
   * @param {number} fn
   * @param {number} room
   */
  fit(context, fn, room) {
    const name = this.names[fn];
    if (this.clip(context, name, room) === name) return name;
    // All frames of waits start alike, so a narrow one shows only its state.
    const short =
      this.abbreviations.get(fn) ?? /^\[wait:(\w+)]$/.exec(name)?.[1] ?? abbreviate(name);
    this.abbreviations.set(fn, short);
    if (this.clip(context, short, room) === short) return short;
    const unpackaged = short.replace(/^([a-z_]\w*\.)+(?=[A-Z][^. ]*\.)/, "");
    if (this.clip(context, unpackaged, room) === unpackaged) return unpackaged;
    const last = unpackaged.replace(unpackaged === short ? /^.*::(?=.)/ : /^[^.]*\./, "");
    if (this.clip(context, last, room) === last) return last;
    const start = this.clip(context, last, room - 10);
    return start.length > 1 ? `${start}…` : "";
  }
}
