// The views of `serve`: navigation, filtering, sorting, paging and the selection. The server's
// browser model makes the rows. The URL is the only state, so history needs no code of its own.
import { createViewState, formatFragment, parseFragment } from "./address.js";
import { sendRequest } from "./client.js";
import { createElement, getElement, getInput } from "./common.js";
import { createViewLink, findPrimaryColumn, renderTable } from "./rows.js";

/** @import { BrowserStatus, Command, Page, Row, ViewState } from "./common.js" */

/** Browsers limit the rate of history.replaceState(), and scrolling or a held key exceeds it. */
const URL_UPDATE_DELAY_MS = 150;
/** The rows below the viewport are created this long after those in it, which are painted first. */
const DEFERRED_ROWS_DELAY_MS = 80;
const MIN_ROW_HEIGHT_PX = 22;
const QUERY_PLACEHOLDERS = new Map([
  ["query:", "select key, count(*) from closures group by key"],
  ["find:", "con:Session and field:age>3600"],
  ["value:", "con:App/sessions"],
]);

const formatCount = (/** @type {number} */ count) => count.toLocaleString("en");

/** @param {BrowserStatus} status */
function renderStatus({ program, source, captureTime, canCancel, hasExited, stage, percent }) {
  const time = captureTime && `captured ${captureTime.replace("T", " ").replace("Z", " UTC")}`;
  getElement("program").textContent = program;
  getElement("source").textContent = [source, time].filter(Boolean).join(" · ");
  getElement("exited").hidden = !hasExited;
  getElement("cancel").hidden = !canCancel;
  getElement("indexing").hidden = !stage && percent === 100;
  getElement("stage").textContent = stage ?? "indexing for filters";
  if (percent < 0) getElement("stage-progress").removeAttribute("value");
  else getElement("stage-progress").setAttribute("value", `${percent}`);
}

/** @param {Page} page */
function formatRowCount({ matchCount, totalCount, progress }, isFiltered = false) {
  const noun = totalCount === 1 ? "row" : "rows";
  const total = `${formatCount(totalCount)} ${noun}`;
  const count = isFiltered ? `${formatCount(matchCount)} of ${total}` : total;
  return progress < 1 ? `${count}, ${Math.floor(progress * 100)}% read…` : count;
}

export class HeapBrowser {
  /** @type {ViewState} */
  state = parseFragment(location.hash);
  /** @type {BrowserStatus | undefined} */
  status;
  /** @type {Page | undefined} The page in the table. */
  page;
  /** The location of `page`. */
  pageLocation = "";
  /** @type {string | undefined} The picture that was last requested, of this capture. */
  pictureLocation;
  isLoading = false;
  /** The state changed during the pending request. */
  needsReload = false;
  isDrawing = false;
  /** The capture has changed, so the selected row can be on another page. */
  followsSelection = false;
  /** @type {number | undefined} */
  urlTimerId;
  /** @type {number | undefined} Set while the table lacks some rows of `page`. */
  rowsTimerId;
  scroller = getElement("rows-scroller");
  table = /** @type {HTMLTableElement} */ (getElement("rows"));

  /** @param {(location: string) => Promise<void>} requestPicture */
  constructor(requestPicture) {
    this.requestPicture = requestPicture;
    document.body.classList.add("serving");
    for (const id of ["identity", "tabs-bar", "view"]) getElement(id).hidden = false;
    getElement("picture").prepend(getElement("picture-controls"));
    history.scrollRestoration = "manual";
    this.addNavigationListeners();
    this.addControlListeners();
    this.renderControls();
    this.table.focus();
  }

  /**
   * @param {BrowserStatus} status
   * @param {boolean} hasReconnected A request may have failed since the last status.
   */
  setStatus(status, hasReconnected) {
    const isStale = hasReconnected || status.version !== this.status?.version;
    if (this.status && status.version !== this.status.version) this.followsSelection = true;
    this.status = status;
    renderStatus(status);
    if (!isStale) return;
    getElement("tabs").replaceChildren(...status.tabs.map((tab) => createViewLink(tab)));
    this.markCurrentLinks();
    this.pictureLocation = undefined;
    this.loadPage();
  }

  // State

  saveUrl() {
    clearTimeout(this.urlTimerId);
    const fragment = formatFragment(this.state);
    if (fragment !== location.hash) history.replaceState(null, "", fragment);
  }

