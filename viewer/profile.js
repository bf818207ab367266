// SPDX-License-Identifier: GPL-2.0-or-later
// Unpacks what report/formats/html.c packed. docs/using/viewer.md describes the layout.

/**
 * @typedef {object} Task
 * @property {number} pid 0 if unknown, or if the task stands for several
 * @property {number} tid
 * @property {string} process
 * @property {string} thread
 * @property {string} unit
 * @property {string} service what `tacho changes` follows: a unit, a container or a program
 * @property {string} host
 *
 * @typedef {"share" | "amount" | "rate"} Measure as in report/diff-measure.h
 *
 * @typedef {object} Diff
 * @property {Measure} measure
 * @property {[number, number]} periods the mean weight of a sample on each side
 * @property {[number, number]} [amount] a weight divided by that of its side is in this measure
 * @property {[number, number]} [rate] likewise
 * @property {Record<"self" | "total" | "nodes", string>} [verdicts] of several runs: "1" is real
 *
 * @typedef {object} Finding of `tacho changes`
 * @property {number} bin
 * @property {string} name of a service
 * @property {string} host
 * @property {string} why
 * @property {[number, number]} rates before and after
 * @property {string} unit of those
 * @property {[number, number][]} sides the bins that it compares
 *
 * @typedef {object} Waker
 * @property {"thread" | "outside" | "interrupt"} kind
 * @property {number} tid or 0
 * @property {string} process
 * @property {string} thread
 * @property {string[]} calls from the outside in
 *
 * @typedef {object} Wakes
 * @property {number} at where their numbers start
 * @property {number} count
 * @property {[number, number]} step the first over the second is the length of their steps, in bins
 * @property {Waker[]} wakers
 *
 * @typedef {object} Listing the lines of one function in one file
 * @property {number} fn
 * @property {string} path
 * @property {"same" | "unchecked" | "changed" | "missing" | "private" | "left out"} match
 * @property {[number, number, string][]} rows a line, its number in the tree or 0, and its text
 *
 * @typedef {object} Trees each is where its numbers start, and how many nodes it has
 * @property {[number, number]} functions
 * @property {[number, number]} [lines]
 *
 * @typedef {object} Waits
 * @property {{key: string, text: string}[]} states
 * @property {boolean} has_running whether there is anything but waits
 * @property {boolean} hides_idle whether idle waits are set aside at first
 *
 * @typedef {object} Functions
 * @property {string[]} names
 * @property {number[]} kinds
 * @property {number[]} files
 * @property {number[]} sources
 * @property {number[]} [states] 0, except for the frames that end the stacks of waits
 *
 * @typedef {object} Description
 * @property {string} title
 * @property {string[]} facts
 * @property {string[]} notices
 * @property {string} kind what was sampled
 * @property {boolean} is_time whether weights are nanoseconds
 * @property {boolean} is_folded whether the names of processes may be functions
 * @property {number} unit the weight that a 1 in the rows stands for
 * @property {number} period the mean weight of a sample
 * @property {number} errors how many standard errors sampling noise may explain
 * @property {number} thinning about how many samples a rare stack stands for
 * @property {boolean} damaged whether gaps may be damage
 * @property {boolean} timed whether there is a timeline
 * @property {number} start_ms the wall time of the first bin
 * @property {{from_ms: number, offset_ms: number, name: string}[]} zones none without a clock
 * @property {number} bin_ms
 * @property {number} bins
 * @property {[number, number]} extent of the recording, in bins
 * @property {[number, number][]} gaps when nothing was recording, in bins
 * @property {{name: string, gaps: [number, number][]}[]} hosts the same for each, where known
 * @property {[number, number][]} losses a bin, and the samples lost in it
 * @property {Diff} [diff] bin 0 is before, 1 after
 * @property {Waits} [waits]
 * @property {Task[]} tasks
 * @property {string[]} paths
 * @property {Functions} functions
 * @property {string} frames the choice of --frames that it starts with
 * @property {Record<string, Trees>} trees by that choice
 * @property {Finding[]} [findings]
 * @property {Wakes} [wakes]
 * @property {Listing[]} [listings]
 * @property {number} [lines] how many numbers they have
 * @property {number} stacks
 * @property {number} cells
 * @property {number} rows
 *
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
 * @typedef {ReturnType<typeof readShape>} Shape
 */

