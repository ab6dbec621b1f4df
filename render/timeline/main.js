// The timeline's controls. The view is stored in the URL, so that Back undoes a zoom and a link
// restores the same view.
import { data, findNearest, formatBytes, formatSeconds, getElement, sumSizes } from "./data.js";
import { addShape, drawPlot, plot } from "./plot.js";

/** @typedef {import("./data.js").Band} Band */

const MAX_ROW_COUNT = 200;
const MIN_DRAG_PIXELS = 4;
const MIN_ZOOM_FRACTION = 1e-6;
const SPARKLINE = { width: 96, height: 14 };
const OTHER_COLOUR = "var(--other)";

const search = /** @type {HTMLInputElement} */ (getElement("search"));
const resetButton = /** @type {HTMLButtonElement} */ (getElement("reset"));
const gaugeSwitch = /** @type {HTMLInputElement} */ (getElement("gauges"));
const tooltip = getElement("tooltip");
const mergedBand = data.mergedCount ? data.bands.at(-1) : undefined;
const totals = sumSizes(data.bands);

/** @type {import("./plot.js").Layer[]} */
let layers = [];
/** @type {import("./plot.js").Scale} */
let scale;
/** @type {number | undefined} */
let dragStartX;

function readView() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const start = Math.max(Number(parameters.get("from")), 0);
  const end = Math.min(Number(parameters.get("to") ?? Infinity), data.endTime);
  const isZoomValid = end - start >= data.endTime * MIN_ZOOM_FRACTION;
  return {
    start: isZoomValid ? start : 0,
    end: isZoomValid ? end : data.endTime,
    showsGauges: parameters.get("lines") !== "off",
    query: parameters.get("search") ?? "",
    isolated: data.bands.find(({ key }) => key === parameters.get("band")),
    order: /** @type {"peak" | "growth"} */ (
      (parameters.get("sort") ?? data.order) === "growth" ? "growth" : "peak"
    ),
  };
}

/**
 * Sets parameters of the URL, or removes those that are undefined, and redraws.
 * @param {Record<string, string | undefined>} changes
 */
function updateView(changes, replacesEntry = false) {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) parameters.delete(name);
    else parameters.set(name, value);
  }
  history[replacesEntry ? "replaceState" : "pushState"](null, "", `#${parameters}`);
  drawPage();
}

/** @param {Band} band */
const toggleIsolation = (band) =>
  updateView({ band: readView().isolated === band ? undefined : band.key });
const resetView = () =>
  updateView({ from: undefined, to: undefined, band: undefined, search: undefined });

/** @param {Band[]} bands */
const countBands = (bands) =>
  bands.length + (mergedBand && bands.includes(mergedBand) ? data.mergedCount - 1 : 0);
/** @param {number} count */
const formatBandCount = (count, adjective = "") =>
  `${count.toLocaleString("en")} ${adjective}band${count === 1 ? "" : "s"}`;

/**
 * @param {Band} band
 * @param {number} rank
 */
const getColour = (band, rank) => (band !== mergedBand && data.colours.bands[rank]) || OTHER_COLOUR;

/**
 * One layer for each band that has a colour, and one for the rest.
 * @param {Band[]} bands
 */
function makeLayers(bands) {
  const count = Math.min(
    data.colours.bands.length,
    bands.filter((band) => band !== mergedBand).length,
  );
  const rest = bands.slice(count);
  /** @type {import("./plot.js").Layer[]} */
  const result = bands.slice(0, count).map((band, rank) => makeLayer(band, rank));
  if (rest.length) {
    result.push({
      name: formatBandCount(countBands(rest), "other "),
      colour: OTHER_COLOUR,
      sizes: sumSizes(rest),
    });
  }
  return result;
}

/**
 * @param {Band} band
 * @param {number} rank
 */
const makeLayer = (band, rank) => ({
  name: band.key,
  band,
  colour: getColour(band, rank),
  sizes: band.sizes,
});

/**
 * @param {HTMLElement} cell
 * @param {number[]} times
 * @param {number[]} sizes
 * @param {string} colour
 */
function addSparkline(cell, times, sizes, colour) {
  const { width, height } = SPARKLINE;
  const max = Math.max(1, ...sizes);
  /** @type {Map<number, number>} The largest size in each column. */
  const columns = new Map();
  times.forEach((time, i) => {
    const x = Math.round((width * time) / data.endTime);
    columns.set(x, Math.max(columns.get(x) ?? 0, sizes[i]));
  });
  const xs = [...columns.keys()];
  const top = [...columns].map(([x, size]) => `${x},${(height * (1 - size / max)).toFixed(1)}`);
  const points = `${xs[0]},${height} ${top.join(" ")} ${xs.at(-1)},${height}`;
  addShape(addShape(cell, "svg", SPARKLINE), "polygon", { points, fill: colour });
}

