// SPDX-License-Identifier: GPL-2.0-or-later
// The search field, what it matched, and the way from one match to the next.
import { pathText } from "./boxes.js";
import { byId, make, onKeys } from "./dom.js";
import { counted, figure } from "./format.js";
import { MOST_PLACES } from "./search.js";
import { endGesture, state, update } from "./state.js";
/** @import { View } from "./view.js" */

const searchField = /** @type {HTMLInputElement} */ (byId("search"));

/**
 * Which match the graph is zoomed to, or -1.
 * @param {View} view
 */
function findPlace(view) {
  const zoomed = view.boxes.follow(state.zoom);
  return view.search?.matches[zoomed.fn] ? view.places.indexOf(zoomed) : -1;
}

/**
 * @param {View} view
 * @param {1 | -1} direction
 */
function goToMatch(view, direction) {
  const { places } = view;
  const place = findPlace(view);
  const box = places.at(place < 0 ? Math.min(0, direction) : (place + direction) % places.length);
  if (box) update({ zoom: pathText(box), function: String(box.fn) });
}

/** @param {View} view */
export function setUpSearch(view) {
  // The table and the pane beside it go on to the first match.
  searchField.oninput = () => update({ search: searchField.value, function: "" }, "typing");
  searchField.onblur = endGesture;
  byId("next-match").onclick = () => goToMatch(view, 1);
  byId("previous-match").onclick = () => goToMatch(view, -1);
  onKeys(searchField, {
    Enter: (event) => {
      goToMatch(view, event.shiftKey ? -1 : 1);
      byId("flame").focus();
    },
    Escape: () => {
      update({ search: "" });
      byId("flame").focus();
    },
  });
  onKeys(document.body, {
    "/": () => searchField.select(),
    n: () => goToMatch(view, 1),
    N: () => goToMatch(view, -1),
  });
}

/** @param {View} view */
export function drawSearch(view) {
  const { search, sides, finder } = view;
  const { how } = finder.found;
  const output = byId("matched");
  const found = search?.matches.filter((match, fn) => match && sides.some((s) => s.total[fn]));
  if (searchField.value !== state.search) searchField.value = state.search;
  output.setAttribute("aria-busy", String(how === "pending"));
  byId("matches").hidden = !found?.length;
  if (!search || !found) {
    const texts = { pending: "Searching…", "too slow": "This pattern takes too long." };
    return output.replaceChildren(how === "pending" || how === "too slow" ? texts[how] : "");
  }
  const place = findPlace(view);
  const count = place < 0 ? 0 : view.places.length;
  const notes = [
    ` in ${counted(found.length, "function")}`,
    how === "pattern" ? ", as a pattern" : "",
    place < 0 ? "" : `; box ${place + 1} of ${count}${count === MOST_PLACES ? " or more" : ""}`,
  ];
  output.replaceChildren(
    make("b", "", sides.map((side) => figure(side, side.shareOf(search.stacks))).join(" → ")),
    " matched",
    make("span", "faint", ...notes),
  );
}