  /** @param {Partial<ViewState>} changes Changes that need the rows to be read again. */
  changeRows(changes) {
    this.followsSelection = false;
    Object.assign(this.state, changes);
    this.loadPage();
    this.saveUrl();
  }

  /** @param {Partial<ViewState>} changes Frequent changes that leave the rows as they are. */
  changePosition(changes) {
    Object.assign(this.state, changes);
    clearTimeout(this.urlTimerId);
    this.urlTimerId = setTimeout(() => this.saveUrl(), URL_UPDATE_DELAY_MS);
  }

  /** @param {string} viewLocation */
  openView(viewLocation) {
    this.saveUrl();
    const isNewView = viewLocation !== this.state.location;
    this.state = createViewState(viewLocation, this.state.showsPicture);
    if (isNewView) history.pushState(null, "", formatFragment(this.state));
    this.renderControls();
    this.changeRows({});
    this.table.focus({ preventScroll: true });
  }

  /** Keeps one request pending, so that typing in the filter does not queue one for each key. */
  async loadPage() {
    this.needsReload = true;
    if (this.isLoading) return;
    this.setLoading(true);
    while (this.needsReload) {
      this.needsReload = false;
      const request = { ...this.state, followsSelection: this.followsSelection };
      /** @type {Page | Error} */
      const result = await sendRequest("rows", request)
        .then((response) => response.json())
        .catch((error) => error);
      if (this.needsReload) continue;
      if (result instanceof Error) this.renderError(result);
      else this.renderPage(result);
    }
    this.setLoading(false);
    this.updatePicture();
  }

  /** @param {boolean} isLoading */
  setLoading(isLoading) {
    this.isLoading = isLoading;
    this.table.classList.toggle("loading", isLoading);
    this.table.ariaBusy = `${isLoading || this.rowsTimerId !== undefined}`;
  }

  // Rendering

  /** @param {number} rowCount As for renderTable(). The other rows follow after a delay. */
  renderRows(rowCount) {
    clearTimeout(this.rowsTimerId);
    const hadFocus = this.table.contains(document.activeElement);
    const hasDeferredRows = this.page && renderTable(this.table, this.page, this.state, rowCount);
    this.rowsTimerId = hasDeferredRows
      ? setTimeout(() => this.renderRows(Infinity), DEFERRED_ROWS_DELAY_MS)
      : undefined;
    this.setLoading(this.isLoading);
    if (hadFocus && !this.table.contains(document.activeElement)) this.table.focus({ preventScroll: true });
  }

  renderControls() {
    const { location: viewLocation, filter } = this.state;
    getInput("filter").value = filter;
    const prefix = viewLocation.match(/^(query|find):/)?.[0];
    if (prefix) {
      getInput("query-kind").value = prefix;
      getInput("query").value = viewLocation.slice(prefix.length);
    }
    getInput("query").placeholder = QUERY_PLACEHOLDERS.get(getInput("query-kind").value) ?? "";
  }

  markCurrentLinks() {
    for (const link of document.querySelectorAll("#tabs a, #view-links a"))
      link.ariaCurrent = link.getAttribute("data-location") === this.state.location ? "page" : null;
  }

  /** @param {Error} error */
  renderError(error) {
    this.page = undefined;
    this.table.replaceChildren();
    for (const id of ["view-links", "row-count"]) getElement(id).replaceChildren();
    getElement("view-title").textContent = "Error";
    getElement("notes").replaceChildren(createElement("pre", { role: "alert" }, error.message));
    getElement("pager").hidden = true;
    this.markCurrentLinks();
    this.renderSelection();
  }