/**
 * Appends a row to the table, and returns its cells.
 * @param {number} peak
 * @param {string} growth
 */
function addRow(peak, growth) {
  const row = /** @type {HTMLTableSectionElement} */ (getElement("rows")).insertRow();
  const [swatch, , , sparkline, name] = ["", formatBytes(peak), growth, "", ""].map((textContent) =>
    Object.assign(row.insertCell(), { textContent }),
  );
  return { row, swatch: addShape(swatch, "svg", { class: "swatch" }), sparkline, name };
}

/**
 * @param {Band[]} bands
 * @param {import("./data.js").Gauge[]} gauges
 * @param {Band | undefined} isolated
 */
function drawTable(bands, gauges, isolated) {
  const focusedKey = document.activeElement?.closest("tr")?.dataset.key;
  getElement("rows").replaceChildren();
  for (const gauge of gauges) {
    const { swatch, sparkline, name } = addRow(Math.max(...gauge.sizes), "");
    addShape(swatch, "path", {
      class: "gauge",
      d: "M1 6H21",
      "stroke-dasharray": gauge.dashes.join(" "),
    });
    addSparkline(sparkline, gauge.times, gauge.sizes, OTHER_COLOUR);
    name.textContent = gauge.name;
  }
  bands.slice(0, MAX_ROW_COUNT).forEach((band, rank) => {
    const { row, swatch, sparkline, name } = addRow(
      band.peak,
      (band.growth > 0 ? "+" : "") + formatBytes(band.growth),
    );
    addShape(swatch, "rect", { width: "100%", height: "100%", fill: getColour(band, rank) });
    addSparkline(sparkline, data.times, band.sizes, getColour(band, rank));
    const button = Object.assign(document.createElement("button"), {
      textContent: band.key,
      ariaPressed: String(band === isolated),
    });
    name.append(
      button,
      Object.assign(document.createElement("span"), {
        className: "source",
        textContent: band.source,
      }),
    );
    row.dataset.key = band.key;
    row.addEventListener("click", () => toggleIsolation(band));
    row.addEventListener("pointerenter", () => highlightBand(band.key));
    row.addEventListener("pointerleave", () => highlightBand(undefined));
    if (band.key === focusedKey) button.focus();
  });
  const omittedCount = countBands(bands.slice(MAX_ROW_COUNT));
  getElement("omitted").textContent = omittedCount
    ? `… and ${formatBandCount(omittedCount, "more ")}`
    : "";
}

function drawPage() {
  const { start, end, showsGauges, query, isolated, order } = readView();
  const bands = data.bands
    .filter(({ key, source }) => `${key}\n${source}`.toLowerCase().includes(query.toLowerCase()))
    .sort((a, b) => Number(a === mergedBand) - Number(b === mergedBand) || b[order] - a[order]);
  const gauges = showsGauges && !query && !isolated ? data.gauges : [];
  layers = isolated
    ? [makeLayer(isolated, Math.max(bands.indexOf(isolated), 0))]
    : makeLayers(bands);
  scale = drawPlot(layers, gauges, start, end);
  drawTable(bands, query ? [] : data.gauges, isolated);
  tooltip.hidden = true;
  gaugeSwitch.checked = showsGauges;
  if (search.value !== query) search.value = query;
  getElement("matched").textContent = query && formatBandCount(countBands(bands));
  resetButton.disabled = !query && !isolated && start === 0 && end === data.endTime;
  for (const name of ["peak", "growth"])
    getElement(`sort-${name}`).ariaSort = name === order ? "descending" : null;
}

/** @param {string | undefined} key */
function highlightBand(key) {
  for (const element of document.querySelectorAll("[data-key]")) {
    element.classList.toggle("hovered", element.getAttribute("data-key") === key);
  }
}

/**
 * The position of the pointer in the plot, and the layer under it.
 * @param {PointerEvent} event
 */
function locatePointer(event) {
  const { left, top } = plot.getBoundingClientRect();
  const shapes = document.elementsFromPoint(event.clientX, event.clientY);
  const rank = [...plot.querySelectorAll(".band")].findIndex((shape) => shapes.includes(shape));
  return {
    x: event.clientX - left,
    y: event.clientY - top,
    layer: rank < 0 ? undefined : layers[rank],
  };
}

