// The graph view of a frame: renders it as SVG, with highlighting, tooltips, collapsing and search.
import { Camera } from "./camera.js";
import { createElement, getElement, matchesQuery } from "./common.js";

/** @import { Box, Cell, Frame, Primitive, Size } from "./common.js" */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace";
/** In a frame with at most this many nodes, changes of position are animated. */
const MAX_ANIMATED_NODE_COUNT = 60;
/** Most thunks are evaluated sooner than this, which saves a repaint for the indicator. */
const RUNNING_INDICATOR_DELAY_MS = 300;

/**
 * @param {string} className
 * @param {Primitive[]} primitives
 */
function createGroup(className, primitives) {
  const group = document.createElementNS(SVG_NAMESPACE, "g");
  group.setAttribute("class", className);
  for (const { tag, attributes, text } of primitives) {
    const element = group.appendChild(document.createElementNS(SVG_NAMESPACE, tag));
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, `${value}`);
    if (!text) continue;
    element.textContent = text;
    // Chromium does not inherit xml:space from a group, so each text element has it.
    element.setAttributeNS(XML_NAMESPACE, "xml:space", "preserve");
  }
  return group;
}

/**
 * @param {Frame} frame
 * @param {SVGGElement[]} groups Those of the nodes and edges.
 */
function createSceneGroup(frame, groups) {
  const scene = createGroup("", frame.marks);
  scene.setAttribute("font-family", `"${frame.font}", monospace`);
  for (const group of groups) scene.append(group);
  return scene;
}

/**
 * Returns `frame` as the text of an SVG file.
 * @param {Frame} frame
 */
export function serializeSvg(frame) {
  const { width, height, background: fill } = frame;
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const groups = [...frame.nodes, ...frame.edges].map(({ marks }) => createGroup("", marks));
  const background = createGroup("", [{ tag: "rect", attributes: { width, height, fill } }]);
  svg.append(background, createSceneGroup(frame, groups));
  return new XMLSerializer().serializeToString(svg);
}

/**
 * Shows the tooltip beside `anchor`, where it covers no outgoing edge; above it if that overflows.
 * @param {Element} anchor
 * @param {string[]} lines
 * @param {boolean} prefersLeft Edges leave `anchor` on the right.
 */
