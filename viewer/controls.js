// SPDX-License-Identifier: GPL-2.0-or-later
// The header, the notices, the toolbars and the keys that work anywhere.
import { byId, clamp, drawSwitch, make, onKeys, onSwitch, swatch } from "./dom.js";
import { measureName } from "./format.js";
import { state, update } from "./state.js";
/** @import { Profile } from "./profile.js" */
/** @import { View } from "./view.js" */

/** @param {Profile} profile */
function drawHeader({ title, facts, notices }) {
  document.title = `${title} – tacho`;
  byId("title").textContent = byId("title").title = title;
  byId("facts").textContent = byId("facts").title = facts.join(" · ");
  const [summary, list] = byId("notices").children;
  byId("notices").hidden = notices.length === 0;
  summary.textContent = notices.map((text) => text.split(/[:;.] /)[0]).join(" · ");
  list.replaceChildren(...notices.map((text) => make("li", "", text)));
}

function setUpDivider() {
  const [divider, details] = [byId("divider"), byId("details")];
  const resize = (/** @type {number} */ change) => {
    const most = details.offsetHeight + byId("graph").offsetHeight - 130;
    details.style.height = `${clamp(details.offsetHeight + change, 32, most)}px`;
  };
  divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
  divider.onpointermove = (event) => {
    if (divider.hasPointerCapture(event.pointerId)) resize(4 - event.offsetY);
  };
  onKeys(divider, { ArrowUp: () => resize(40), ArrowDown: () => resize(-40) });
}

/** Takes back the most local choice. */
function stepBack() {
  const keys = /** @type {const} */ ([
    "zoom",
    "search",
    "function",
    "state",
    "only",
    "baseline",
    "range",
    "window",
  ]);
  const key = keys.find((candidate) => state[candidate]);
  if (key) update(key === "zoom" ? { zoom: "", function: "" } : { [key]: "" });
}

/** @param {View} view */
export function setUpControls(view) {
  const { profile } = view;
  const help = /** @type {HTMLDialogElement} */ (byId("help"));
  const switchTheme = () => update({ theme: view.palette.dark ? "light" : "dark" });
  const chooseFrames = (/** @type {string} */ frames) =>
    update({ frames: frames === profile.frames ? "" : frames, zoom: "" });
  const choices = Object.keys(profile.trees);
  const features = {
    waits: profile.waits,
    timeline: profile.timed,
    comparison: profile.timed || profile.diff,
    frames: choices.length > 1,
    source: profile.listings,
  };
  drawHeader(profile);
  setUpDivider();
  byId("overview").hidden = !profile.timed && !profile.waits;
  for (const [name, isThere] of Object.entries(features)) {
    for (const part of document.querySelectorAll(`.with-${name}`)) {
      part.toggleAttribute("hidden", !isThere);
    }
  }

  byId("theme").onclick = switchTheme;
  byId("show-help").onclick = () => help.showModal();
  byId("unzoom").onclick = () => {
    update({ zoom: "", function: "" });
    byId("flame").focus();
  };
  onSwitch("direction", (inverted) => update({ inverted, zoom: "" }));
  onSwitch("frames", chooseFrames);
  onSwitch("widths", (widths) => update({ widths }));
  onSwitch("measure", (measure) =>
    update({ measure: measure === view.measures[0] ? "" : measure }),
  );
  onKeys(document.body, {
    "?": () => (help.open ? help.close() : help.showModal()),
    i: () => update({ inverted: state.inverted ? "" : "1", zoom: "" }),
    f: () => chooseFrames(choices[(choices.indexOf(view.frames) + 1) % choices.length]),
    t: switchTheme,
    1: () => byId("timeline").focus(),
    2: () => byId("flame").focus(),
    3: () => byId("functions").focus(),
    4: () => byId("pane-scroll").focus(),
    Escape: () => (help.open ? help.close() : stepBack()),
  });
}

/** @param {View} view */
export function drawControls(view) {
  const { profile, palette, now, before, waitChoice } = view;
  drawSwitch("direction", state.inverted && "1");
  drawSwitch("frames", view.frames, Object.keys(profile.trees));
  drawSwitch("widths", state.widths, before ? ["before", "after", ""] : []);
  drawSwitch("measure", now.measure, before ? view.measures : []);
  byId("unzoom").hidden = !state.zoom;
  const inputs = [before !== null, now.measure, waitChoice.byState, view.frames, palette.dark];
  view.remember("legend", inputs, () => {
    for (const measure of view.measures) {
      const button = /** @type {Element} */ (byId("measure").querySelector(`[value=${measure}]`));
      button.textContent = measureName(profile, measure).replace(/^./, (c) => c.toUpperCase());
    }
    const isInThreads = now.measure === "rate" && waitChoice.byState;
    byId("details").dataset.measure = !before ? "" : isInThreads ? "threads" : now.measure;
    const legend = palette.legend(before !== null, now.shape.tree.inlined.includes(1));
    byId("legend").replaceChildren(
      ...legend.map(([name, colour]) => make("li", "", swatch(colour), name)),
    );
  });
}
