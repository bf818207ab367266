// SPDX-License-Identifier: GPL-2.0-or-later
// The bar of a profile with waits: the choice of time, the legend of states, and the idle switch.
import { byId, drawSwitch, make, onKeys, onSwitch } from "./dom.js";
import { amount, difference, figure, percent } from "./format.js";
import { update } from "./state.js";
import { countActivities, isIdle, shownTime } from "./waits.js";
/** @import { Waits } from "./profile.js" */
/** @import { View } from "./view.js" */
/** @import { Weights } from "./weights.js" */

/** The value of `time` that the key leads to. */
const NEXT_TIME = { wall: "cpu", cpu: "wait", wait: "" };

export class WaitBar {
  /**
   * @param {View} view
   * @param {Waits} waits
   */
  constructor(view, waits) {
    const { cells } = view.profile;
    this.view = view;
    this.waits = waits;
    this.idleBox = /** @type {HTMLInputElement} */ (byId("show-idle"));
    /** By activity, over the whole profile, so that the legend keeps its entries during a drag. */
    this.totals = new Float64Array(countActivities(view.profile));
    cells.activity.forEach((activity, cell) => (this.totals[activity] += cells.weight[cell]));

    this.buttons = waits.states.map(({ key }, number) => {
      const button = make("button", "");
      button.setAttribute("value", key);
      button.onclick = () => update({ state: view.waitChoice.only === number ? "" : key });
      return button;
    });
    byId("states").append(...this.buttons);
    this.idleBox.onchange = () => {
      const isDefault = this.idleBox.checked !== waits.hides_idle;
      update({ idle: isDefault ? "" : this.idleBox.checked ? "shown" : "hidden" });
    };
    byId("inverted").title = "The running functions and the waits above their callers (i)";
    byId("time").hidden = !waits.has_running;
    if (!waits.has_running) return;
    onSwitch("time", (time) => update({ time: time === "wall" ? "" : time, state: "" }));
    onKeys(document.body, {
      w: () => update({ time: NEXT_TIME[shownTime(view.profile)], state: "" }),
    });
  }

  /**
   * By state, its share of the selected range and track; in a diff, its value in the measure.
   * @param {Weights} side
   */
  valuesOf(side) {
    const sums = this.view.waitChoice.sumStates(side.ofActivity);
    const isShare = side.measure === "share";
    const whole = isShare ? sums.reduce((a, b) => a + b, 0) : side.whole;
    return sums.map((sum) => (whole > 0 ? sum / whole : 0));
  }

  drawLegend() {
    const { palette, waitChoice, now, before } = this.view;
    const present = waitChoice.sumStates(this.totals);
    const [is, was] = [this.valuesOf(now), before && this.valuesOf(before)];
    byId("states").hidden = !waitChoice.byState;
    this.buttons.forEach((button, number) => {
      const { key, text } = this.waits.states[number];
      button.hidden = present[number] === 0 && number !== waitChoice.only;
      if (button.hidden) return;
      const value = was ? difference(now, is[number] - was[number]) : percent(is[number]);
      const sides = was ? `: ${figure(now, was[number])} → ${figure(now, is[number])}` : "";
      button.title = text + sides;
      // Beside the choice of CPU time, the bare key would read as its opposite.
      const name = key === "cpu" ? "no cpu" : key;
      button.replaceChildren(palette.states.swatch(number), name, make("span", "faint", value));
      button.setAttribute("aria-pressed", String(number === waitChoice.only));
    });
  }

  drawIdle() {
    const { profile, waitChoice, sides } = this.view;
    const { byState, showsIdle } = waitChoice;
    const sizes = sides.map((side) => amount(profile, waitChoice.sumIdle(side.ofActivity)));
    const hasIdle = this.totals.some((weight, activity) => isIdle(activity) && weight > 0);
    byId("idle").hidden = !byState || !hasIdle;
    byId("idle-size").textContent = `${sizes.join(" → ")} ${showsIdle ? "included" : "set aside"}`;
    this.idleBox.checked = showsIdle;
  }

  draw() {
    const { profile, selection, palette } = this.view;
    drawSwitch("time", shownTime(profile));
    this.view.remember("wait bar", [selection, palette.dark], () => {
      this.drawLegend();
      this.drawIdle();
    });
  }
}