  /** @param {Page} page */
  renderPage(page) {
    const { state } = this;
    this.needsReload = page.progress < 1;
    // During an update, the last capture's rows stay until they can be replaced.
    const keepsRows =
      page.isPending && this.page?.isPending === false && this.pageLocation === state.location;
    this.table.classList.toggle("stale", keepsRows);
    if (keepsRows) return;
    this.page = page;
    this.pageLocation = state.location;

    document.title = [page.title, this.status?.program, "heapvis"].filter(Boolean).join(" · ");
    getElement("view-title").textContent = page.title;
    getElement("view-links").replaceChildren(...page.links.map((link) => createViewLink(link)));
    this.markCurrentLinks();
    getElement("notes").replaceChildren(...page.notes.map((note) => createElement("p", {}, note)));
    const isOutline = state.location === "overview" && !state.filter;
    getElement("row-count").textContent =
      isOutline || page.isPending ? "" : formatRowCount(page, state.filter !== "");
    this.renderPager(page);

    this.renderRows((state.scrollTop + innerHeight) / MIN_ROW_HEIGHT_PX);
    this.scroller.scrollTop = state.scrollTop;
    this.renderSelection();
    if (!this.followsSelection || page.isPending || page.progress < 1) return;
    this.followsSelection = false;
    if (page.offset === state.offset) return;
    this.changePosition({ offset: page.offset, scrollTop: 0 });
    this.selectRow(this.getSelectedRow());
  }

  /** @param {Page} page */
  renderPager({ offset, pageSize, matchCount }) {
    getElement("pager").hidden = matchCount <= pageSize;
    getInput("first-row").value = `${offset + 1}`;
    getElement("previous-page").toggleAttribute("disabled", offset === 0);
    getElement("next-page").toggleAttribute("disabled", offset + pageSize >= matchCount);
  }

  getSelectedRow() {
    return this.page?.rows.find(({ id }) => id === this.state.selectedId);
  }

  renderSelection() {
    const row = this.getSelectedRow();
    this.table.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    this.table.setAttribute("aria-activedescendant", row ? `row-${row.id}` : "");
    getElement("row-links").replaceChildren(...(row?.links ?? []).map((link) => createViewLink(link)));
    const { page } = this;
    const summaryIndex = page?.columns.findIndex(({ name }) => name === "value") ?? -1;
    getElement("row-name").textContent = row && page ? row.cells[findPrimaryColumn(page)] : "";
    getElement("row-summary").textContent = row?.cells[summaryIndex] ?? "";
    getElement("keys").hidden = Boolean(row);
    if (row) getElement(`row-${row.id}`).ariaSelected = "true";
  }

  isPictureShown() {
    return this.state.showsPicture ?? this.status?.hasNamedRoots ?? false;
  }

  /** Draws the selected row, or else the view. One request is pending at a time. */
  async updatePicture() {
    const isShown = this.isPictureShown();
    const picture = this.getSelectedRow()?.picture ?? this.page?.picture;
    getElement("picture").hidden = !isShown;
    getElement("picture").classList.toggle("empty", !picture);
    getElement("toggle-picture").ariaPressed = `${isShown}`;
    const isBusy = this.isDrawing || this.isLoading || (this.status?.stage && !this.status.canCancel);
    if (!isShown || isBusy || !picture || picture === this.pictureLocation) return;
    this.pictureLocation = picture;
    this.isDrawing = true;
    await this.requestPicture(picture);
    this.isDrawing = false;
    this.updatePicture();
  }

  // Commands

  /** @param {Row | undefined} row */
  selectRow(row) {
    if (!row) return;
    if (this.rowsTimerId !== undefined) this.renderRows(Infinity);
    this.changePosition({ selectedId: row.id });
    this.renderSelection();
    getElement(`row-${row.id}`).scrollIntoView({ block: "nearest" });
    this.updatePicture();
  }

  /** @param {Row} row */
  toggleRow({ id, isExpanded }) {
    this.changeRows({ expansions: { ...this.state.expansions, [id]: !isExpanded } });
  }

  togglePicture() {
    this.state.showsPicture = !this.isPictureShown();
    this.saveUrl();
    this.updatePicture();
    this.selectRow(this.getSelectedRow()); // The new width can move it out of view.
  }

  /** @param {number} offset */
  showRowsFrom(offset) {
    if (!this.page || offset >= this.page.matchCount) return;
    this.changeRows({ offset: Math.max(offset, 0), scrollTop: 0 });
  }

  /** @param {number} direction 1 for the next page, or -1. */
  turnPage(direction) {
    if (this.page) this.showRowsFrom(this.page.offset + direction * this.page.pageSize);
  }

