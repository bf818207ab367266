// SPDX-License-Identifier: GPL-2.0-or-later
// The header, the notices, the toolbars and the keys that work anywhere.
import { byId, clamp, drawSwitch, make, onKeys, onSwitch, swatch } from "./dom.js";
import { amountAndSamples, counted, duration, figure, moment } from "./format.js";
import { state, update } from "./state.js";
/** @import { Profile } from "./profile.js" */
/** @import { View } from "./view.js" */

const searchField = /** @type {HTMLInputElement} */ (byId("search"));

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
  const switchTheme = () => update({ theme: view.palette.dark ? "light" : "dark" }, "detail");
  drawHeader(profile);
  setUpDivider();
  byId("overview").hidden = !profile.timed && !profile.waits;
  byId("over-time").hidden = !profile.timed;
  for (const part of document.querySelectorAll(".with-waits")) {
    part.toggleAttribute("hidden", !profile.waits);
  }
  byId("widths").hidden = !profile.diff;
  if (profile.diff) document.body.dataset.measure = profile.diff.measure;
  const unitButton = /** @type {HTMLElement} */ (byId("group-by").lastElementChild);
  unitButton.hidden = profile.tasks.every(({ unit }) => !unit);

  byId("theme").onclick = switchTheme;
  byId("show-help").onclick = () => help.showModal();
  byId("magnify").onclick = () => update({ window: state.range });
  byId("select-all").onclick = () => update({ range: "", window: "", only: "", state: "" });
  byId("unzoom").onclick = () => update({ zoom: "", function: "" });
  onSwitch("group-by", (by) => update({ by, only: "" }));
  onSwitch("direction", (inverted) => update({ inverted, zoom: "" }));
  onSwitch("widths", (widths) => update({ widths }));
  searchField.oninput = () => update({ search: searchField.value }, "detail");
  onKeys(searchField, {
    Enter: () => byId("functions").focus(),
    Escape: () => {
      update({ search: "" }, "detail");
      searchField.blur();
    },
  });
  onKeys(document.body, {
    "/": () => searchField.select(),
    "?": () => (help.open ? help.close() : help.showModal()),
    i: () => update({ inverted: state.inverted ? "" : "1", zoom: "" }),
    t: switchTheme,
    1: () => byId("timeline").focus(),
    2: () => byId("flame").focus(),
    3: () => byId("functions").focus(),
    Escape: () => (help.open ? help.close() : stepBack()),
  });
}

/** @param {View} view */
function drawSelection({ profile, range, now, only, waitChoice }) {
  const precision = range ? Math.max(1, ((range[1] - range[0]) * profile.bin_ms) / 100) : 0;
  const ends = range?.map((bin) => moment(profile, bin * profile.bin_ms, precision));
  const size = amountAndSamples(profile, now.sum, now.samples, now.waited);
  byId("selection").replaceChildren(
    ...(ends ? [make("b", "", ends.join(" to ")), ": "] : []),
    size,
    make(
      "span",
      "faint",
      ends ? "" : ` · drag to select a range, in steps of ${duration(profile.bin_ms)}`,
    ),
  );
  byId("magnify").hidden = !range || state.window === state.range;
  byId("select-all").hidden = !range && !state.window && only < 0 && waitChoice.only < 0;
}

/** @param {View} view */
function drawMatches({ profile, search, now, before }) {
  if (searchField.value !== state.search) searchField.value = state.search;
  if (!search) return byId("matched").replaceChildren();
  const sides = before ? [before, now] : [now];
  const shares = sides.map((side) => figure(profile, side.shareOf(search.stacks)));
  const found = search.matches.filter((match, fn) => match && sides.some((side) => side.total[fn]));
  const note = ` in ${counted(found.length, "function")}${search.literal ? ", as plain text" : ""}`;
  byId("matched").replaceChildren(
    make("b", "", shares.join(" → ")),
    " matched",
    make("span", "faint", note),
  );
}

/** @param {View} view */
export function drawControls(view) {
  drawSwitch("group-by", view.grouping.by);
  drawSwitch("direction", state.inverted && "1");
  drawSwitch("widths", state.widths);
  drawSelection(view);
  drawMatches(view);
  byId("unzoom").hidden = !state.zoom;
  const legend = view.palette.legend();
  byId("legend").replaceChildren(...legend.map(([name, hue]) => make("li", "", swatch(hue), name)));
}
