// SPDX-License-Identifier: GPL-2.0-or-later
// Loads the profile, and draws every part of the page after each change of state.
import { drawControls, setUpControls } from "./controls.js";
import { byId } from "./dom.js";
import { Flame } from "./flame.js";
import { drawNeighbours } from "./neighbours.js";
import { loadProfile } from "./profile.js";
import { watchState } from "./state.js";
import { FunctionTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { TrackList } from "./tracks.js";
import { View } from "./view.js";
import { WaitBar } from "./wait-bar.js";

async function start() {
  const view = new View(await loadProfile(byId("profile").textContent ?? ""));
  const table = new FunctionTable(view);
  const flame = new Flame(view);
  // The canvases ask for their sizes, which is cheap only while the lists are unchanged.
  const parts = view.profile.timed
    ? [new Timeline(view), flame, table, new TrackList(view)]
    : [flame, table];
  const waitBar = view.profile.waits && new WaitBar(view, view.profile.waits);

  function drawPage() {
    view.weigh();
    drawControls(view);
    waitBar?.draw();
    for (const part of parts) part.draw();
    const inputs = [view.selection, table.current, view.palette.dark];
    view.remember("neighbours", inputs, () => drawNeighbours(view, table.current));
  }

  setUpControls(view);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPage);
  watchState(drawPage);
  document.body.className = "ready";
}

start().catch((error) => {
  byId("failure").hidden = false;
  byId("failure").textContent =
    `The profile cannot be shown (${error}). The file may be cut short: export it again. ` +
    "The page needs Firefox 113, Chrome 99, Safari 16.4 or later.";
});
