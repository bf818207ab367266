// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the functions that match a search, and the boxes in which they stand.
import { Kind } from "./profile.js";
/** @import { Box, BoxTree } from "./boxes.js" */
/** @import { Profile } from "./profile.js" */

const PATTERN_TIMEOUT_MS = 10e3;
export const MOST_PLACES = 100;

/**
 * @typedef {object} Matches
 * @property {"text" | "pattern" | "pending" | "too slow"} how
 * @property {boolean[]} matches by function; empty for the last two
 */

/** A pattern can backtrack for years, so it runs in a worker, which can be ended. */
const MATCHER = `onmessage = ({ data: { names, pattern } }) =>
  postMessage(names.map((name) => pattern.test(name)));`;

/**
 * Null for what is no regular expression, or is plainly a name, as "operator+=" and "cc1+0x80a" are.
 * @param {string} text
 * @param {string} flags
 */
function readPattern(text, flags) {
  const isName = /operator ?[^\w\s\\.$]|\w\+0x/.test(text) && !text.startsWith("^");
  try {
    return isName || !/[\\^$.*+?()[\]{}|]/.test(text) ? null : new RegExp(text, flags);
  } catch {
    return null;
  }
}

export class Search {
  /**
   * @param {Profile} profile
   * @param {() => void} onFound called when a pending search has ended
   */
  constructor(profile, onFound) {
    this.profile = profile;
    this.onFound = onFound;
    this.text = "";
    /** @type {Matches} */
    this.found = { how: "text", matches: [] };
    this.stop = () => {};
  }

  /**
   * The names of processes are no functions, except in folded text, which cannot tell.
   * @param {"text" | "pattern"} how
   * @param {boolean[]} matches
   */
  take(how, matches) {
    const { functions, is_folded } = this.profile;
    const counts = (/** @type {number} */ fn) =>
      fn > 0 && (is_folded || functions.kinds[fn] !== Kind.process);
    this.found = { how, matches: matches.map((match, fn) => match && counts(fn)) };
  }

  /** @param {RegExp} pattern */
  startWorker(pattern) {
    const address = URL.createObjectURL(new Blob([MATCHER], { type: "text/javascript" }));
    const worker = new Worker(address);
    const end = (/** @type {boolean[] | null} */ matches) => {
      this.stop();
      if (matches) this.take("pattern", matches);
      else this.found = { how: "too slow", matches: [] };
      this.onFound();
    };
    const timer = setTimeout(() => end(null), PATTERN_TIMEOUT_MS);
    this.stop = () => {
      worker.onmessage = worker.onerror = null;
      worker.terminate();
      clearTimeout(timer);
      URL.revokeObjectURL(address);
    };
    worker.onmessage = ({ data }) => end(data);
    worker.onerror = () => end(null);
    worker.postMessage({ names: this.profile.functions.names, pattern });
    this.found = { how: "pending", matches: [] };
  }

  /**
   * Text that is part of a name means just that. Lower case matches either case.
   * @param {string} text
   */
  find(text) {
    if (text === this.text) return this.found;
    this.text = text;
    this.stop();
    const flags = /[A-Z]/.test(text) ? "" : "i";
    const plain = new RegExp(text.replace(/\W/g, "\\$&"), flags);
    this.take(
      "text",
      this.profile.functions.names.map((name) => text !== "" && plain.test(name)),
    );
    const pattern = this.found.matches.includes(true) ? null : readPattern(text, flags);
    if (pattern) this.startWorker(pattern);
    return this.found;
  }
}

/**
 * The widest boxes that match and have no match above them, widest first.
 * @param {BoxTree} boxes
 * @param {{matches: boolean[], stacks: Uint8Array}} search
 */
export function findPlaces(boxes, { matches, stacks }) {
  /** @type {Box[]} */
  const places = [];
  let open = [{ box: boxes.root, width: 1 }];
  for (let next; places.length < MOST_PLACES && (next = open.pop());) {
    if (matches[next.box.fn]) {
      places.push(next.box);
      continue;
    }
    const children = boxes
      .childrenOf(next.box)
      .map((box) => ({ box, width: box.width * boxes.partOf(box, stacks) }));
    open = open.concat(children.filter(({ width }) => width > 0).reverse());
    open.sort((a, b) => a.width - b.width);
  }
  return places;
}
