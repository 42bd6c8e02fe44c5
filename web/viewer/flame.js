// The flame graph. The canvas is only as tall as its window, and draws the rows scrolled into it.
import { byId, element, fill, prepareCanvas, shortenToFit, showTooltip, themeColour } from "./dom.js";
import { formatBeforeAfter, formatGrowth, formatShare, plural, splitName } from "./format.js";
import { changeColour, familyColour, familyOf, legendOf, matchColour } from "./palette.js";

/** @typedef {import("./tree.js").TreeNode} FlameNode */
/** @typedef {{node: FlameNode, x: number, width: number}} Box */

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;
const NARROWEST_TEXT = 26;
const TEXT_INSET = 5;
/** The window ends a little below the last row that is this full, so slivers do not stretch it. */
const NOTABLE_SHARE = 0.12;
const FEWEST_ROWS = 10.5;

export class FlameGraph {
  /** @param {import("./types.js").Update} update */
  constructor(update) {
    this.update = update;
    this.canvas = byId("flame");
    this.scroller = byId("flame-scroll");
    this.rows = /** @type {Box[][]} */ ([]);
    this.view = /** @type {import("./main.js").View | null} */ (null);
    this.focus = /** @type {FlameNode | null} */ (null);

    this.scroller.onscroll = () => this.draw();
    this.canvas.onmouseleave = (event) => showTooltip(event, []);
    this.canvas.onmousemove = (event) => {
      const node = this.nodeAt(event);
      this.canvas.style.cursor = node ? "pointer" : "";
      showTooltip(event, node ? this.describe(node) : []);
    };
    this.canvas.onclick = (event) => this.zoomTo(this.nodeAt(event));
    this.canvas.onkeydown = (event) => {
      if (!event.key.startsWith("Arrow") || event.altKey) return;
      event.preventDefault();
      this.zoomTo(this.neighbour(event.key));
    };
    byId("zoom").onclick = () => update({ zoom: [] });
  }

  /** @param {import("./main.js").View} view */
  render(view) {
    const previous = this.focus;
    this.view = view;
    this.focus = view.tree.find(view.state.zoom);
    this.layOut(view.tree, this.focus);
    byId("flame-extent").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    const least = NOTABLE_SHARE * this.canvas.clientWidth;
    const notable = this.rows.findLastIndex((row) => row.reduce((sum, box) => sum + box.width, 0) >= least);
    this.scroller.style.setProperty("--useful-height", `${Math.max(FEWEST_ROWS, notable + 2.5) * ROW_HEIGHT}px`);
    if (this.focus !== previous) this.reveal(this.focus.depth);
    this.renderBar(view, this.focus);
    this.draw();
  }

  /** @param {import("./main.js").View} view @param {FlameNode} focus */
  renderBar({ profile, slice, state, matches, baseline }, focus) {
    /** @param {number} weight @param {number} before */
    const amount = (weight, before) =>
      baseline
        ? formatBeforeAfter(weight, before, profile.format)
        : `${formatShare(weight, slice.weight)} · ${profile.format(weight)}`;
    byId("flame-title").textContent = profile.words.graph;
    byId("invert").ariaPressed = String(state.inverted);
    byId("all-frames").ariaPressed = String(state.allFrames);
    byId("all-frames").hidden = profile.compact() === profile;
    byId("zoom").hidden = !focus.parent;
    fill(byId("zoom"), element("span", "name", `${this.shortName(focus)} · ${amount(focus.weight, focus.before)}`));
    const matched = matches ? slice.weightMatching(matches) : 0;
    const matchedBefore = matches && baseline ? baseline.weightMatching(matches) : 0;
    byId("matched").textContent = !matches ? "" : matched ? `Matches: ${amount(matched, matchedBefore)}` : "No match";
    const keys = legendOf(slice).map(({ name, colour }) => {
      const swatch = element("i", "");
      swatch.style.background = colour;
      return element("span", "", swatch, name);
    });
    fill(byId("legend"), ...keys);
  }

  /** @param {import("./tree.js").CallTree} tree @param {FlameNode} focus */
  layOut(tree, focus) {
    const width = this.canvas.clientWidth;
    this.rows = [];
    for (let node = /** @type {FlameNode | null} */ (focus); node; node = node.parent)
      this.rows[node.depth] = [{ node, x: 0, width }];
    for (let row = this.rows[focus.depth]; ; this.rows.push(row)) {
      row = row.flatMap(({ node, x }) => {
        const boxes = [];
        for (const child of tree.children(node)) {
          const box = { node: child, x, width: (width * child.weight) / focus.weight };
          if (box.width < NARROWEST_BOX) break;
          boxes.push(box);
          x += box.width;
        }
        return boxes;
      });
      if (row.length === 0) return;
    }
  }

