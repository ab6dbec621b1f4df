// Draws a flame graph, with zoom, search and a table of the zoomed frame's children. The URL stores
// all three, so that Back undoes a change and a link restores the same view. Only bars wide enough
// to see become elements.
export {};

/**
 * @typedef {object} Data As render/flame/html.c writes it.
 * @property {string} title
 * @property {string} subtitle
 * @property {string} unit
 * @property {Record<string, string>} colours The style sheet's variables.
 * @property {[string, string][]} legend A colour and its meaning.
 * @property {[string, string][]} names Each as its full and its short form.
 * @property {number} total
 * @property {number} totalColour Of the bar for the entire profile.
 * @property {number[]} bars Parents first, each as depth, name, count, colour.
 * @property {string[]} [changes] In a differential graph, both values of each bar, by index.
 */

/**
 * @typedef {object} Bar
 * @property {number} index
 * @property {number} depth
 * @property {number} name
 * @property {number} count
 * @property {number} colour
 * @property {number} start The sum of the counts to its left.
 * @property {number} selfCount The part of `count` that is not in its children.
 * @property {number} end The index after its last descendant.
 * @property {Bar | undefined} parent
 */

/**
 * @typedef {object} View The parameters of the URL fragment. An absent one is empty.
 * @property {string} zoom The zoomed frame's path: its steps, percent-encoded, joined by slashes.
 * @property {string} search
 * @property {string} table The table's page number from 1, if the table is open.
 */

const ROW_HEIGHT = 18;
const CHARACTER_WIDTH = 6.63;
const MIN_BAR_WIDTH = 2;
const MIN_NAME_COLUMNS = 6;
const MAX_CALLER_COUNT = 30;
const MAX_ROW_COUNT = 400;
const ROWS_PER_PAGE = 100;
const HINT = "Click a frame to zoom in.";

/** @param {string} id */
const getElement = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
const getButton = (id) => /** @type {HTMLButtonElement} */ (getElement(id));

/** @type {Data} */
const data = JSON.parse(getElement("data").textContent ?? "");
const graph = getElement("graph");
const search = /** @type {HTMLInputElement} */ (getElement("search"));
const resetButton = getButton("reset");
const bars = readBars();
/** @type {Bar | undefined} */
let renderedFocus;
/** @type {Map<Bar, Map<Bar, string>>} The results of mapChildSteps(). */
const childStepCache = new Map();

/** Decodes the bars in preorder. Bar 0 is the entire profile. */
function readBars() {
  const rootName = data.names.push(["all", "all"]) - 1;
  const numbers = [-1, rootName, data.total, data.totalColour].concat(data.bars);
  /** @type {Bar[]} */
  const result = [];
  /** @type {Bar[]} */
  const path = [];
  for (let offset = 0; offset < numbers.length; offset += 4) {
    const [level, name, count, colour] = numbers.slice(offset, offset + 4);
    const depth = level + 1;
    const index = result.length;
    const parent = path[depth - 1];
    const start = parent ? parent.start + parent.count - parent.selfCount : 0;
    const end = index + 1;
    const bar = { index, depth, name, count, colour, start, selfCount: count, end, parent };
    if (parent) parent.selfCount -= count;
    path[depth] = bar;
    result.push(bar);
  }
  for (const bar of result.toReversed()) {
    if (bar.parent) bar.parent.end = Math.max(bar.parent.end, bar.end);
  }
  return result;
}

/**
 * @param {number} part
 * @param {number} total
 */
const formatShare = (part, total) => `${((100 * part) / total).toFixed(2)}%`;

/** @param {Bar} bar */
const formatValue = (bar) => data.changes?.[bar.index] ?? formatShare(bar.count, data.total);

/** @param {Bar} bar */
function describeBar(bar) {
  const count = `${bar.count.toLocaleString("en")} ${data.unit}`;
  const amounts = data.changes ? `${formatValue(bar)}; now ${count},` : `${count}, ${formatValue(bar)};`;
  return `${data.names[bar.name][0]}  ${amounts} local ${formatShare(bar.selfCount, data.total)}`;
}

/**
 * A differential graph shortens a name to MIN_NAME_COLUMNS before it omits the values.
 * @param {Bar} bar
 * @param {number} width In pixels.
 */
