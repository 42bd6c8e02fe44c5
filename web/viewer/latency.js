// A dot for each request: its start across, and its duration upwards on a logarithmic scale.
import { element, prepareCanvas, showTooltip, themeColour } from "./dom.js";
import { formatTime } from "./format.js";

const LATENCY_HEIGHT = 170;
const LATENCY_MARGIN = { left: 62, right: 14, top: 8, bottom: 20 };
const RING_RADIUS = 4;
const RING_REACH = 8;
const SHORTEST_DRAWN_NS = 1000;

export class LatencyChart {
  /**
   * @param {import("./types.js").PageData} page @param {import("./requests.js").RequestsData} data
   * @param {(request: import("./requests.js").SlowRequest) => void} onPick
   */
  constructor(page, data, onPick) {
    this.page = page;
    this.data = data;
    this.canvas = Object.assign(element("canvas", ""), { role: "img", ariaLabel: "Latency over time. The table above holds its percentiles." });
    const powers = [...data.points.duration_ns, ...data.slowest.map(({ duration_ns }) => duration_ns)].map((ns) => Math.log10(Math.max(ns, SHORTEST_DRAWN_NS)));
    this.lowestPower = Math.floor(Math.min(...powers));
    this.highestPower = Math.floor(Math.max(...powers)) + 1;
    this.ringed = data.slowest;
    this.canvas.onclick = (event) => {
      const request = this.requestAt(event);
      showTooltip(event, []);
      if (request) onPick(request);
    };
    this.canvas.onmousemove = (event) => {
      const request = this.requestAt(event);
      this.canvas.style.cursor = request ? "pointer" : "";
      showTooltip(event, request ? [request.route, formatTime(request.duration_ns), request.id] : []);
    };
    this.canvas.onmouseleave = (event) => showTooltip(event, []);
  }

  /** @param {number} startNs @param {number} durationNs @returns {[number, number]} */
  position(startNs, durationNs) {
    const { left, right, top, bottom } = LATENCY_MARGIN;
    const across = (startNs - this.page.start_ns) / this.page.duration_ns;
    const down = (this.highestPower - Math.log10(Math.max(durationNs, SHORTEST_DRAWN_NS))) / (this.highestPower - this.lowestPower);
    return [left + across * (this.canvas.clientWidth - left - right), top + down * (LATENCY_HEIGHT - top - bottom)];
  }

  /** @param {MouseEvent} event */
  requestAt({ offsetX, offsetY }) {
    /** @param {import("./requests.js").SlowRequest} request */
    const distance = ({ start_ns, duration_ns }) => {
      const [x, y] = this.position(start_ns, duration_ns);
      return Math.hypot(x - offsetX, y - offsetY);
    };
    return this.ringed.filter((request) => distance(request) <= RING_REACH).sort((a, b) => distance(a) - distance(b))[0];
  }

  /** @param {CanvasRenderingContext2D} context */
  drawScale(context) {
    const { start_ns, duration_ns } = this.page;
    const [right] = this.position(start_ns + duration_ns, 0);
    context.textAlign = "right";
    for (let power = this.lowestPower; power <= this.highestPower; power++) {
      const [left, y] = this.position(start_ns, 10 ** power);
      context.fillStyle = themeColour("line");
      context.fillRect(left, Math.round(y), right - left, 1);
      context.fillStyle = themeColour("quiet");
      context.fillText(formatTime(10 ** power), left - RING_REACH, y);
    }
    const baseline = LATENCY_HEIGHT - LATENCY_MARGIN.bottom / 2;
    context.fillText(formatTime(start_ns + duration_ns), right, baseline);
    context.textAlign = "left";
    context.fillText(formatTime(start_ns), LATENCY_MARGIN.left, baseline);
  }

  /** @param {string | undefined} route @param {import("./requests.js").SlowRequest | undefined} chosen */
  draw(route, chosen) {
    const context = prepareCanvas(this.canvas, LATENCY_HEIGHT);
    this.drawScale(context);
    const { points, group_routes, slowest } = this.data;
    const [plain, faint, accent] = ["series", "line", "accent"].map(themeColour);
    points.start_ns.forEach((startNs, i) => {
      const [x, y] = this.position(startNs, points.duration_ns[i]);
      context.fillStyle = !route || group_routes[points.group[i]] === route ? plain : faint;
      context.fillRect(x - 1, y - 1, 2, 2);
    });
    this.ringed = slowest.filter((request) => !route || request.route === route);
    context.strokeStyle = context.fillStyle = accent;
    for (const request of this.ringed) {
      context.beginPath();
      context.arc(...this.position(request.start_ns, request.duration_ns), RING_RADIUS, 0, 2 * Math.PI);
      context.stroke();
      if (request === chosen) context.fill();
    }
  }
}