function showTooltip(anchor, lines, prefersLeft) {
  const tooltip = getElement("tooltip");
  tooltip.replaceChildren(...lines.map((line) => createElement("div", {}, line)));
  tooltip.hidden = false;
  const { top, left, right, bottom } = anchor.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const preferredX = prefersLeft ? left - width - 12 : right + 12;
  const x = Math.max(8, Math.min(preferredX, innerWidth - width - 8));
  const visibleCentreY = (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2;
  const y = x === preferredX ? visibleCentreY - height / 2 : top - height - 8;
  tooltip.style.left = `${x}px`;
  tooltip.style.top = `${Math.max(y, 8)}px`;
}

/**
 * @callback GetClickAction Returns the action for a click on `box`, if there is one.
 * @param {Box} box
 * @param {Cell | undefined} cell The cell under the pointer.
 * @param {boolean} prefersToggle Collapse or expand `box`, even if it is a thunk.
 * @returns {{hint: string, run: () => void} | undefined}
 */

export class Graph {
  camera = new Camera(getElement("graph"), getElement("scene"));
  /** @type {{box: Box, group: SVGGElement}[]} Indexed by the box's id. */
  nodes = [];
  /**
   * Edges and reference labels.
   * @type {{from: number, to: number, cell?: number, group?: SVGGElement}[]}
   */
  references = [];
  /** @type {Set<number>} Boxes that are collapsed on the client, without a new layout. */
  collapsedIds = new Set();
  /** @type {number | undefined} */
  runningTimerId;

  /** @param {GetClickAction} getClickAction */
  constructor(getClickAction) {
    this.getClickAction = getClickAction;
  }

  /**
   * @param {Frame} frame
   * @param {Size} sceneSize The size that the camera fits to the viewport.
   * @param {string} [forcedName] The thunk of the previous frame whose evaluation made this one.
   */
  renderFrame(frame, sceneSize, forcedName) {
    const forcedBox = this.nodes.find(({ box }) => forcedName && box.name === forcedName)?.box;
    // A small value has no box of its own, so it changes the box that contains it.
    const resultBox =
      forcedBox &&
      (frame.nodes.find(({ identity }) => identity === forcedBox.identity) ??
        frame.nodes.find(({ changed }) => changed));
    const previousBoxes = new Map(this.nodes.map(({ box }) => [box.identity, box]));
    this.nodes = frame.nodes.map((box) => ({ box, group: this.createNodeGroup(box) }));
    const edges = frame.edges.map((edge) => ({ ...edge, group: createGroup("edge", edge.marks) }));
    const referenceLabels = frame.nodes.flatMap(({ id, cells }) =>
      cells.flatMap(({ target: to }, cell) => (to === undefined ? [] : [{ from: id, to, cell }])),
    );
    this.references = [...edges, ...referenceLabels];
    this.collapsedIds.clear();
    this.clearHighlight();
    const groups = [...this.nodes, ...edges].map(({ group }) => group);
    getElement("scene").replaceChildren(createSceneGroup(frame, groups));
    const moves = this.nodes.flatMap(({ box, group }) => {
      const previousRect = box.identity && previousBoxes.get(box.identity);
      if (!previousRect) return [];
      return [{ previousRect, group, dx: box.x - previousRect.x, dy: box.y - previousRect.y }];
    });
    let cameraOffset = this.camera.updateScene(sceneSize, resultBox ?? frame.nodes[0], moves);
    // The result is revealed last, so it is visible even if the changed boxes do not all fit.
    for (const box of resultBox ? [...frame.nodes.filter(({ changed }) => changed), resultBox] : []) {
      const { dx, dy } = this.camera.revealRect(box);
      cameraOffset = { dx: cameraOffset.dx + dx, dy: cameraOffset.dy + dy };
    }
    if (this.nodes.length > MAX_ANIMATED_NODE_COUNT) return;
    if (matchMedia("(prefers-reduced-motion)").matches) return;
    for (const { group, dx, dy } of moves) {
      const translate = [`${cameraOffset.dx - dx}px ${cameraOffset.dy - dy}px`, "0 0"];
      group.animate({ translate }, { duration: 160, easing: "ease-out" });
    }
  }

  /** @param {Box} box */
  createNodeGroup(box) {
    const group = createGroup(`node ${box.kind}`, box.marks);
    group.dataset.name = box.name ?? "";
    group.setAttribute("aria-label", box.label);
    group.setAttribute("tabindex", "0");
    group.onpointermove = (event) => this.highlightNode(box, this.findCell(box, event), event);
    group.onfocus = () =>
      group.matches(":focus-visible") && this.highlightNode(box, undefined, null);
    group.onpointerleave = group.onblur = () => this.clearHighlight();
    // The second click of a double click would undo the first, or hit a box of the next frame.
    group.onclick = (event) => {
      if (event.detail > 1) return;
      this.getClickAction(box, this.findCell(box, event), event.shiftKey)?.run();
    };
    group.onkeydown = ({ key, shiftKey }) => {
      if (key === "Enter") this.getClickAction(box, undefined, shiftKey)?.run();
    };
    return group;
  }

  /**
   * Returns the cell of `box` under the pointer of `event`.
   * @param {Box} box
   * @param {MouseEvent} event
   */
  findCell(box, event) {
    const screenToScene = this.nodes[box.id].group.getScreenCTM()?.inverse();
    const { x, y } = new DOMPoint(event.x, event.y).matrixTransform(screenToScene);
    return box.cells.find(
      (cell) => x >= cell.x && x < cell.x + cell.width && y >= cell.y && y < cell.y + cell.height,
    );
  }

  /**
   * Returns the references of the row of `cell` in a record or table; in the header, or in a row
   * without any, those that are incident to `box`.
   * @param {Box} box
   * @param {Cell | undefined} cell
   */
  findReferences(box, cell) {
    const incident = this.references.filter(({ from, to }) => from === box.id || to === box.id);
    const fromRow = incident.filter(
      ({ from, cell: index }) => from === box.id && box.cells[index ?? -1]?.row === cell?.row,
    );
    return cell?.row && fromRow.length ? fromRow : incident;
  }

  /**
   * Highlights `box` with its references and their nodes, and shows its tooltip.
   * @param {Box} box
   * @param {Cell | undefined} cell The cell under the pointer.
   * @param {MouseEvent | null} event Null for keyboard focus.
   */
  highlightNode(box, cell, event) {
    this.clearHighlight();
    if (event?.buttons) return;
    const { group } = this.nodes[box.id];
    getElement("scene").classList.add("has-highlight");
    group.classList.add("highlighted");
    for (const reference of this.findReferences(box, cell))
      for (const item of [reference, this.nodes[reference.from], this.nodes[reference.to]])
        item.group?.classList.add("highlighted");

    const hint = this.getClickAction(box, cell, event?.shiftKey ?? false)?.hint;
    group.classList.toggle("clickable", hint !== undefined);
    const sizeText = box.bytes && `${box.bytes.toLocaleString("en")} bytes`;
    const heading = [box.name, box.kind, sizeText].filter(Boolean).join(" · ");
    const lines = [heading, box.source, box.address, cell?.tooltip, hint];
    showTooltip(group, lines.flatMap((line) => line || []), box.layout !== undefined);
  }

  clearHighlight() {
    const scene = getElement("scene");
    getElement("tooltip").hidden = true;
    scene.classList.remove("has-highlight");
    for (const group of scene.querySelectorAll(".highlighted"))
      group.classList.remove("highlighted");
  }

  /** @param {Box} box Its references to itself do not count. */
  hasSuccessors(box) {
    return this.references.some(({ from, to }) => from === box.id && to !== box.id);
  }

  /** @param {Box} box */
  toggleCollapsed(box) {
    if (!this.collapsedIds.delete(box.id)) this.collapsedIds.add(box.id);
    this.updateVisibility();
  }

  expandAll() {
    this.collapsedIds.clear();
    this.updateVisibility();
  }

  /**
   * Expands `box` and the collapsed boxes that hide it: those on one shortest path from a visible box.
   * @param {Box} box
   */
  revealBox(box) {
    /** @type {Map<number, number[]>} From each box that reaches `box`, its path of ids. */
    const paths = new Map([[box.id, [box.id]]]);
    for (const [id, path] of paths) {
      if (!this.nodes[id].group.classList.contains("hidden")) {
        for (const ancestorId of path) this.collapsedIds.delete(ancestorId);
        break;
      }
      for (const { from, to } of this.references)
        if (to === id && !paths.has(from)) paths.set(from, [from, ...path]);
    }
    this.updateVisibility();
  }

  /** Hides the nodes that are reachable only through collapsed nodes, by breadth-first search. */
  updateVisibility() {
    const { collapsedIds } = this;
    const successors = this.nodes.map(() => /** @type {number[]} */ ([]));
    for (const { from, to } of this.references) successors[from].push(to);
    const referencedIds = new Set(successors.flat());
    const rootIds = successors.keys().filter((id) => id === 0 || !referencedIds.has(id));
    const reachedIds = new Set(rootIds);
    for (const id of reachedIds)
      if (!collapsedIds.has(id)) successors[id].forEach((to) => reachedIds.add(to));

    const isVisible = (/** @type {number} */ id) => reachedIds.has(id) || !collapsedIds.size;
    for (const { box, group } of this.nodes) {
      group.classList.toggle("hidden", !isVisible(box.id));
      group.classList.toggle("collapsed", collapsedIds.has(box.id));
    }
    for (const { from, group } of this.references)
      group?.classList.toggle("hidden", !isVisible(from) || collapsedIds.has(from));
    this.clearHighlight();
  }

  /**
   * Highlights the boxes that match `query`, and returns them.
   * @param {string} query
   * @param {(box: Box) => string | undefined} getHiddenText
   */
  searchNodes(query, getHiddenText) {
    const matches = this.nodes.filter(({ box, group }) => {
      const texts = [box.name, box.source, box.label, getHiddenText(box), ...box.marks.map(({ text }) => text)];
      return group.classList.toggle("match", matchesQuery(texts.join("\n"), query));
    });
    getElement("scene").classList.toggle("has-matches", matches.length > 0);
    return matches.map(({ box }) => box);
  }

  /** @param {string | null | undefined} name The thunk under evaluation, if there is one. */
  setRunningThunk(name) {
    clearTimeout(this.runningTimerId);
    getElement("scene").querySelector(".running")?.classList.remove("running");
    const group = this.nodes.find(({ box }) => name && box.name === name)?.group;
    this.runningTimerId =
      group && setTimeout(() => group.classList.add("running"), RUNNING_INDICATOR_DELAY_MS);
  }
}