function formatLabel(bar, width) {
  const columns = Math.floor((width - 6) / CHARACTER_WIDTH);
  const [name, short] = data.names[bar.name];
  if (columns < 3) return "";
  const value = formatValue(bar);
  const nameColumns = columns - value.length - 1;
  if (name.length <= nameColumns) return `${name} ${value}`;
  if (!data.changes || nameColumns < MIN_NAME_COLUMNS) return name.length <= columns ? name : short;
  const characters = [...short];
  const truncated = `${characters.slice(0, nameColumns - 1).join("")}…`;
  return `${characters.length <= nameColumns ? short : truncated} ${value}`;
}

/**
 * Returns whether each name contains `text`. Haskell names are full of punctuation, so `text` is a
 * regular expression only between slashes.
 * @param {string} text
 */
function matchNames(text) {
  /** @type {(name: string) => boolean} */
  let matches = (name) => text !== "" && name.toLowerCase().includes(text.toLowerCase());
  try {
    const pattern = /^\/.+\/$/.test(text) && new RegExp(text.slice(1, -1));
    if (pattern) matches = (name) => pattern.test(name);
  } catch {
    // An incomplete regular expression is matched as plain text.
  }
  return data.names.map(([name], index) => index !== bars[0].name && matches(name));
}

/**
 * Returns the total count of the matching bars in the subtree of `top`, with each sample once.
 * @param {Bar} top
 * @param {boolean[]} matched
 */
function countMatches(top, matched) {
  let count = 0;
  for (let index = top.index; index < top.end; ) {
    const bar = bars[index];
    count += matched[bar.name] ? bar.count : 0;
    index = matched[bar.name] ? bar.end : index + 1;
  }
  return count;
}

/**
 * @param {Bar} focus The bar that spans the full width.
 * @param {boolean[]} matched
 */
function drawGraph(focus, matched) {
  const base = Math.max(0, focus.depth - MAX_CALLER_COUNT);
  const scale = graph.clientWidth / focus.count;
  const boxes = document.createDocumentFragment();
  let rowCount = 0;

  /** @type {(depth: number, start: number, count: number) => HTMLElement} */
  const addBox = (depth, start, count) => {
    const box = boxes.appendChild(document.createElement("div"));
    box.className = "bar";
    box.style.left = `${(100 * (start - focus.start)) / focus.count}%`;
    box.style.width = `${(100 * count) / focus.count}%`;
    box.style.bottom = `${(depth - base) * ROW_HEIGHT}px`;
    rowCount = Math.max(rowCount, depth - base + 1);
    return box;
  };

  /** @type {(bar: Bar, extent: Bar) => HTMLElement} */
  const addBar = (bar, extent) => {
    const box = addBox(bar.depth, extent.start, extent.count);
    box.style.background = `#${bar.colour.toString(16).padStart(6, "0")}`;
    box.classList.toggle("match", matched[bar.name]);
    box.dataset.index = String(bar.index);
    box.textContent = formatLabel(bar, extent.count * scale);
    box.title = describeBar(bar);
    return box;
  };

  // Siblings are sorted by decreasing width, so one box represents this bar and all later ones.
  /** @type {(bar: Bar, parent: Bar) => void} */
  const addNarrowSiblings = (bar, parent) => {
    const childrenEnd = parent.start + parent.count - parent.selfCount;
    const box = addBox(bar.depth, bar.start, childrenEnd - bar.start);
    box.classList.add("narrow");
    box.classList.toggle("match", countMatches({ ...bar, end: parent.end }, matched) > 0);
    box.dataset.parent = String(parent.index);
    box.title = "More frames: click to list them";
  };

  for (let caller = focus.parent; caller && caller.depth >= base; caller = caller.parent) {
    addBar(caller, focus).classList.add("caller");
  }
  for (let index = focus.index; index < focus.end; ) {
    const bar = bars[index];
    const isHidden = bar.count * scale < MIN_BAR_WIDTH || bar.depth - focus.depth >= MAX_ROW_COUNT;
    if (isHidden && bar !== focus && bar.parent) {
      addNarrowSiblings(bar, bar.parent);
      index = bar.parent.end;
    } else {
      addBar(bar, bar).classList.toggle("zoomed", bar === focus);
      index++;
    }
  }
  graph.style.height = `${rowCount * ROW_HEIGHT}px`;
  graph.replaceChildren(boxes);
}

