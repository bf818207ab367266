// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph's tree. A box finds its children when first asked, so only what is wide enough
// to be drawn costs anything.
/** @import { Shape } from "./profile.js" */
/** @import { Weights } from "./weights.js" */

export class Box {
  /**
   * @param {Box | null} parent
   * @param {number} fn
   * @param {number} from its node; or, inverted, the start of its stacks
   */
  constructor(parent, fn, from) {
    this.parent = parent;
    this.fn = fn;
    this.from = from;
    this.to = from;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.inlined = false;
    this.weight = 0;
    this.weightBefore = 0;
    /** Its left edge and width, as parts of the root's. */
    this.left = 0;
    this.width = 1;
    /** @type {Box[] | null} */
    this.children = null;
    /** @type {{first: number, count: number} | null} which of its siblings it stands for */
    this.crowd = null;
  }

  /** Tells it from its siblings, among which a function can be both called and inlined. */
  get key() {
    if (this.crowd) return `~${this.crowd.first}`;
    return `${this.fn}${this.inlined ? "i" : ""}`;
  }

  /** From the root down to this box. */
  path() {
    /** @type {Box[]} */
    const boxes = [];
    for (let box = /** @type {Box | null} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }
}

/**
 * @param {Box} box
 * @param {Weights} now
 * @param {Weights | null} before
 */
function findCallees(box, now, before) {
  const { tree } = now.shape;
  const children = [];
  for (let node = box.from + 1; node < tree.end[box.from]; node = tree.end[node]) {
    const child = new Box(box, tree.fn[node], node);
    child.inlined = tree.inlined[node] === 1;
    child.weight = now.below(node);
    child.weightBefore = before ? before.below(node) : 0;
    children.push(child);
  }
  return children;
}

/** The lists of an inverted tree. Each new tree takes them over, since a drag makes many. */
export class CallerLists {
  /** @param {Shape} shape */
  constructor({ stacks, labels }) {
    const list = () => new Int32Array(stacks.leaf.length);
    this.order = list();
    this.cursors = list();
    this.oldOrder = list();
    this.nextCursors = list();
    this.fns = list();
    this.places = new Int32Array(labels);
    this.sums = new Float64Array(labels);
    this.sumsBefore = new Float64Array(labels);
  }
}

/**
 * Each box owns a stretch of one list of stacks. Finding its children sorts that stretch by the
 * next caller, and moves each stack's cursor one frame outwards. This is no closure, so that the
 * browser's compiled code outlives a tree.
 * @param {Box} box
 * @param {Weights} now
 * @param {Weights | null} before
 * @param {CallerLists} lists
 */
function findCallers(box, now, before, lists) {
  const { order, cursors, oldOrder, nextCursors, fns, places, sums, sumsBefore } = lists;
  const { tree } = now.shape;
  const { from, to } = box;
  /** @type {Box[]} */
  const children = [];
  for (let i = from; i < to; i++) {
    const stack = (oldOrder[i] = order[i]);
    const fn = (fns[i] = tree.fn[cursors[i]]);
    nextCursors[i] = tree.parent[cursors[i]];
    if (places[fn]++ === 0) children.push(new Box(box, fn, 0));
    sums[fn] += now.ofStack[stack];
    if (before) sumsBefore[fn] += before.ofStack[stack];
  }
  let next = from;
  for (const child of children) {
    child.from = next;
    child.to = next += places[child.fn];
    places[child.fn] = child.from;
  }
  for (let i = from; i < to; i++) {
    const place = places[fns[i]]++;
    order[place] = oldOrder[i];
    cursors[place] = nextCursors[i];
  }
  for (const child of children) {
    child.weight = sums[child.fn];
    child.weightBefore = sumsBefore[child.fn];
    places[child.fn] = sums[child.fn] = sumsBefore[child.fn] = 0;
  }
  return children.filter((child) => child.fn !== 0);
}

/**
 * Starts the lists with the stacks that have weight, and returns their number.
 * @param {Weights} now
 * @param {Weights | null} before
 * @param {CallerLists} lists
 */
function listStacks({ ofStack, shape }, before, { order, cursors }) {
  const { leaf } = shape.stacks;
  let count = 0;
  for (let stack = 0; stack < leaf.length; stack++) {
    if (ofStack[stack] === 0 && !before?.ofStack[stack]) continue;
    order[count] = stack;
    cursors[count++] = leaf[stack];
  }
  return count;
}

export class BoxTree {
  /**
   * @param {Weights} now
   * @param {Weights | null} before
   * @param {CallerLists | null} lists to invert it
   * @param {string} widths which side of a comparison gives the widths; else their mean
   */
  constructor(now, before, lists, widths) {
    const sides = { before: 1, after: 0 };
    const mean = before ? Number(before.sum > 0) / (now.sum > 0 ? 2 : 1) : 0;
    const partBefore = before && (widths === "before" || widths === "after") ? sides[widths] : mean;
    this.scale = now.sum > 0 ? (1 - partBefore) / now.sum : 0;
    this.scaleBefore = before?.sum ? partBefore / before.sum : 0;
    this.root = new Box(null, 0, 0);
    this.root.weight = now.sum;
    this.root.weightBefore = before ? before.sum : 0;
    this.now = now;
    this.before = before;
    this.lists = lists;
    /** @type {Map<Box, Box>} by their first boxes */
    this.crowds = new Map();
    if (lists) this.root.to = listStacks(now, before, lists);
  }

  /**
   * Widest first.
   * @param {Box} box
   */
  childrenOf(box) {
    if (box.children) return box.children;
    const { now, before, lists } = this;
    const found = lists ? findCallers(box, now, before, lists) : findCallees(box, now, before);
    for (const child of found) {
      child.width = child.weight * this.scale + child.weightBefore * this.scaleBefore;
    }
    box.children = found.filter((child) => child.width > 0);
    box.children.sort((a, b) => b.width - a.width || a.fn - b.fn);
    let left = box.left;
    for (const child of box.children) {
      child.left = left;
      left += child.width;
    }
    return box.children;
  }

  /**
   * One box for all children from some place on, which are too narrow to draw.
   * @param {Box} parent
   * @param {number} first
   */
  crowdOf(parent, first) {
    const children = this.childrenOf(parent);
    const known = this.crowds.get(children[first]);
    if (known) return known;
    const box = new Box(parent, 0, 0);
    Object.assign(box, { left: children[first].left, width: 0, children: [] });
    box.crowd = { first, count: children.length - first };
    for (let i = first; i < children.length; i++) {
      box.width += children[i].width;
      box.weight += children[i].weight;
      box.weightBefore += children[i].weightBefore;
    }
    this.crowds.set(children[first], box);
    return box;
  }

  /**
   * Calls a function for each of a box's stacks.
   * @param {Box} box
   * @param {(stack: number) => void} visit
   */
  visitStacks(box, visit) {
    const order = this.lists?.order;
    const members = box.crowd && box.parent?.children?.slice(box.crowd.first);
    for (const member of members ?? [box]) {
      const [first, end] = this.stretchOf(member);
      for (let i = first; i < end; i++) visit(order ? order[i] : i);
    }
  }

  /**
   * By stack, 1 for those of a box.
   * @param {Box} box
   */
  stacksOf(box) {
    const stacks = new Uint8Array(this.now.ofStack.length);
    this.visitStacks(box, (stack) => (stacks[stack] = 1));
    return stacks;
  }

  /**
   * Where a box's stacks are: their numbers or, inverted, their places in the lists' order.
   * @param {Box} box
   */
  stretchOf(box) {
    const { stacks, tree } = this.now.shape;
    if (this.lists) return [box.from, box.to];
    return [stacks.from[box.from], stacks.from[tree.end[box.from]]];
  }

  /**
   * A box's weight in each state.
   * @param {Box} box
   * @param {Uint8Array} states of each stack
   */
  statesOf(box, states) {
    const { profile, ofStack } = this.now;
    const weights = new Float64Array(profile.waits?.states.length ?? 1);
    this.visitStacks(box, (stack) => (weights[states[stack]] += ofStack[stack]));
    return weights;
  }

  /**
   * The part of a box's width that is from some of the stacks.
   * @param {Box} box
   * @param {Uint8Array} stacks 1 for those to count
   */
  partOf(box, stacks) {
    const { now, before } = this;
    let width = 0;
    this.visitStacks(box, (stack) => {
      if (!stacks[stack]) return;
      width +=
        now.ofStack[stack] * this.scale + (before ? before.ofStack[stack] * this.scaleBefore : 0);
    });
    return width / box.width;
  }

  /**
   * The box that a path names, or as near to it as the selection reaches.
   * @param {string} path
   */
  follow(path) {
    let box = this.root;
    for (const key of path ? path.split(".") : []) {
      const first = key.startsWith("~") ? Number(key.slice(1)) : -1;
      if (this.childrenOf(box)[first]) return this.crowdOf(box, first);
      const child = this.childrenOf(box).find((candidate) => candidate.key === key);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/** @param {Box} box */
export function pathText(box) {
  const below = box.path().slice(1);
  return below.map(({ key }) => key).join(".");
}
