// SPDX-License-Identifier: GPL-2.0-or-later
// Says above the flame graph why the figures of this selection may mislead.
import { byId, make } from "./dom.js";
import { counted, duration, measureName } from "./format.js";
import { lostIn, overlap, recordedIn } from "./missing.js";
import { state, update } from "./state.js";
/** @import { View } from "./view.js" */
/** @import { Weights } from "./weights.js" */

// These two are those of report/scarcity.c and report/diff.c.
const FEW_SAMPLES = 100;
const NOTABLE_RATIO = 1.1;

/** Hosts never start and stop at quite the same moment. */
const LEAST_RECORDED_PART = 0.98;

/**
 * @param {View} view
 * @param {Weights} side
 * @param {[number, number] | null} range
 */
function findDoubts({ profile, lostStretches, gaps }, { samples }, range) {
  const doubts = [];
  if (samples > 0 && samples < FEW_SAMPLES) {
    const points = (100 / Math.sqrt(samples)).toFixed(0);
    const text = `only ${counted(samples, "sample")}, shares can be off by ${points} points`;
    if (!profile.notices.some((notice) => notice.includes(text))) doubts.push(`with ${text}`);
  }
  if (!range) return doubts;
  const lost = lostIn(profile, range);
  if (lost > 0)
    doubts.push(`${counted(lost, "sample")} of this time ${lost > 1 ? "were" : "was"} lost`);
  else if (lostStretches.some((stretch) => overlap(stretch, range) > 0)) {
    doubts.push("samples of this time were lost");
  }
  const recorded = recordedIn(profile, range, gaps);
  const gapMs = (overlap(profile.extent, range) - recorded) * profile.bin_ms;
  const how = profile.damaged ? "is damaged or was not recorded" : "was not recorded";
  if (gapMs >= 1) doubts.push(`${duration(gapMs)} of this time ${how}`);
  const late = profile.hosts.filter(
    (host) => recordedIn(profile, range, host.gaps) < recorded * LEAST_RECORDED_PART,
  );
  if (late.length > 0 && gaps === profile.gaps) {
    const who = late.length > 1 ? `${late.length} hosts were` : `the host ${late[0].name} was`;
    doubts.push(`${who} not recorded for all of this time`);
  }
  return doubts;
}

/**
 * Shares hide a change of the whole.
 * @param {View} view
 */
function findHiddenChange({ profile, now, before, measures }) {
  const ratio = before?.sum && now.measure === "share" ? now.sum / before.sum : 1;
  if (Math.max(ratio, 1 / ratio) < NOTABLE_RATIO || !measures.includes("amount")) return [];
  const button = make("button", "", `Compare ${measureName(profile, "amount")}`);
  button.onclick = () => {
    update({ measure: "amount" });
    byId("flame").focus();
  };
  const times = Number(ratio.toPrecision(3));
  const text = `The total is ${times} times what it was, and points compare shares of it. `;
  return [make("span", "", text, button)];
}

/** @param {View} view */
function listCautions(view) {
  const { profile, now, before, range, baseline, only } = view;
  const texts = before
    ? [
        ...findDoubts(view, before, baseline).map((text) => `before, ${text}`),
        ...findDoubts(view, now, range).map((text) => `after, ${text}`),
      ]
    : findDoubts(view, now, range);
  if (state.only && only < 0) texts.push("the chosen name is not in this page, so all are shown");
  if (profile.thinning > 1 && (range || only >= 0)) {
    const each = counted(profile.thinning, "sample");
    texts.push(`a rare stack stands for about ${each}, so small shares are estimates`);
  }
  if (profile.diff?.verdicts && (!view.verdicts || state.inverted)) {
    texts.push("this view sets only sampling noise apart, and not how the runs differ");
  }
  const sentences = texts.map((text) => `${text[0].toUpperCase()}${text.slice(1)}. `);
  return [...findHiddenChange(view), ...sentences];
}

/** @param {View} view */
export function drawCautions(view) {
  view.remember("cautions", [view.selection, state.inverted], () => {
    const cautions = listCautions(view);
    const text = cautions.map((part) => (part instanceof Node ? part.textContent : part)).join("");
    if (text === byId("cautions").textContent) return;
    byId("cautions").hidden = cautions.length === 0;
    byId("cautions").replaceChildren(...cautions);
  });
}
