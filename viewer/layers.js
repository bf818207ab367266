// SPDX-License-Identifier: GPL-2.0-or-later
// What the timeline stacks: tracks, or the states of threads. Whichever was chosen lies at the
// bottom, where its shape can be read, and the rest lies pale above it.
import { swatch } from "./dom.js";
import { COLOURED_TRACKS } from "./palette.js";
import { stateOf } from "./waits.js";
/** @import { View } from "./view.js" */

export class TrackLayers {
  /** @param {View} view */
  constructor(view) {
    const { grouping, only } = view;
    this.view = view;
    this.count = COLOURED_TRACKS + 1;
    this.only = only;
    this.ofTask = grouping.ofTask.map((track) =>
      only < 0 ? Math.min(track, COLOURED_TRACKS) : track === only ? 0 : COLOURED_TRACKS,
    );
  }

  /**
   * @param {number} task
   * @returns {number} its layer
   */
  find(task) {
    return this.ofTask[task];
  }

  /** @param {number} layer */
  rankOf(layer) {
    return layer < COLOURED_TRACKS && this.only >= 0 ? this.only : layer;
  }

  /**
   * Fills the context's path.
   * @param {CanvasRenderingContext2D} context
   * @param {number} layer
   */
  fill(context, layer) {
    const { palette } = this.view;
    const isPale = this.only >= 0 && layer > 0;
    context.fillStyle = isPale ? palette.unmatched : palette.ofTrack(this.rankOf(layer));
    context.fill();
  }

  /** @param {number} layer */
  label(layer) {
    const { palette, grouping } = this.view;
    const rank = this.rankOf(layer);
    const name = layer < COLOURED_TRACKS ? grouping.tracks[rank].title : "others";
    return [swatch(palette.ofTrack(rank)), name];
  }
}

export class StateLayers {
  /** @param {View} view */
  constructor(view) {
    const { profile, grouping, only, waitChoice } = view;
    this.view = view;
    this.states = profile.waits?.states ?? [];
    this.count = this.states.length;
    this.only = waitChoice.only;
    /** The state of each layer. */
    this.order = [...this.states.keys()];
    if (this.only >= 0) this.order.unshift(...this.order.splice(this.only, 1));
    this.ofActivity = waitChoice.offered.map((_, activity) =>
      this.order.indexOf(stateOf(activity)),
    );
    this.hasTask = grouping.ofTask.map((track) => only < 0 || track === only);
  }

  /**
   * @param {number} task
   * @param {number} activity
   * @returns {number} its layer, or -1 outside the chosen track
   */
  find(task, activity) {
    return this.hasTask[task] ? this.ofActivity[activity] : -1;
  }

  /**
   * Fills the context's path.
   * @param {CanvasRenderingContext2D} context
   * @param {number} layer
   */
  fill(context, layer) {
    const { palette } = this.view;
    if (this.only < 0 || layer === 0) return palette.states.fill(context, this.order[layer]);
    context.fillStyle = palette.unmatched;
    context.fill();
  }

  /** @param {number} layer */
  label(layer) {
    const state = this.order[layer];
    return [this.view.palette.states.swatch(state), this.states[state].text];
  }
}