  /**
   * Cycles through the two orders of a column and the view's own. Numbers start descending.
   * @param {HTMLButtonElement} header
   */
  sortByColumn(header) {
    const startsDescending = header.closest(".numeric") !== null;
    const { sortColumn, isDescending } = this.state;
    const isSameColumn = header.value === sortColumn;
    const isLastOrder = isSameColumn && isDescending !== startsDescending;
    this.changeRows({
      sortColumn: isLastOrder ? "" : header.value,
      isDescending: !isLastOrder && isSameColumn !== startsDescending,
      offset: 0,
      scrollTop: 0,
    });
  }

  /**
   * Returns the command of a key for the selected row, if it has one.
   * @param {string} key
   */
  getKeyCommand(key) {
    const rows = this.page?.rows ?? [];
    const row = this.getSelectedRow();
    const index = row ? rows.indexOf(row) : -1;
    const selectParent = () =>
      this.selectRow(rows.findLast(({ depth }, other) => other < index && depth < rows[index].depth));
    /** @type {Record<string, (() => void) | undefined>} */
    const commands = {
      ArrowDown: () => this.selectRow(rows[index + 1]),
      ArrowUp: () => this.selectRow(rows[Math.max(index - 1, 0)]),
      Home: () => this.selectRow(rows[0]),
      End: () => this.selectRow(rows.at(-1)),
      ArrowRight: () =>
        row?.isExpandable && !row.isExpanded ? this.toggleRow(row) : this.selectRow(rows[index + 1]),
      ArrowLeft: () => (row?.isExpanded ? this.toggleRow(row) : selectParent()),
      Enter: () => row?.links[0] && this.openView(row.links[0].location),
    };
    return commands[key];
  }

  /** @returns {Command[]} */
  listCommands() {
    return [
      { key: "/", run: () => getElement("filter").focus() },
      { key: ":", run: () => getElement("query").focus() },
      { key: "p", buttonId: "toggle-picture", run: () => this.togglePicture() },
      { key: "[", buttonId: "previous-page", run: () => this.turnPage(-1) },
      { key: "]", buttonId: "next-page", run: () => this.turnPage(1) },
    ];
  }

  // Events

  /** @param {MouseEvent} event */
  handleClick(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    const viewLocation = target.closest("a")?.dataset.location;
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (viewLocation) event.preventDefault();
    // The second click of a double click can be on the next view.
    if (event.detail > 1) return;
    const header = target.closest("th")?.querySelector("button");
    if (header) this.sortByColumn(header);
    const row = this.page?.rows.find(({ id }) => `row-${id}` === target.closest("tr")?.id);
    this.selectRow(row);
    const selection = getSelection();
    const hasSelectedText = selection?.isCollapsed === false && selection.containsNode(target, true);
    if (row && target.matches(".toggle")) this.toggleRow(row);
    else if (viewLocation && !(event.detail && hasSelectedText)) this.openView(viewLocation);
  }

  addNavigationListeners() {
    document.addEventListener("click", (event) => this.handleClick(event));
    addEventListener("popstate", () => {
      clearTimeout(this.urlTimerId);
      this.state = parseFragment(location.hash);
      this.renderControls();
      this.loadPage();
    });
    this.table.addEventListener("keydown", (event) => {
      const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
      const command = event.target === this.table && !hasModifier && this.getKeyCommand(event.key);
      if (!command) return;
      event.preventDefault();
      command();
    });
    this.scroller.addEventListener("scroll", () => {
      // A table that is incomplete is too short for the saved position.
      if (!this.isLoading && this.page?.isPending === false)
        this.changePosition({ scrollTop: this.scroller.scrollTop });
    });
  }

  addControlListeners() {
    const [filter, query, queryKind] = ["filter", "query", "query-kind"].map(getInput);
    filter.oninput = () => this.changeRows({ filter: filter.value, offset: 0, scrollTop: 0 });
    filter.onkeydown = ({ key }) => {
      if (key === "Enter" || key === "ArrowDown") this.table.focus({ preventScroll: true });
    };
    queryKind.onchange = () => {
      query.placeholder = QUERY_PLACEHOLDERS.get(queryKind.value) ?? "";
    };
    query.onkeydown = ({ key }) => {
      if (key === "Enter" && query.value) this.openView(queryKind.value + query.value);
      if (key === "Escape") this.table.focus({ preventScroll: true });
    };
    const firstRow = getInput("first-row");
    firstRow.onchange = () =>
      this.showRowsFrom(Math.min(Math.floor(Number(firstRow.value)), this.page?.matchCount ?? 0) - 1);
  }
}
