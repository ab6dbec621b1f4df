// The page's embedded data, and the formatting of its quantities.

/**
 * @typedef {object} Band
 * @property {string} key
 * @property {string} source Empty if it is unknown.
 * @property {number} peak
 * @property {number} growth
 * @property {number[]} sizes By sample.
 */

/**
 * @typedef {object} Gauge
 * @property {string} name
 * @property {number[]} dashes
 * @property {number[]} times
 * @property {number[]} sizes
 */

/**
 * @typedef {object} Data As render/timeline/html.c writes it. Sizes are bytes, and times seconds.
 * @property {string} title
 * @property {string} subtitle
 * @property {string} order The default order of the bands: "peak" or "growth".
 * @property {number} endTime
 * @property {number} sampleRadius As in struct hv_chart.
 * @property {number} mergedCount If it is not 0, the last band is the sum of this many.
 * @property {{bands: string[], variables: Record<string, string>}} colours One for each band that
 *   is drawn by itself, and the style sheet's variables.
 * @property {string[]} notes
 * @property {{time: number, text: string}[]} markers
 * @property {Gauge[]} gauges
 * @property {Band[]} bands
 * @property {number[]} times By sample.
 */

/** @param {string} id */
export const getElement = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Data} */
export const data = JSON.parse(getElement("data").textContent ?? "");

// A sample has no width, so one that is alone is drawn as two.
if (data.sampleRadius) {
  for (const { sizes } of data.bands) sizes.push(sizes.at(-1) ?? 0);
  const [time] = data.times;
  const count = data.times.length;
  data.times = [...data.times, time].map(
    (_, i) => time + data.sampleRadius * ((2 * i) / count - 1),
  );
}

/**
 * The sum of `bands`, by sample.
 * @param {Band[]} bands
 */
export function sumSizes(bands) {
  const sums = data.times.map(() => 0);
  for (const { sizes } of bands) sizes.forEach((size, index) => (sums[index] += size));
  return sums;
}

/**
 * The index of the element of `times`, which is sorted, that is nearest to `time`.
 * @param {number[]} times
 * @param {number} time
 */
export function findNearest(times, time) {
  const next = times.findIndex((candidate) => candidate >= time);
  if (next < 0) return times.length - 1;
  return next > 0 && time - times[next - 1] < times[next] - time ? next - 1 : next;
}

/** @typedef {[name: string, size: number, minValue: number][]} Units From the smallest. */

/** @type {Units} */
export const SIZE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"].map((name, i) => [
  name,
  1e3 ** i,
  1e3 ** i,
]);
/** @type {Units} */
export const TIME_UNITS = [
  ["ms", 1e-3, 0],
  ["s", 1, 0.5],
  ["min", 60, 600],
  ["h", 3600, 36000],
  ["d", 86400, 691200],
];

/**
 * @param {Units} units
 * @param {number} value
 */
export const chooseUnit = (units, value) =>
  units.findLast(([, , minValue]) => value >= minValue) ?? units[0];

/** @param {number} bytes */
export function formatBytes(bytes) {
  const [name, size] = chooseUnit(SIZE_UNITS, Math.abs(bytes));
  return `${(bytes / size).toFixed(size > 1 ? 1 : 0)} ${name}`;
}

/** @param {number} seconds */
export function formatSeconds(seconds) {
  const [name, size] = chooseUnit(TIME_UNITS, seconds);
  return `${Number((seconds / size).toFixed(3))} ${name}`;
}