/** The values of `functions.kinds`. */
export const Kind = {
  native: 0,
  inlined: 1,
  kernel: 2,
  jit: 3,
  unknown: 4,
  truncated: 5,
  process: 6,
  python: 7,
  php: 8,
  java: 9,
  javascript: 10,
  webassembly: 11,
};

/** @param {string} base64 */
function decode(base64) {
  const { fromBase64 } = /** @type {{fromBase64?: (text: string) => Uint8Array<ArrayBuffer>}} */ (
    Uint8Array
  );
  if (fromBase64) return fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** @param {string} base64 */
async function inflate(base64) {
  // A Blob would send the bytes through another process first.
  const packed = new ReadableStream({
    start(controller) {
      controller.enqueue(decode(base64));
      controller.close();
    },
  });
  const stream = packed.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

class Varints {
  /**
   * @param {Uint8Array} bytes
   * @param {number} at
   */
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  next() {
    let byte = this.bytes[this.at++];
    let value = byte & 0x7f;
    for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.bytes[this.at++];
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  /** Quicker, for one below 2 ** 31. */
  nextSmall() {
    let value = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = this.bytes[this.at++];
      value |= (byte & 0x7f) << shift;
    }
    return value;
  }

  /** One that has its sign in the lowest bit. */
  nextSigned() {
    const value = this.nextSmall();
    return (value >>> 1) ^ -(value & 1);
  }
}

/**
 * The call tree in preorder: node 0 is the root, and the subtree of n is n up to end[n].
 * @param {Varints} input
 * @param {number} count
 */
function readTree(input, count) {
  const fn = new Int32Array(count);
  const inlined = new Uint8Array(count);
  const parent = new Int32Array(count);
  const end = new Int32Array(count).fill(count);
  for (let node = 1; node < count; node++) {
    const word = input.nextSmall();
    let above = node - 1;
    for (let climb = word & 1 ? input.nextSmall() : 0; climb > 0; climb--) {
      end[above] = node;
      above = parent[above];
    }
    fn[node] = word >>> 2;
    inlined[node] = (word >>> 1) & 1;
    parent[node] = above;
  }
  return { fn, inlined, parent, end };
}

/**
 * A cell is one activity of one task in one bin. Its rows, from first[c] up to first[c + 1], are
 * its stacks.
 * @param {Varints} input
 * @param {Description} description
 */
function readSamples(input, description) {
  const cells = {
    bin: new Float64Array(description.cells),
    task: new Int32Array(description.cells),
    activity: new Uint8Array(description.cells),
    samples: new Float64Array(description.cells),
    weight: new Float64Array(description.cells),
    first: new Int32Array(description.cells + 1),
  };
  const rows = {
    stack: new Int32Array(description.rows),
    weight: new Float64Array(description.rows),
  };
  for (let cell = 0, bin = 0; cell < description.cells; cell++) {
    cells.bin[cell] = bin += input.next();
    cells.task[cell] = input.next();
    if (description.waits) cells.activity[cell] = input.next();
    cells.samples[cell] = input.next();
    cells.first[cell + 1] = cells.first[cell] + input.next();
  }
  for (let cell = 0; cell < description.cells; cell++) {
    for (let row = cells.first[cell], stack = 0; row < cells.first[cell + 1]; row++) {
      rows.stack[row] = stack += input.next();
    }
  }
  for (let cell = 0; cell < description.cells; cell++) {
    for (let row = cells.first[cell]; row < cells.first[cell + 1]; row++) {
      cells.weight[cell] += rows.weight[row] = input.next() * description.unit;
    }
  }
  return { cells, rows };
}

/**
 * Numbers the distinct stacks in preorder, so that those through node n are from[n] up to
 * from[end[n]]. `counted` is a node's function, or 0 if that has another call above it. The nodes
 * from one of the `heads` up to the next are a chain through which the same stacks go.
 * @param {ReturnType<typeof readTree>} tree
 * @param {Int32Array} leaves the node of each packed stack
 * @param {number} functions
 */
function indexStacks({ fn, end }, leaves, functions) {
  const from = new Int32Array(fn.length + 1);
  const counted = new Int32Array(fn.length);
  const recursUntil = new Int32Array(functions);
  const leaf = new Int32Array(leaves.length);
  const heads = new Int32Array(Math.min(fn.length, 3 * leaves.length + 1) + 1);
  let [stacks, chains] = [0, 0];
  for (let i = 0; i < leaves.length; i++) from[leaves[i]] = 1;
  for (let node = 0, lastEnd = -1; node < fn.length; node++) {
    const isLeaf = from[node];
    from[node] = stacks;
    if (end[node] !== lastEnd) heads[chains++] = node;
    lastEnd = isLeaf ? -1 : end[node];
    if (isLeaf) leaf[stacks++] = node;
    if (node < recursUntil[fn[node]]) continue;
    counted[node] = fn[node];
    recursUntil[fn[node]] = end[node];
  }
  from[fn.length] = stacks;
  heads[chains++] = fn.length;
  const ofPacked = leaves.map((node) => from[node]);
  return { from, counted, ofPacked, leaf: leaf.slice(0, stacks), heads: heads.slice(0, chains) };
}

/**
 * One of the page's call trees. In a tree of lines, `fn` is the number of a line.
 * @param {Profile} profile
 * @param {string} frames
 * @param {"functions" | "lines"} of
 */
export function readShape(profile, frames, of) {
  const [at, nodes] = profile.trees[frames][of] ?? [0, 0];
  const labels = of === "lines" ? (profile.lines ?? 0) : profile.functions.names.length;
  const input = new Varints(profile.numbers, at);
  const tree = readTree(input, nodes);
  const leaves = new Int32Array(profile.stacks);
  for (let i = 0, node = 0; i < leaves.length; i++) leaves[i] = node += input.nextSigned();
  const stacks = indexStacks(tree, leaves, labels);
  const ofRow = new Int32Array(profile.rowStacks.length);
  for (let row = 0; row < ofRow.length; row++) ofRow[row] = stacks.ofPacked[profile.rowStacks[row]];
  const hasWaiters = of === "functions" && profile.waits && !profile.diff;
  /** By stack: the program's own function that waited in it, or 0. */
  const waiters = new Int32Array(hasWaiters ? stacks.leaf.length : 0);
  for (let i = 0; hasWaiters && i < leaves.length; i++) waiters[stacks.ofPacked[i]] = input.next();
  return { tree, stacks, ofRow, labels, waiters };
}

/**
 * Each is the time of some waits that one waker ended, which is even over its span of bins.
 * @param {Profile} profile
 * @param {Wakes} wakes
 */
export function readWakes({ numbers }, { at, count, step: [length, perBin] }) {
  const input = new Varints(numbers, at);
  let first = 0;
  return Array.from({ length: count }, () => {
    first += input.nextSigned();
    const span = [first, first + input.next()].map((step) => (step * length) / perBin);
    const [task, activity, stack, waker, weight] = [0, 0, 0, 0, 0].map(() => input.next());
    return { span, task, activity, stack, waker, weight };
  });
}

/** @param {string} base64 */
export async function loadProfile(base64) {
  const bytes = await inflate(base64);
  const textEnd = bytes.indexOf(0);
  /** @type {Description} */
  const description = JSON.parse(new TextDecoder().decode(bytes.subarray(0, textEnd)));
  const numbers = bytes.subarray(textEnd + 1);
  const { cells, rows } = readSamples(new Varints(numbers, 0), description);
  return { ...description, numbers, cells, rowStacks: rows.stack, rowWeights: rows.weight };
}