/**
 * The lines that describe the sample at `index`, and what else is near it.
 * @param {number} index
 * @param {import("./plot.js").Layer | undefined} layer
 * @param {number} x
 */
function describeSample(index, layer, x) {
  const time = data.times[index] ?? scale.getTime(x);
  const lines = [
    formatSeconds(time) + (index < 0 ? "" : `: ${formatBytes(totals[index])} in all bands`),
  ];
  if (layer) {
    const share = (100 * layer.sizes[index]) / totals[index];
    lines.push(`${layer.name}: ${formatBytes(layer.sizes[index])} (${share.toFixed(1)}%)`);
    if (layer.band?.source) lines.push(layer.band.source);
  }
  for (const { name, times, sizes } of data.gauges)
    lines.push(`${name}: ${formatBytes(sizes[findNearest(times, time)])}`);
  const marker = data.markers.findLast(
    (candidate) => scale.getX(candidate.time) <= x + MIN_DRAG_PIXELS,
  );
  if (marker?.text) lines.push(`after marker: ${marker.text}`);
  return lines;
}

/** @param {PointerEvent} event */
function showPointer(event) {
  const { x, y, layer } = locatePointer(event);
  if (dragStartX !== undefined) {
    getElement("selection").setAttribute("x", String(Math.min(x, dragStartX)));
    getElement("selection").setAttribute("width", String(Math.abs(x - dragStartX)));
  }
  const index = findNearest(data.times, scale.getTime(x));
  const cursor = getElement("cursor");
  cursor.setAttribute("transform", `translate(${index < 0 ? x : scale.getX(data.times[index])})`);
  cursor.setAttribute("visibility", "visible");
  highlightBand(layer?.name);
  tooltip.textContent = describeSample(index, layer, x).join("\n");
  tooltip.hidden = false;
  const isOnLeft = x < plot.clientWidth / 2;
  tooltip.style.left = isOnLeft ? `${x + 16}px` : "";
  tooltip.style.right = isOnLeft ? "" : `${plot.clientWidth - x + 16}px`;
  tooltip.style.top = `${Math.max(y - tooltip.offsetHeight - 8, 0)}px`;
}

/** @param {PointerEvent} event */
function finishDrag(event) {
  if (dragStartX === undefined) return;
  const { x, layer } = locatePointer(event);
  const [from, to] = [Math.min(x, dragStartX), Math.max(x, dragStartX)].map(scale.getTime);
  const isClick = Math.abs(x - dragStartX) < MIN_DRAG_PIXELS;
  dragStartX = undefined;
  if (isClick && layer?.band) toggleIsolation(layer.band);
  else if (isClick || to - from < data.endTime * MIN_ZOOM_FRACTION)
    getElement("selection").setAttribute("width", "0");
  else
    updateView({
      from: String(Number(from.toPrecision(9))),
      to: String(Number(to.toPrecision(9))),
    });
}

plot.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  dragStartX = locatePointer(event).x;
  plot.setPointerCapture(event.pointerId);
});
plot.addEventListener("pointermove", showPointer);
plot.addEventListener("pointerup", finishDrag);
plot.addEventListener("pointercancel", () => (dragStartX = undefined));
plot.addEventListener("pointerleave", () => {
  tooltip.hidden = true;
  getElement("cursor").setAttribute("visibility", "hidden");
  highlightBand(undefined);
});
search.addEventListener("input", () =>
  updateView({ search: search.value || undefined, band: undefined }, true),
);
gaugeSwitch.addEventListener("change", () =>
  updateView({ lines: gaugeSwitch.checked ? undefined : "off" }),
);
resetButton.addEventListener("click", resetView);
for (const sort of ["peak", "growth"])
  getElement(`sort-${sort}`).addEventListener("click", () => updateView({ sort }));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") resetView();
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
addEventListener("popstate", drawPage);
addEventListener("resize", drawPage);

for (const [name, colour] of Object.entries(data.colours.variables))
  document.body.style.setProperty(`--${name}`, colour);
document.title = getElement("title").textContent = data.title;
getElement("gauge-switch").hidden = !data.gauges.length;
getElement("subtitle").textContent = data.subtitle;
getElement("notes").append(
  ...data.notes.map((textContent) => Object.assign(document.createElement("li"), { textContent })),
);
getElement("details").append(...document.querySelectorAll("#report"));
drawPage();
