// SPDX-License-Identifier: GPL-2.0-or-later
// Helpers for the document. Names enter it only as text nodes, never as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} colour */
export function swatch(colour) {
  const element = make("span", "swatch");
  element.style.background = colour;
  return element;
}

/**
 * Puts a bar behind the element's text.
 * @param {HTMLElement} element
 * @param {number} share
 */
export function withMeter(element, share) {
  element.classList.add("meter");
  element.style.setProperty("--share", `${100 * share}%`);
  return element;
}

/**
 * Sizes and clears a canvas, and returns a context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
  }
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.textBaseline = "middle";
  return context;
}

/**
 * @param {MouseEvent} event
 * @param {(Node | string)[]} lines
 */
export function showTip(event, lines) {
  const tip = byId("tip");
  tip.replaceChildren(...lines.map((line) => make("div", "", line)));
  tip.hidden = false;
  const x = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8);
  const fitsBelow = event.clientY + 18 + tip.offsetHeight < innerHeight;
  const y = fitsBelow ? event.clientY + 18 : event.clientY - tip.offsetHeight - 8;
  tip.style.transform = `translate(${Math.max(0, x)}px, ${Math.max(0, y)}px)`;
}

export function hideTip() {
  byId("tip").hidden = true;
}

/**
 * Runs the action named after a pressed key. Shortcuts of the browser are left alone.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const { target } = event;
    const typing = target instanceof HTMLInputElement && target.type === "search";
    if ((typing && target !== element) || event.ctrlKey || event.metaKey || event.altKey) return;
    const pressesButton = target instanceof HTMLButtonElement && ["Enter", " "].includes(event.key);
    if (!Object.hasOwn(actions, event.key) || pressesButton) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key](event);
  });
}

/**
 * @param {string} id
 * @param {(value: string) => void} choose
 */
export function onSwitch(id, choose) {
  for (const button of byId(id).querySelectorAll("button")) {
    button.onclick = () => choose(button.value);
  }
}

/**
 * @param {string} id
 * @param {string} value
 * @param {string[]} [offered] the values that apply, if not all do; one alone is no choice
 */
export function drawSwitch(id, value, offered) {
  if (offered) byId(id).hidden = offered.length < 2;
  for (const button of byId(id).querySelectorAll("button")) {
    if (offered) button.hidden = !offered.includes(button.value);
    button.setAttribute("aria-pressed", String(button.value === value));
  }
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