/** @param {Bar} parent */
function listChildren(parent) {
  const children = [];
  for (let index = parent.index + 1; index < parent.end; index = bars[index].end) children.push(bars[index]);
  return children;
}

/**
 * Returns each child with its path step, which is its name. So that a link also works in another
 * profile of the program, a step omits a heap frame's closure count. A repeated step gets ":N".
 * @param {Bar} parent
 */
function mapChildSteps(parent) {
  const cached = childStepCache.get(parent);
  if (cached) return cached;
  /** @type {Map<string, number>} */
  const occurrences = new Map();
  const steps = new Map(
    listChildren(parent).map((child) => {
      const step = encodeURIComponent(data.names[child.name][0].replace(/ \(× [\d,]+\)$/, ""));
      const occurrence = (occurrences.get(step) ?? 0) + 1;
      occurrences.set(step, occurrence);
      return [child, step && occurrence === 1 ? step : `${step}:${occurrence}`];
    }),
  );
  childStepCache.set(parent, steps);
  return steps;
}

/** @param {Bar} bar */
function formatPath(bar) {
  const steps = [];
  for (; bar.parent; bar = bar.parent) steps.push(mapChildSteps(bar.parent).get(bar));
  return steps.reverse().join("/");
}

/**
 * A malformed escape sequence is left as it is.
 * @param {string} text
 */
