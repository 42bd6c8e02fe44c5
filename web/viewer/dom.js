// Elements and canvases. Text from a trace only ever becomes a text node, never markup.

/** @typedef {Node | string | false} Content False stands for nothing. */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {HTMLElement} parent @param {Content[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false));
  return parent;
}

/** @param {string} tag @param {string} className @param {Content[]} children */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  return fill(made, ...children);
}

/** @param {string} text @param {() => void} onClick @param {boolean} [pressed] */
export function button(text, onClick, pressed) {
  const made = element("button", "", text);
  made.onclick = onClick;
  if (pressed !== undefined) made.ariaPressed = String(pressed);
  return made;
}

/**
 * Names an element that each redraw replaces, so that its successor gets the keyboard's focus.
 * @param {HTMLElement} target @param {string} key
 */
export function withFocusKey(target, key) {
  target.dataset.focus = key;
  return target;
}

/** @param {() => void} redraw */
export function keepingFocus(redraw) {
  const before = /** @type {HTMLElement | null} */ (document.activeElement);
  const panel = /** @type {HTMLElement | null | undefined} */ (before?.closest("section[tabindex]"));
  redraw();
  if (!before || before.isConnected) return;
  const keyed = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-focus]")]);
  (keyed.find((each) => each.dataset.focus === before.dataset.focus) ?? panel)?.focus({ preventScroll: true });
}

/** @param {string} name A custom property of style.css, without its dashes. */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/**
 * Clears a canvas and sizes it for the screen's pixels, so that drawing is in CSS pixels.
 * @param {HTMLElement} target @param {number} height
 */
export function prepareCanvas(target, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (target);
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11.5px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} width */
export function shortenToFit(context, text, width) {
  const full = context.measureText(text).width;
  if (full <= width) return text;
  let length = Math.floor((text.length * width) / full);
  while (length > 1 && context.measureText(`${text.slice(0, length)}…`).width > width) length--;
  return length > 1 ? `${text.slice(0, length)}…` : "";
}

/** @param {MouseEvent} event @param {string[]} lines None hides it. */
export function showTooltip(event, lines) {
  const gap = 14;
  const tooltip = byId("tooltip");
  tooltip.hidden = lines.length === 0;
  fill(tooltip, ...lines.filter(Boolean).map((line) => element("div", "", line)));
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const below = event.clientY + gap;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + gap, innerWidth - width - gap))}px`;
  tooltip.style.top = `${below + height > innerHeight ? event.clientY - gap - height : below}px`;
}
