// SPDX-License-Identifier: GPL-2.0-or-later
// Unpacks what report/formats/html.c packed. docs/using/viewer.md describes the layout.

/**
 * @typedef {object} Task
 * @property {number} pid 0 if unknown, or if the task stands for several
 * @property {number} tid
 * @property {string} process
 * @property {string} thread
 * @property {string} unit
 *
 * @typedef {object} Diff
 * @property {"share" | "amount" | "rate"} measure as in report/diff-measure.h
 * @property {[number, number]} divisors a weight divided by that of its side is in that measure
 * @property {[number, number]} steps what one sample of each side adds in that measure
 * @property {number} errors how many standard errors sampling noise may explain
 * @property {number} thinning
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
 * @property {number} unit the weight that a 1 in the rows stands for
 * @property {number} period the mean weight of a sample
 * @property {boolean} timed whether there is a timeline
 * @property {number} start_ms the wall time of the first bin, or 0 if unknown
 * @property {number} bin_ms
 * @property {number} bins
 * @property {[number, number][]} gaps when nothing was recording, in bins
 * @property {[number, number][]} losses a bin, and the samples lost in it
 * @property {Diff} [diff] bin 0 is before, 1 after
 * @property {Waits} [waits]
 * @property {Task[]} tasks
 * @property {string[]} paths
 * @property {Functions} functions
 * @property {number} nodes
 * @property {number} cells
 * @property {number} rows
 *
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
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
async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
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
    const word = input.next();
    let above = node - 1;
    for (let climb = word & 1 ? input.next() : 0; climb > 0; climb--) {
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
    node: new Int32Array(description.rows),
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
    for (let row = cells.first[cell], node = 0; row < cells.first[cell + 1]; row++) {
      rows.node[row] = node += input.next();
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
 * Numbers the distinct stacks in preorder, so that those through node n are from[n] up to to[n],
 * and marks the nodes whose function has no other call above them.
 * @param {ReturnType<typeof readTree>} tree
 * @param {Int32Array} rowNodes
 * @param {number} functions
 */
function indexStacks({ fn, end }, rowNodes, functions) {
  const from = new Int32Array(fn.length + 1);
  const to = new Int32Array(fn.length);
  const outermost = new Uint8Array(fn.length);
  const recursUntil = new Int32Array(functions);
  const ofRow = new Int32Array(rowNodes.length);
  for (let row = 0; row < rowNodes.length; row++) from[rowNodes[row] + 1] = 1;
  for (let node = 0; node < fn.length; node++) from[node + 1] += from[node];
  const leaf = new Int32Array(from[fn.length]);
  for (let node = 0; node < fn.length; node++) {
    to[node] = from[end[node]];
    if (from[node + 1] > from[node]) leaf[from[node]] = node;
    if (node < recursUntil[fn[node]]) continue;
    outermost[node] = 1;
    recursUntil[fn[node]] = end[node];
  }
  for (let row = 0; row < rowNodes.length; row++) ofRow[row] = from[rowNodes[row]];
  return { from, to, outermost, leaf, ofRow };
}

/** @param {string} base64 */
export async function loadProfile(base64) {
  const bytes = await inflate(base64);
  const textEnd = bytes.indexOf(0);
  /** @type {Description} */
  const description = JSON.parse(new TextDecoder().decode(bytes.subarray(0, textEnd)));
  const input = new Varints(bytes, textEnd + 1);
  const tree = readTree(input, description.nodes);
  const { cells, rows } = readSamples(input, description);
  const stacks = indexStacks(tree, rows.node, description.functions.names.length);
  return { ...description, tree, cells, stacks, rowWeights: rows.weight };
}