  /** Scrolls a row into the window, if it is not there. @param {number} depth */
  reveal(depth) {
    const offset = depth * ROW_HEIGHT - this.scroller.scrollTop;
    if (offset < 0 || offset > this.scroller.clientHeight - 2 * ROW_HEIGHT)
      this.scroller.scrollTop = (depth - 2) * ROW_HEIGHT;
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const context = prepareCanvas(this.canvas, Math.min(clientHeight, this.rows.length * ROW_HEIGHT));
    const ink = themeColour("text");
    const below = Math.floor(this.rows.length - (scrollTop + clientHeight) / ROW_HEIGHT);
    byId("flame-more").textContent = below > 0 ? `Scroll for ${plural(below, "more row")}` : "";
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    for (const row of this.rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1))
      for (const box of row) this.drawBox(context, box, box.node.depth * ROW_HEIGHT - scrollTop, ink);
  }

  /** @param {CanvasRenderingContext2D} context @param {Box} box @param {number} y @param {string} ink */
  drawBox(context, { node, x, width }, y, ink) {
    if (!this.view || !this.focus) return;
    const { matches, state } = this.view;
    const faded = matches ? !matches[node.fn] : node.depth < this.focus.depth;
    context.globalAlpha = faded ? 0.45 : 1;
    context.fillStyle = matches?.[node.fn] ? matchColour() : this.colourOf(node);
    context.beginPath();
    context.roundRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1, width > 8 ? 3 : 0);
    context.fill();
    if (node.parent && node.fn === state.selected && width > 3) {
      context.strokeStyle = ink;
      context.beginPath();
      context.roundRect(x + 0.5, y + 0.5, width - 2, ROW_HEIGHT - 2, 3);
      context.stroke();
    }
    if (width < NARROWEST_TEXT) return;
    const room = width - 2 * TEXT_INSET;
    const full = this.nameOf(node);
    const fits = context.measureText(full).width <= room;
    context.globalAlpha = faded ? 0.7 : 1;
    context.fillStyle = ink;
    const text = fits ? full : shortenToFit(context, this.shortName(node), room);
    context.fillText(text, x + TEXT_INSET, y + ROW_HEIGHT / 2);
  }

  /** @param {FlameNode} node */
  colourOf(node) {
    if (!this.view || this.view.baseline) return changeColour(node.before, node.weight - node.before);
    return familyColour(familyOf(this.view.profile, node.fn), this.nameOf(node));
  }

  /** @param {FlameNode} node */
  nameOf(node) {
    return this.view?.profile.names[node.fn] ?? "All";
  }

  /** @param {FlameNode} node */
  shortName(node) {
    return splitName(this.nameOf(node), this.view?.profile.nameParts(node.fn) ?? 1)[1];
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node;
  }

  /** @param {FlameNode} node */
  describe(node) {
    if (!this.view) return [];
    const { profile, slice, tree, baseline } = this.view;
    const { format, words } = profile;
    const heading = [this.nameOf(node), profile.data.functions.module[node.fn]];
    if (baseline) {
      const after = node.weight - node.before;
      return [...heading, `${format(node.before)} → ${format(after)} (${formatGrowth(node.before, after)})`];
    }
    /** @param {string} name @param {number} weight */
    const line = (name, weight) => `${name} ${formatShare(weight, slice.weight)} · ${format(weight)}`;
    if (tree.inverted) return [...heading, line(words.self, node.weight)];
    const self = tree.children(node).reduce((rest, child) => rest - child.weight, node.weight);
    return [...heading, line(words.total, node.weight), self > 0 ? line(words.self, self) : ""];
  }

  /** @param {string} key */
  neighbour(key) {
    if (!this.view || !this.focus) return null;
    const { tree } = this.view;
    if (key === "ArrowUp") return this.focus.parent;
    if (key === "ArrowDown") return tree.children(this.focus)[0];
    const siblings = this.focus.parent ? tree.children(this.focus.parent) : [];
    return siblings[siblings.indexOf(this.focus) + (key === "ArrowLeft" ? -1 : 1)];
  }

  /** @param {FlameNode | null | undefined} node */
  zoomTo(node) {
    if (node) this.update({ zoom: node.path(), selected: node.fn });
  }
}
