// The state of a view as the fragment of the page's URL, so that Back, Forward and reload keep it.

/** @import { ViewState } from "./common.js" */

const INITIAL_LOCATION = "overview";

/**
 * @param {string} location
 * @param {boolean | undefined} showsPicture
 * @returns {ViewState}
 */
export const createViewState = (location, showsPicture) => ({
  location,
  filter: "",
  sortColumn: "",
  isDescending: false,
  offset: 0,
  selectedId: "",
  expansions: {},
  scrollTop: 0,
  showsPicture,
});

/**
 * @param {string} fragment With its "#".
 * @returns {ViewState}
 */
export function parseFragment(fragment) {
  const parameters = new URLSearchParams(fragment.slice(1));
  const getText = (/** @type {string} */ name) => parameters.get(name) ?? "";
  const getCount = (/** @type {string} */ name) => Number(getText(name).match(/^\d{1,15}$/) ?? 0);
  const listExpansions = (/** @type {string} */ name, /** @type {boolean} */ isExpanded) =>
    (getText(name).match(/\w+/g) ?? []).map((id) => [id, isExpanded]);
  return {
    location: getText("view") || INITIAL_LOCATION,
    filter: getText("filter"),
    sortColumn: getText("sort"),
    isDescending: getText("order") === "descending",
    offset: getCount("offset"),
    selectedId: getText("row"),
    expansions: Object.fromEntries([
      ...listExpansions("expanded", true),
      ...listExpansions("collapsed", false),
    ]),
    scrollTop: getCount("scroll"),
    showsPicture: parameters.has("picture") ? getText("picture") === "true" : undefined,
  };
}

/**
 * Returns the fragment with its "#". Default values are omitted.
 * @param {ViewState} state
 */
export function formatFragment(state) {
  const joinIds = (/** @type {boolean} */ isExpanded) =>
    Object.keys(state.expansions)
      .filter((id) => state.expansions[id] === isExpanded)
      .join(".");
  const entries = Object.entries({
    view: state.location,
    filter: state.filter,
    sort: state.sortColumn,
    order: state.isDescending && "descending",
    offset: state.offset,
    row: state.selectedId,
    expanded: joinIds(true),
    collapsed: joinIds(false),
    scroll: Math.round(state.scrollTop),
    picture: state.showsPicture?.toString(),
  }).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
  // These characters are valid in a fragment, and locations are easier to read with them.
  return `#${new URLSearchParams(entries)}`.replaceAll(/%(3A|40|2F)/g, decodeURIComponent);
}
