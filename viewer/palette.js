// SPDX-License-Identifier: GPL-2.0-or-later
// The colours of what is drawn on canvases.
import { Kind } from "./profile.js";
import { StateLooks } from "./state-looks.js";
/** @import { Profile } from "./profile.js" */

/**
 * By kind: its name in the legend, hue, saturation, and lightness on a light and on a dark page.
 * @type {[string, number, number, number, number][]}
 */
const KIND_COLOURS = [
  ["native", 28, 92, 72, 62],
  ["inlined", 47, 88, 79, 68],
  ["kernel", 207, 75, 76, 66],
  ["JIT", 135, 48, 72, 60],
  ["no name", 30, 14, 80, 60],
  ["truncated", 350, 85, 76, 68],
  ["process", 220, 14, 86, 68],
  ["Python", 172, 54, 71, 58],
  ["PHP", 244, 65, 83, 74],
  ["Java", 78, 58, 69, 56],
  ["JavaScript", 310, 61, 81, 72],
  ["WebAssembly", 28, 42, 68, 58],
];

/** What stands after a name where its colour tells the kind. The first three are a report's. */
const KIND_MARKS = {
  [Kind.inlined]: "[i]",
  [Kind.kernel]: "[k]",
  [Kind.jit]: "[j]",
  [Kind.python]: "[py]",
  [Kind.php]: "[php]",
  [Kind.java]: "[java]",
  [Kind.javascript]: "[js]",
  [Kind.webassembly]: "[wasm]",
};

const TRACK_COLOURS = [
  "#ec8b46",
  "#4f97d7",
  "#4fb286",
  "#a37ad1",
  "#dfb73f",
  "#dc6f8e",
  "#4bb5c1",
  "#97b14e",
];

/** @param {string} text */
function hashOf(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return hash >>> 8;
}

export class Palette {
  /**
   * @param {Profile} profile
   * @param {boolean} dark
   */
  constructor(profile, dark) {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    const style = getComputedStyle(document.documentElement);
    this.profile = profile;
    this.dark = dark;
    this.font = `12px ${getComputedStyle(document.body).fontFamily}`;
    this.text = style.getPropertyValue("--text");
    this.faint = style.getPropertyValue("--faint");
    this.line = style.getPropertyValue("--line");
    this.panel = style.getPropertyValue("--panel");
    this.accent = style.getPropertyValue("--accent");
    this.lost = style.getPropertyValue("--grew");
    this.label = "#1d150c";
    this.match = this.shade(282, 85, 74, 73);
    this.unmatched = this.shade(220, 8, 91, 20);
    this.unchanged = this.shade(220, 6, 88, 60);
    /** @type {StateLooks} */
    this.states = new StateLooks(this);
    /** @type {string[]} */
    this.functionColours = new Array(2 * profile.functions.names.length);
  }

  /**
   * @param {number} hue
   * @param {number} saturation
   * @param {number} onLight lightness
   * @param {number} onDark
   */
  shade(hue, saturation, onLight, onDark) {
    return this.dark
      ? `hsl(${hue} ${saturation * 0.8}% ${onDark}%)`
      : `hsl(${hue} ${saturation}% ${onLight}%)`;
  }

  /**
   * Its kind's colour, varied by its name so that neighbours stand apart.
   * @param {number} fn
   * @param {boolean} inlined
   */
  ofFunction(fn, inlined = false) {
    const state = this.profile.functions.states?.[fn];
    if (state) return this.states.colours[state];
    const slot = 2 * fn + Number(inlined);
    if (!this.functionColours[slot]) {
      const { kinds, names } = this.profile.functions;
      const kind = inlined ? Kind.inlined : kinds[fn];
      const [, hue, saturation, onLight, onDark] = KIND_COLOURS[kind];
      const hash = hashOf(names[fn]);
      const turn = kind === Kind.native ? (hash % 13) - 6 : (hash % 7) - 3;
      const lift = ((hash >> 8) % 7) - 3;
      this.functionColours[slot] = this.shade(
        hue + turn,
        saturation,
        onLight + lift,
        onDark + lift,
      );
    }
    return this.functionColours[slot];
  }

  /**
   * Red for growth and blue for shrinkage, deeper the larger the part that changed.
   * @param {{was: number, is: number, change: number, real: boolean}} comparison
   */
  ofChange({ was, is, change, real }) {
    if (!real) return this.unchanged;
    const strength = Math.sqrt(Math.abs(change) / Math.max(was, is));
    return this.shade(change > 0 ? 4 : 213, 85, 92 - 25 * strength, 80 - 18 * strength);
  }

  /**
   * Tints the way to matches that are too narrow or too deep to see.
   * @param {number} part of the box that passes through a match
   */
  nearMatch(part) {
    const tint = Math.sqrt(part);
    return part > 0
      ? this.shade(282, 15 + 65 * tint, 91 - 2 * tint, 20 + 6 * tint)
      : this.unmatched;
  }

  /** @param {number} rank */
  ofTrack(rank) {
    return TRACK_COLOURS[rank] ?? this.shade(220, 8, 72, 42);
  }

  /**
   * @param {boolean} isComparison
   * @param {boolean} hasInlined
   * @returns {[string, string][]} names and colours
   */
  legend(isComparison, hasInlined) {
    if (isComparison) {
      return [
        ["▲ grew", this.ofChange({ was: 0, is: 1, change: 1, real: true })],
        ["▼ shrank", this.ofChange({ was: 1, is: 0, change: -1, real: true })],
        ["~ within noise", this.unchanged],
      ];
    }
    const present = new Set(this.profile.functions.kinds);
    if (hasInlined) present.add(Kind.inlined);
    present.delete(Kind.process);
    return KIND_COLOURS.flatMap(([name, ...colour], kind) =>
      present.has(kind) ? [[`${name} ${kindMark(kind)}`.trim(), this.shade(...colour)]] : [],
    );
  }
}

export const COLOURED_TRACKS = TRACK_COLOURS.length;

/** @param {number} kind */
export function kindName(kind) {
  return KIND_COLOURS[kind][0];
}

/** @param {number} kind */
export function kindMark(kind) {
  return KIND_MARKS[kind] ?? "";
}
