// Renders a page of the browser model as a tree grid. It handles no events.
import { createViewState, formatFragment } from "./address.js";
import { createElement } from "./common.js";

/** @import { Column, Link, Page, Row, ViewState } from "./common.js" */

const INDENT_PX = 12;
const TOGGLE_WIDTH_PX = 16;
const MAX_INDENTED_DEPTH = 16;
const CHARACTER_WIDTH_PX = 7.2;

/** @type {WeakMap<Element, string>} All that an element was created from, as JSON. */
const sourcesByElement = new WeakMap();

/**
 * @param {Link} link
 * @param {string} text
 */
export function createViewLink({ label, location }, text = label) {
  const href = formatFragment(createViewState(location, undefined));
  // A drag then selects the text.
  const anchor = createElement("a", { href, draggable: false }, text);
  anchor.dataset.location = location;
  return anchor;
}

const getIndent = (/** @type {Row} */ { depth }) =>
  Math.min(depth, MAX_INDENTED_DEPTH) * INDENT_PX + TOGGLE_WIDTH_PX;

/** @param {Column} column */
function getColumnClass({ name, isNumeric }) {
  if (isNumeric || name === "share") return "numeric";
  return name === "value" ? "summary" : "text";
}

/**
 * @param {Column} column
 * @param {ViewState} state
 */
function createHeaderCell(column, { sortColumn, isDescending }) {
  const button = createElement("button", { value: column.name }, column.name.replaceAll("_", " "));
  const cell = createElement("th", { className: getColumnClass(column) }, button);
  if (column.name === sortColumn) cell.ariaSort = isDescending ? "descending" : "ascending";
  return cell;
}

/**
 * @param {Row} row
 * @param {Column} column
 * @param {string} text
 * @param {boolean} isPrimary The cell has the row's indentation, toggle and link.
 */
function createDataCell(row, column, text, isPrimary) {
  const [link] = row.links;
  const content = createElement("div", {}, isPrimary && link ? createViewLink(link, text) : text);
  const cell = createElement("td", { className: getColumnClass(column) }, content);
  if (column.name === "value") cell.title = text;
  if (column.name === "share" && row.share > 0) {
    cell.classList.add("bar");
    cell.style.backgroundSize = `${row.share * 100}% 16px`;
  }
  if (!isPrimary) return cell;
  cell.classList.add("primary");
  if (row.isExpandable) content.prepend(createElement("span", { className: "toggle" }));
  // The grid is one stop of the Tab key, and Enter follows this link.
  content.querySelector("a")?.setAttribute("tabindex", "-1");
  return cell;
}

/**
 * Returns the index of the column that names a row: its key, or else its first text.
 * @param {Page} page
 */
export function findPrimaryColumn({ columns, rows }) {
  const isCandidate = (/** @type {Column} */ column, /** @type {number} */ index) =>
    getColumnClass(column) !== "numeric" && rows.some(({ cells }) => cells[index]);
  const keyIndex = columns.findIndex(({ name }) => name === "key");
  return Math.max(keyIndex >= 0 ? keyIndex : columns.findIndex(isCandidate), 0);
}

/**
 * @param {Row} row
 * @param {Column[]} columns
 * @param {number[]} indices The columns to show.
 * @param {number} primaryIndex
 */
function createRow(row, columns, indices, primaryIndex) {
  const cells = indices.map((index) =>
    createDataCell(row, columns[index], row.cells[index], index === primaryIndex),
  );
  if (indices[0] === primaryIndex)
    cells[0].querySelector("div")?.style.setProperty("padding-left", `${getIndent(row)}px`);
  const className = row.isHeading ? "heading" : "";
  const element = createElement("tr", { id: `row-${row.id}`, className }, ...cells);
  element.ariaLevel = `${row.depth + 1}`;
  if (row.isExpandable) element.ariaExpanded = `${row.isExpanded}`;
  return element;
}

/**
 * Gives `parent` a child for each item, and leaves those in place whose source is unchanged. The
 * browser then styles and lays out only the others. Returns whether it has skipped an item, which
 * it does for a deferred one that is not in place.
 * @param {Element} parent
 * @param {{source: string, create: () => Element, isDeferred: boolean}[]} items
 */
function reconcileChildren(parent, items) {
  const sources = new Set(items.map(({ source }) => source));
  for (const child of [...parent.children])
    if (!sources.has(sourcesByElement.get(child) ?? "")) child.remove();
  let next = parent.firstElementChild;
  let hasSkipped = false;
  for (const { source, create, isDeferred } of items) {
    if (next && sourcesByElement.get(next) === source) next = next.nextElementSibling;
    else if (isDeferred) hasSkipped = true;
    else sourcesByElement.set(parent.insertBefore(create(), next), source);
  }
  while (next && parent.lastElementChild !== next) parent.lastElementChild?.remove();
  next?.remove();
  return hasSkipped;
}

/**
 * Returns the row with the widest cell of a column, estimated from its length and indentation.
 * @param {Row[]} rows
 * @param {number} columnIndex
 * @param {boolean} isIndented
 */
function findWidestRow(rows, columnIndex, isIndented) {
  const getWidth = (/** @type {Row} */ row) =>
    row.cells[columnIndex].length * CHARACTER_WIDTH_PX + (isIndented ? getIndent(row) : 0);
  return rows.reduce((widest, row) => (getWidth(row) > getWidth(widest) ? row : widest));
}

/**
 * Shows the rows of `page`. A column that is empty in every row is omitted. Returns whether
 * some rows are left for another call.
 * @param {HTMLTableElement} table
 * @param {Page} page
 * @param {ViewState} state
 * @param {number} rowCount Beyond this many rows, it creates only the selected one and those that
 *   set the widths of the columns.
 */
export function renderTable(table, page, state, rowCount) {
  const { columns, rows } = page;
  if (!rows.length) {
    table.replaceChildren();
    return false;
  }
  const primaryIndex = findPrimaryColumn(page);
  const indices = [...columns.keys()].filter(
    (index) => columns[index].name === state.sortColumn || rows.some(({ cells }) => cells[index]),
  );
  const hasSummary = indices.some((index) => getColumnClass(columns[index]) === "summary");
  table.classList.toggle("has-summary", hasSummary);
  const headerCells = indices.map((index) => createHeaderCell(columns[index], state));
  table.createTHead().replaceChildren(createElement("tr", {}, ...headerCells));
  const layout = JSON.stringify([columns, indices, primaryIndex]);
  const widestRows = indices.map((index) => findWidestRow(rows, index, index === primaryIndex));
  return reconcileChildren(
    table.tBodies[0] ?? table.createTBody(),
    rows.map((row, index) => ({
      isDeferred: index >= rowCount && row.id !== state.selectedId && !widestRows.includes(row),
      source: layout + JSON.stringify(row),
      create: () => createRow(row, columns, indices, primaryIndex),
    })),
  );
}
