// SPDX-License-Identifier: GPL-2.0-or-later
// Shortens function names, so that the function's own name and what tells it from others remain.
import { make } from "./dom.js";
import { baseName } from "./format.js";
import { kindMark } from "./palette.js";
/** @import { Profile } from "./profile.js" */

const LONGEST_WHOLE_NAME = 44;
const MOST_NAMESAKES = 200;
const [LESS_THAN, PARENTHESIS] = [..."<("].map((sign) => sign.charCodeAt(0));

/**
 * A C++ or Rust name without template arguments and parameters, which crowd out what tells it
 * from its neighbours.
 * @param {string} name
 */
export function abbreviate(name) {
  let [short, depth] = ["", 0];
  const tokens = name.match(/operator ?(<=>|[<>]{1,2}=?|->)|->|\(anonymous namespace\)::|\w+|./gu);
  for (const token of tokens ?? []) {
    // A name that starts with a bracket is Rust's <Type as Trait>::method, and one after a dot is
    // such as Java's <init> or Python's <locals>.
    if (token === "<" && !/^$|\.$/.test(short) && depth++ === 0) short += "<…>";
    else if (token === ">" && depth > 0) depth--;
    else if (depth === 0 && !token.startsWith("(anonymous")) short += token;
  }
  return depth === 0 ? short.replace(/(?<=[\w>\])])(?<!operator)\([^()]*\)( const)?$/, "") : name;
}

/**
 * Where the function's own name starts, after its namespaces, package or class.
 * @param {string} name
 */
function findOwnName(name) {
  let [start, depth] = [0, 0];
  if (name.includes("+0x")) return 0;
  for (const { 0: token, index } of name.matchAll(/operator\b|::|\.(?=\D)|[<([\])>]/g)) {
    if (token === "operator" && depth === 0) break;
    if ("<([".includes(token)) depth++;
    else if (">)]".includes(token)) depth--;
    else if (
      depth === 0 &&
      !/^\.(cold|part|isra|constprop)\b/.test(name.slice(index, index + 11))
    ) {
      start = index + token.length;
    }
  }
  return start;
}

/** @param {string} name */
function stemOf(name) {
  const end = name.search(/[<(]/);
  return end > 0 ? name.slice(0, end) : name;
}

/**
 * Of what comes before its first bracket.
 * @param {string} name
 */
function hashStem(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) {
    const code = name.charCodeAt(i);
    if (i > 0 && (code === LESS_THAN || code === PARENTHESIS)) break;
    hash = (Math.imul(hash, 31) + code) | 0;
  }
  return hash;
}

export class Names {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** @type {Map<number, string>} */
    this.hints = new Map();
    /** By function. An index of the names themselves would slow the opening down. */
    this.stems = Int32Array.from(profile.functions.names, hashStem);
  }

  /**
   * The functions whose names start as this one's does, and perhaps a few more.
   * @param {number} fn
   */
  kinOf(fn) {
    const { stems } = this;
    const kin = [];
    for (let at = stems.indexOf(stems[fn]); at >= 0; at = stems.indexOf(stems[fn], at + 1)) {
      kin.push(at);
    }
    return kin;
  }

  /**
   * The words in which a function first differs from each other that is abbreviated alike.
   * @param {number} fn
   */
  findHint(fn) {
    const { functions } = this.profile;
    const name = functions.names[fn];
    const kin = this.kinOf(fn);
    if (kin.length < 2) return "";
    const short = abbreviate(name);
    const own = stemOf(short.slice(findOwnName(short)));
    const others = kin
      .filter((other) => other !== fn && functions.names[other].includes(own))
      .slice(0, MOST_NAMESAKES)
      .map((other) => functions.names[other])
      .filter((other) => abbreviate(other) === short);
    const wordsOf = (/** @type {string} */ text) => text.match(/\w+|\S/g) ?? [];
    const words = wordsOf(name);
    const places = others.map(wordsOf).map((other) => words.findIndex((w, i) => w !== other[i]));
    const telling = words.filter((_, i) => places.includes(i));
    return telling.length > 0 ? ` ‹${telling.join(" ")}›` : "";
  }

  /** @param {number} fn */
  hintOf(fn) {
    if (!this.hints.has(fn)) this.hints.set(fn, this.findHint(fn));
    return this.hints.get(fn) ?? "";
  }

  /**
   * Its file, if a function in another has the same name.
   * @param {number} fn
   */
  placeOf(fn) {
    const { names, files } = this.profile.functions;
    const isTwin = (/** @type {number} */ other) =>
      names[other] === names[fn] && files[other] !== files[fn] && files[other] !== 0;
    const hasTwin = this.kinOf(fn).some(isTwin);
    return hasTwin ? baseName(this.profile.paths[files[fn]]) : "";
  }

  /**
   * For a list. Where room is short, its scope gives way first.
   * @param {number} fn
   */
  element(fn) {
    const { names, kinds } = this.profile.functions;
    const isLong = names[fn].length > LONGEST_WHOLE_NAME;
    const text = isLong ? abbreviate(names[fn]) : names[fn];
    const start = findOwnName(text);
    const needsHint = isLong || text.slice(0, start).includes("<");
    const [mark, place] = [kindMark(kinds[fn]), this.placeOf(fn)];
    const name = make("span", "name");
    if (start > 0) name.append(make("span", "scope", make("bdi", "", text.slice(0, start))));
    name.append(make("span", "own", text.slice(start) + (needsHint ? this.hintOf(fn) : "")));
    if (mark) name.append(make("span", "mark", mark));
    if (place) name.append(make("span", "mark place", place));
    return name;
  }
}
