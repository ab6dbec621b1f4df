// The types and functions that the page's modules share.
// Text from the heap is inserted only as text nodes, and is never parsed as HTML.

/**
 * @typedef {object} Primitive The description of one SVG element.
 * @property {string} tag
 * @property {Record<string, string | number>} attributes
 * @property {string} [text]
 *
 * @typedef {{key: string, buttonId?: string, run: () => unknown}} Command
 * @typedef {{width: number, height: number}} Size
 * @typedef {Size & {x: number, y: number}} Rect
 * @typedef {Rect & {kind: string, text?: string, tooltip?: string, target?: number, row?: number}} Cell
 * @typedef {{from: number, to: number, cell?: number, marks: Primitive[]}} Edge
 */

/**
 * @typedef {Rect & {
 *   id: number, kind: string, label: string, cells: Cell[], marks: Primitive[],
 *   name?: string, source?: string, address?: string, bytes?: number, identity?: string,
 *   layout?: string, changed?: boolean
 * }} Box
 */

/**
 * @typedef {object} Frame A scene (render/scene/scene.h), with the keys that src/session/history.h adds.
 * @property {number} width
 * @property {number} height
 * @property {string} background
 * @property {string} font
 * @property {string} text
 * @property {Box[]} nodes
 * @property {Edge[]} edges
 * @property {Primitive[]} marks
 * @property {string} [title]
 * @property {number} [serial]
 * @property {string} [step]
 * @property {string[]} [notes]
 * @property {string[]} [thunks]
 * @property {Record<string, string>} [hiddenTexts] By the identity of a box that the server collapsed.
 */

/**
 * @typedef {object} State The response to "GET state" (src/session/web/routes.c).
 * @property {number} version
 * @property {number} position The index of the current frame.
 * @property {number} count The number of frames.
 * @property {boolean} asText
 * @property {boolean} [canExpand] The server can read the values of the current frame again.
 * @property {boolean} [ghci]
 * @property {boolean} [ended] The server is shutting down, and this state is its last.
 * @property {Frame | null} frame
 * @property {string | null} [forcing] The name of the thunk under evaluation.
 * @property {boolean} [isStopping] GHCi has been asked to interrupt that thunk.
 * @property {string | null} [message]
 * @property {BrowserStatus | null} [browser] Set by `serve`.
 */

/**
 * The types of src/session/browser/browser.h, as src/session/web/served_heap.c encodes them.
 * @typedef {{label: string, location: string}} Link
 * @typedef {{name: string, isNumeric: boolean}} Column
 * @typedef {{
 *   program: string | null, source: string, captureTime: string | null, canUpdate: boolean,
 *   canCancel: boolean, hasExited: boolean, hasNamedRoots: boolean, stage: string | null,
 *   percent: number, version: number, tabs: Link[]
 * }} BrowserStatus
 * @typedef {{
 *   location: string, filter: string, sortColumn: string, isDescending: boolean, offset: number,
 *   selectedId: string, expansions: Record<string, boolean>, scrollTop: number,
 *   showsPicture: boolean | undefined
 * }} ViewState
 * @typedef {{
 *   id: string, cells: string[], depth: number, isHeading: boolean, isExpandable: boolean,
 *   isExpanded: boolean, share: number, links: Link[], picture: string | null
 * }} Row
 * @typedef {{
 *   title: string, columns: Column[], rows: Row[], offset: number, pageSize: number,
 *   matchCount: number, totalCount: number, notes: string[], links: Link[],
 *   picture: string | null, progress: number, isPending: boolean
 * }} Page
 */

/** @param {string} id The id of an element in page.html. */
export const getElement = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id The id of an <input> or a <select> in page.html. */
export const getInput = (id) => /** @type {HTMLInputElement} */ (getElement(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Tests whether `text` contains `query`, ignoring case. An empty `query` matches nothing.
 * @param {string} text
 * @param {string} query
 */
export const matchesQuery = (text, query) =>
  query !== "" && text.toLowerCase().includes(query.toLowerCase());