function decodeComponent(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * Returns the deepest frame on `path` that this profile has. Steps are compared after decoding,
 * since a browser or a user can encode them differently.
 * @param {string} path
 */
function resolvePath(path) {
  let bar = bars[0];
  for (const step of path ? path.split("/").map(decodeComponent) : []) {
    const entry = [...mapChildSteps(bar)].find(([, childStep]) => decodeComponent(childStep) === step);
    if (!entry) return { bar, missingStep: step };
    bar = entry[0];
  }
  return { bar };
}

/** @returns {View} */
function readView() {
  /** @param {string} key */
  const getParameter = (key) => new RegExp(`[#&]${key}=([^&]*)`).exec(location.hash)?.[1] ?? "";
  return { zoom: getParameter("zoom"), search: decodeComponent(getParameter("search")), table: getParameter("table") };
}

/**
 * Returns the URL fragment of the current view with `changes`. Unless they include `table`, an open
 * table returns to its first page.
 * @param {Partial<View>} changes
 */
function formatFragment(changes) {
  const current = readView();
  const view = { ...current, table: current.table && "1", ...changes };
  const parameters = Object.entries({ ...view, search: encodeURIComponent(view.search.toWellFormed()) });
  return `#${parameters.flatMap(([key, value]) => (value ? [`${key}=${value}`] : [])).join("&")}`;
}

/**
 * Adds a history entry, unless the view is unchanged.
 * @param {Partial<View>} changes
 */
function navigateTo(changes) {
  const fragment = formatFragment(changes);
  if (fragment !== formatFragment(readView())) location.hash = fragment;
}

/**
 * @param {Bar} bar
 * @param {string} path
 */
function createTableRow(bar, path) {
  const row = document.createElement("tr");
  const link = row.insertCell().appendChild(document.createElement("a"));
  link.textContent = data.names[bar.name][0];
  link.href = formatFragment({ zoom: path });
  for (const text of [bar.count.toLocaleString("en"), formatValue(bar), formatShare(bar.selfCount, data.total)]) {
    row.insertCell().textContent = text;
  }
  return row;
}

/**
 * Lists a page of the children of `focus`. A search selects those with a match in their subtree.
 * @param {View} view
 * @param {Bar} focus
 * @param {boolean[]} matched
 */
function renderTable(view, focus, matched) {
  getElement("children").hidden = !view.table;
  getElement("toggle-table").ariaExpanded = String(Boolean(view.table));
  if (!view.table) return;
  const children = [...mapChildSteps(focus)].filter(([bar]) => !view.search || countMatches(bar, matched) > 0);
  const pageCount = Math.ceil(children.length / ROWS_PER_PAGE);
  const page = Math.max(1, Math.min(Number.parseInt(view.table) || 1, pageCount));
  const start = (page - 1) * ROWS_PER_PAGE;
  const end = Math.min(start + ROWS_PER_PAGE, children.length);
  const prefix = focus.parent ? `${formatPath(focus)}/` : "";
  const rows = children.slice(start, end).map(([bar, step]) => createTableRow(bar, prefix + step));
  getElement("rows").replaceChildren(...rows);
  getElement("table-view").scrollTop = 0;
  const [first, last, total] = [start + 1, end, children.length].map((number) => number.toLocaleString("en"));
  const noun = view.search ? "matching children" : "children";
  getElement("row-range").textContent = rows.length ? `${first}–${last} of ${total} ${noun}` : `No ${noun}`;
  for (const [id, target] of Object.entries({ "previous-page": page - 1, "next-page": page + 1 })) {
    getButton(id).disabled = target < 1 || target > pageCount;
    getButton(id).value = String(target);
  }
}

/** @param {Event} [event] */
function renderView(event) {
  const view = readView();
  const { bar: focus, missingStep } = resolvePath(view.zoom);
  // An assignment would move the caret.
  if (search.value !== view.search) search.value = view.search;
  const matched = matchNames(view.search);
  getElement("matched").textContent =
    view.search && `${formatShare(countMatches(bars[0], matched), data.total)} matched`;
  const notice = missingStep === undefined ? "" : `The link's frame ${missingStep} is not in this profile.\n`;
  getElement("zoomed").textContent = notice + (focus.parent ? describeBar(focus) : "");
  resetButton.disabled = !view.zoom;
  if (event?.type !== "resize") renderTable(view, focus, matched);
  drawGraph(focus, matched);
  if (focus !== renderedFocus) graph.querySelector(".zoomed")?.scrollIntoView({ block: "end" });
  renderedFocus = focus;
}

/**
 * @param {Event} event
 * @param {"index" | "parent"} key The data attribute of the event's target that has a bar's index.
 */
function getEventBar(event, key) {
  const index = /** @type {HTMLElement} */ (event.target).dataset[key];
  return index === undefined ? undefined : bars[Number(index)];
}

function renderHeader() {
  document.title = getElement("title").textContent = data.title;
  getElement("subtitle").textContent = data.subtitle;
  getElement("detail").textContent = HINT;
  getElement("unit").textContent = data.unit;
  for (const [name, colour] of Object.entries(data.colours)) {
    document.documentElement.style.setProperty(`--${name}`, colour);
  }
  for (const [colour, meaning] of data.legend) {
    const entry = getElement("legend").appendChild(document.createElement("li"));
    entry.style.borderColor = colour;
    entry.textContent = meaning;
  }
}

graph.addEventListener("click", (event) => {
  const bar = getEventBar(event, "index");
  const parent = getEventBar(event, "parent");
  if (bar) navigateTo({ zoom: formatPath(bar) });
  else if (parent) navigateTo({ zoom: formatPath(parent), table: "1" });
});
graph.addEventListener("mouseover", (event) => {
  const bar = getEventBar(event, "index");
  getElement("detail").textContent = bar ? describeBar(bar) : HINT;
});
resetButton.addEventListener("click", () => navigateTo({ zoom: "" }));
getElement("toggle-table").addEventListener("click", () => navigateTo({ table: readView().table ? "" : "1" }));
for (const button of [getButton("previous-page"), getButton("next-page")]) {
  button.addEventListener("click", () => navigateTo({ table: button.value }));
}
// One search is one history entry, however many characters it has.
search.addEventListener("input", () => {
  if (readView().search && search.value) location.replace(formatFragment({ search: search.value }));
  else navigateTo({ search: search.value });
});
document.addEventListener("keydown", (event) => {
  if (event.target === search) return;
  if (event.key === "Escape") resetButton.click();
  if (event.key === "/") {
    event.preventDefault();
    search.focus();
  }
});
window.addEventListener("hashchange", renderView);
window.addEventListener("resize", renderView);
renderHeader();
renderView();
