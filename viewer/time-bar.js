// SPDX-License-Identifier: GPL-2.0-or-later
// The bar above the timeline: how it is divided, and what is selected in it.
import { drawChanges, setUpChanges } from "./changes.js";
import { describeRange } from "./clock.js";
import { byId, drawSwitch, make, onKeys, onSwitch } from "./dom.js";
import { amountAndSamples, duration, figure } from "./format.js";
import { overlap, recordedIn } from "./missing.js";
import { state, update } from "./state.js";
/** @import { View } from "./view.js" */

/** @param {View} view */
function switchComparison({ range, baseline }) {
  if (baseline)
    update({ baseline: "", measure: "", widths: "", range: state.range || state.baseline });
  else if (range) update({ baseline: state.range, range: "" });
  byId("timeline").focus();
}

/** @param {View} view */
export function setUpTimeBar(view) {
  const { tasks } = view.profile;
  const switchLanes = () => update({ lanes: state.lanes ? "" : "1" });
  const hidden = {
    unit: tasks.every(({ unit }) => !unit),
    host: new Set(tasks.map(({ host }) => host).filter(Boolean)).size < 2,
  };
  for (const [value, isHidden] of Object.entries(hidden)) {
    byId("group-by").querySelector(`[value=${value}]`)?.toggleAttribute("hidden", isHidden);
  }
  setUpChanges(view.profile);
  onSwitch("group-by", (by) => update({ by, only: "" }));
  byId("lanes").onclick = switchLanes;
  byId("compare").onclick = () => switchComparison(view);
  byId("magnify").onclick = () => {
    update({ window: state.range });
    byId("timeline").focus();
  };
  byId("select-all").onclick = () => {
    update({ range: "", baseline: "", window: "", only: "", state: "" });
    byId("timeline").focus();
  };
  onKeys(document.body, { l: switchLanes, c: () => switchComparison(view) });
}

/**
 * Why an empty range is empty, unless nothing ran in it.
 * @param {View} view
 */
export function explainEmptiness({ profile, range, lostStretches, gaps }) {
  if (!range) return "";
  if (recordedIn(profile, range, gaps) * profile.bin_ms < 1) {
    return profile.damaged ? "damaged or not recorded" : "not recorded";
  }
  return lostStretches.some((stretch) => overlap(stretch, range) > 0) ? "samples lost" : "";
}

/** @param {View} view */
function describeSelection(view) {
  const { profile, range, baseline, now, before, only, grouping } = view;
  const track = only < 0 ? [] : [make("b", "", grouping.tracks[only].title)];
  const [later, earlier] = [range, baseline].map((bins) => bins && describeRange(profile, bins));
  // What both ranges share, a day or a time zone, is said once.
  const day = /^\d+ \w{3} (?=\d)/.exec(earlier ?? "")?.[0] ?? "";
  const zone = / [^ s]+$/.exec(later ?? "")?.[0] ?? "";
  const first = zone && earlier?.endsWith(zone) ? earlier.slice(0, -zone.length) : earlier;
  const times = before ? `${first} → ${later?.replace(day, "")}` : later;
  const what = [...track, ...(times ? [make("b", "", times)] : [])];
  const size = before
    ? view.sides.map((side) => figure(side, side.share(side.sum))).join(" → ")
    : (now.sum === 0 && explainEmptiness(view)) ||
      amountAndSamples(profile, now.sum, now.samples, now.waited);
  const hint = earlier
    ? ` · now select the range to compare with ${earlier}`
    : ` · drag to select a range, in steps of ${duration(profile.bin_ms)}`;
  return [
    ...what.flatMap((part, i) => [part, i + 1 < what.length ? ", " : ": "]),
    size,
    make("span", earlier ? "" : "faint", range ? "" : hint),
  ];
}

/** @param {View} view */
export function drawTimeBar(view) {
  const { range, baseline, only, waitChoice } = view;
  drawChanges(view.profile);
  drawSwitch("group-by", view.grouping.by);
  byId("lanes").setAttribute("aria-pressed", String(state.lanes !== ""));
  byId("over-time").classList.toggle("lanes", state.lanes !== "");
  byId("over-time").style.setProperty("--lanes", String(view.grouping.tracks.length));
  byId("selection").replaceChildren(...describeSelection(view));
  byId("selection").title = byId("selection").textContent ?? "";
  byId("compare").hidden = !range && !baseline;
  byId("compare").setAttribute("aria-pressed", String(baseline !== null));
  byId("magnify").hidden = !range || baseline !== null || state.window === state.range;
  byId("select-all").hidden =
    !range && !baseline && !state.window && only < 0 && waitChoice.only < 0;
}
