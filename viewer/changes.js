// SPDX-License-Identifier: GPL-2.0-or-later
// The findings of `tacho changes`: marks on the timeline, and a button for each that compares.
import { rangeText, zonedMoment } from "./clock.js";
import { byId, make } from "./dom.js";
import { state, update } from "./state.js";
import { hasSeveralHosts } from "./tracks.js";
/** @import { Chart } from "./chart.js" */
/** @import { Finding, Profile } from "./profile.js" */

/**
 * The state that shows a finding. A side may lie outside the page, and is then left out.
 * @param {Profile} profile
 * @param {Finding} finding
 */
function stateShowing(profile, { name, host, sides }) {
  const [baseline, range] = sides.map(([from, to]) => {
    const ends = [Math.max(0, Math.ceil(from)), Math.min(profile.bins, Math.floor(to))];
    return ends[0] < ends[1] ? rangeText(profile, ends) : "";
  });
  const only = name + (host && hasSeveralHosts(profile) ? `@${host}` : "");
  return { by: "service", only, baseline: range && baseline, range: range || baseline };
}

/**
 * @param {Profile} profile
 * @param {Finding} finding
 */
export function describeFinding(profile, { bin, name, host, rates, unit, why }) {
  const when = zonedMoment(profile, bin * profile.bin_ms, profile.bin_ms < 1e3 ? 1e3 : 60e3);
  const decimals = Math.abs(rates[1] - rates[0]) < 0.5 ? 2 : 1;
  const change = rates.map((rate) => rate.toFixed(decimals)).join(" → ");
  const where = host && hasSeveralHosts(profile) ? ` on ${host}` : "";
  return [`${when}, ${name}${where}: ${change} ${unit}`, why];
}

/** @param {Profile} profile */
export function setUpChanges(profile) {
  const buttons = (profile.findings ?? []).map((finding, i) => {
    const [head, why] = describeFinding(profile, finding);
    const number = make("span", "badge", String(i + 1));
    const button = make("button", "", number, make("b", "", head), make("span", "", why));
    button.title = `${why}. Compare the times before and after.`;
    button.onclick = () =>
      update({ ...stateShowing(profile, finding), window: "", zoom: "", function: "" });
    return button;
  });
  byId("changes").hidden = buttons.length === 0;
  byId("changes").replaceChildren(...buttons);
}

/** @param {Profile} profile */
export function drawChanges(profile) {
  profile.findings?.forEach((finding, i) => {
    const wanted = Object.entries(stateShowing(profile, finding));
    const isShown = wanted.every(([key, value]) => Object(state)[key] === value);
    byId("changes").children[i].setAttribute("aria-pressed", String(isShown));
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Chart} chart
 */
export function markChanges(context, chart) {
  const { profile, palette } = chart.view;
  profile.findings?.forEach(({ bin }, i) => {
    const [x, text] = [Math.round(chart.xOf(bin)), String(i + 1)];
    const width = context.measureText(text).width + 8;
    context.fillStyle = palette.text;
    for (let y = 14; y < chart.floor; y += 6) context.fillRect(x, y, 1, 3);
    context.beginPath();
    context.roundRect(x - width / 2, 0, width, 14, 7);
    context.fill();
    context.fillStyle = palette.panel;
    context.fillText(text, x - width / 2 + 4, 7.5);
  });
}
