// SPDX-License-Identifier: GPL-2.0-or-later
// Loads the profile, and draws every part of the page after each change of state.
import { drawCautions } from "./cautions.js";
import { drawControls, setUpControls } from "./controls.js";
import { drawDetails, setUpDetails } from "./details.js";
import { byId } from "./dom.js";
import { Flame } from "./flame.js";
import { loadProfile } from "./profile.js";
import { drawSearch, setUpSearch } from "./search-bar.js";
import { watchState } from "./state.js";
import { FunctionTable } from "./table.js";
import { drawTimeBar, setUpTimeBar } from "./time-bar.js";
import { Timeline } from "./timeline.js";
import { TrackList } from "./tracks.js";
import { darkScheme, View } from "./view.js";
import { WaitBar } from "./wait-bar.js";

async function start() {
  // The mark follows the profile, so a file that lacks it was cut short.
  if (!byId("end")) throw new Error("its end is missing");
  const profile = await loadProfile(byId("profile").textContent ?? "");
  const view = new View(profile, drawPage);
  const table = new FunctionTable(view);
  const flame = new Flame(view);
  const tracks = profile.timed ? new TrackList(view) : null;
  const timeline = tracks && new Timeline(view, tracks);
  const waitBar = profile.waits && new WaitBar(view, profile.waits);

  function drawPage() {
    view.update();
    drawControls(view);
    drawSearch(view);
    drawCautions(view);
    if (timeline) drawTimeBar(view);
    waitBar?.draw();
    // The canvases ask for their sizes, which is cheap only while the lists are unchanged.
    tracks?.weigh();
    for (const part of [timeline, flame, table, tracks]) part?.draw();
    drawDetails(view, table.current);
  }

  setUpControls(view);
  setUpSearch(view);
  setUpDetails();
  if (timeline) setUpTimeBar(view);
  darkScheme.addEventListener("change", drawPage);
  byId("failure").hidden = true;
  watchState(drawPage);
  document.body.className = "ready";
}

start().catch((error) => {
  document.body.className = "failed";
  byId("failure").hidden = false;
  byId("failure").textContent =
    `The profile cannot be shown: ${error.message}. If the file was cut short or damaged, copy ` +
    "or write it again. The page needs Firefox 113, Chrome 99, Safari 16.4 or later.";
});
