// Draws stacked layers, gauges, markers and axes as SVG.
import { SIZE_UNITS, TIME_UNITS, chooseUnit, data, formatBytes, getElement } from "./data.js";

/**
 * @typedef {object} Layer
 * @property {string} name
 * @property {import("./data.js").Band} [band] Absent if the layer merges several.
 * @property {string} colour
 * @property {number[]} sizes By sample.
 */

/**
 * @typedef {object} Scale Maps a range of times, and sizes from 0, to pixels.
 * @property {number} top
 * @property {number} bottom
 * @property {(time: number) => number} getX
 * @property {(bytes: number) => number} getY
 * @property {(x: number) => number} getTime Limited to the range.
 */

const MARGINS = { left: 76, right: 24, top: 24, bottom: 28 };
const CHARACTER_WIDTH = 7.23;
const HEADROOM = 1.08;
const MAX_MARKER_LINES = 40;

export const plot = getElement("plot");

/**
 * Appends an SVG element to `parent`.
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function addShape(parent, tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
  shape.textContent = text;
  return parent.appendChild(shape);
}

/**
 * Round values from `start` to `end`, with their labels.
 * @param {import("./data.js").Units} units
 * @param {number} start
 * @param {number} end
 * @param {number} maxCount
 * @returns {[number, string][]}
 */
function makeTicks(units, start, end, maxCount) {
  const [name, size] = chooseUnit(units, end);
  const minStep = (end - start) / size / Math.max(maxCount, 2);
  const power = 10 ** Math.floor(Math.log10(minStep));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= minStep) ?? 10);
  const first = Math.ceil(start / size / step);
  return Array.from({ length: Math.floor(end / size / step) - first + 1 }, (_, index) => {
    const value = Number(((first + index) * step).toPrecision(12));
    return [value * size, value ? `${value} ${name}` : "0"];
  });
}

/**
 * The indexes of the elements of `times` that affect the range: those in it, and one on each side.
 * @param {number[]} times
 * @param {number} start
 * @param {number} end
 */
function selectIndexes(times, start, end) {
  return [...times.keys()].filter(
    (i) => (times[i + 1] ?? times[i]) >= start && (times[i - 1] ?? times[i]) <= end,
  );
}

/**
 * @param {Scale} scale
 * @param {number[]} indexes
 * @param {number[]} times
 * @param {number[]} sizes
 */
function formatPoints(scale, indexes, times, sizes) {
  return indexes.map(
    (i) => `${scale.getX(times[i]).toFixed(1)},${scale.getY(sizes[i]).toFixed(1)}`,
  );
}

/**
 * @param {Scale} scale
 * @param {number} start
 * @param {number} end
 * @param {number} maxBytes
 */
function drawAxes(scale, start, end, maxBytes) {
  const [x1, x2] = [scale.getX(start), scale.getX(end)];
  for (const [bytes, label] of makeTicks(
    SIZE_UNITS,
    0,
    maxBytes,
    (scale.bottom - scale.top) / 36,
  )) {
    const y = scale.getY(bytes);
    addShape(plot, "line", { class: bytes ? "grid" : "axis", x1, x2, y1: y, y2: y });
    addShape(plot, "text", { class: "size", x: x1 - 6, y, "text-anchor": "end" }, label);
  }
  for (const [time, label] of makeTicks(TIME_UNITS, start, end, (x2 - x1) / 90)) {
    const x = scale.getX(time);
    addShape(plot, "line", { class: "axis", x1: x, x2: x, y1: scale.bottom, y2: scale.bottom + 5 });
    addShape(
      plot,
      "text",
      { class: "time", x, y: scale.bottom + 15, "text-anchor": "middle" },
      label,
    );
  }
}

/**
 * @param {Scale} scale
 * @param {number} start
 * @param {number} end
 */
function drawMarkers(scale, start, end) {
  const markers = data.markers.filter(({ time }) => time >= start && time <= end);
  const y2 = markers.length > MAX_MARKER_LINES ? scale.top : scale.bottom;
  markers.forEach(({ time, text }, index) => {
    const x = scale.getX(time);
    addShape(plot, "line", { class: "marker", x1: x, x2: x, y1: scale.top - 16, y2 });
    const right = markers[index + 1] ? scale.getX(markers[index + 1].time) : plot.clientWidth;
    const columnCount = Math.floor((right - x - 6) / CHARACTER_WIDTH);
    const label =
      text.length <= columnCount
        ? text
        : columnCount > 3
          ? `${text.slice(0, columnCount - 1)}…`
          : "";
    if (label) addShape(plot, "text", { class: "marker-label", x: x + 4, y: scale.top - 9 }, label);
  });
}

/**
 * Marks the largest total in the range.
 * @param {Scale} scale
 * @param {number[]} totals
 * @param {number} start
 * @param {number} end
 */
function drawPeak(scale, totals, start, end) {
  const visible = totals.map((total, i) =>
    data.times[i] >= start && data.times[i] <= end ? total : 0,
  );
  const bytes = Math.max(0, ...visible);
  if (!bytes) return;
  const [cx, cy] = [scale.getX(data.times[visible.indexOf(bytes)]), scale.getY(bytes)];
  const group = addShape(plot, "g", { id: "peak" });
  const x = Math.min(Math.max(cx, scale.getX(start) + 50), scale.getX(end) - 50);
  const label = `peak ${formatBytes(bytes)}`;
  const width = (label.length + 1) * CHARACTER_WIDTH;
  addShape(group, "rect", {
    x: x - width / 2,
    y: cy - 22,
    width,
    height: 16,
    rx: 3,
    fill: "var(--background)",
  });
  addShape(group, "text", { x, y: cy - 14, "text-anchor": "middle" }, label);
  addShape(group, "circle", { cx, cy, r: 4 });
}

/**
 * Redraws the plot from `start` to `end`, with the size axis fitted to what is visible.
 * @param {Layer[]} layers From the bottom.
 * @param {import("./data.js").Gauge[]} gauges
 * @param {number} start
 * @param {number} end
 * @returns {Scale}
 */
export function drawPlot(layers, gauges, start, end) {
  const edges = [data.times.map(() => 0)];
  layers.forEach(({ sizes }, rank) => edges.push(sizes.map((size, i) => size + edges[rank][i])));
  const totals = edges[layers.length];
  const maxBytes =
    HEADROOM *
    Math.max(
      10,
      ...[{ times: data.times, sizes: totals }, ...gauges].flatMap(({ times, sizes }) =>
        selectIndexes(times, start, end).map((i) => sizes[i]),
      ),
    );

  const { left, top } = MARGINS;
  const width = Math.max(plot.clientWidth - left - MARGINS.right, 1);
  const bottom = plot.clientHeight - MARGINS.bottom;
  /** @type {Scale} */
  const scale = {
    top,
    bottom,
    getX: (time) => left + (width * (time - start)) / (end - start),
    getY: (bytes) => bottom - ((bottom - top) * bytes) / maxBytes,
    getTime: (x) => start + (end - start) * Math.min(Math.max((x - left) / width, 0), 1),
  };

  plot.replaceChildren();
  drawAxes(scale, start, end, maxBytes);
  addShape(addShape(plot, "clipPath", { id: "clip" }), "rect", {
    x: left,
    y: 0,
    width,
    height: bottom,
  });
  const clipped = addShape(plot, "g", { "clip-path": "url(#clip)" });
  const indexes = selectIndexes(data.times, start, end);
  const outlines = edges.map((edge) => formatPoints(scale, indexes, data.times, edge));
  layers.forEach(({ name, colour }, rank) => {
    const points = [...outlines[rank + 1], ...outlines[rank].toReversed()].join(" ");
    addShape(clipped, "polygon", { class: "band", "data-key": name, fill: colour, points });
  });
  for (const { dashes, times, sizes } of gauges) {
    const points = formatPoints(scale, selectIndexes(times, start, end), times, sizes).join(" ");
    addShape(clipped, "polyline", { class: "gauge", "stroke-dasharray": dashes.join(" "), points });
  }
  drawMarkers(scale, start, end);
  drawPeak(scale, totals, start, end);
  addShape(plot, "rect", { id: "selection", y: top, height: bottom - top, width: 0 });
  addShape(plot, "line", { id: "cursor", y1: top, y2: bottom, visibility: "hidden" });
  return scale;
}
