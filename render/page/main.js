// The entry point: the controls and the state. Frames are embedded in the file or sent by a server.
import { HeapBrowser } from "./browser.js";
import { pollState, sendRequest } from "./client.js";
import { createElement, getElement, getInput } from "./common.js";
import { renderTextView } from "./forms.js";
import { Graph, serializeSvg } from "./graph.js";

/** @import { Box, Command, Frame, State } from "./common.js" */
/** @import { GetClickAction } from "./graph.js" */

const SERVER_EXPORT_FORMATS = ["svg", "png", "pdf", "ps", "dot", "json", "txt", "html"];
/** GHCi interrupts a thunk at its next allocation, which is far sooner than this. */
const STOP_TIMEOUT_MS = 1500;
/** The clause of a note that names a command-line option, which a page cannot give. */
const OPTION_ADVICE_PATTERN = /;[^;\n]* --\w.*/g;

/** @type {Frame[] | null} Null if the page comes from a server. */
const embeddedFrames = JSON.parse(getElement("data").textContent);
const searchInput = getInput("search");
const graph = new Graph(getClickAction);
/** @type {HeapBrowser | undefined} Created by the first state from `serve`. */
let heapBrowser;

/** @type {State} */
let state = {
  version: 0,
  position: 0,
  count: embeddedFrames?.length ?? 0,
  asText: false,
  frame: null,
};
/** @type {Box[]} The boxes that match the search query, as a circular queue. */
let matchQueue = [];
/** The server is expanding a box that hides a match, and its next frame will show that match. */
let isRevealingMatch = false;
/** @type {string | null} Why this tab's last action failed. */
let actionError = null;
/** @type {string | null} Set while the server is unreachable. */
let connectionError = null;
/** @type {number | undefined} Runs from a request to stop until the thunk has stopped. */
let stopTimerId;
let hasStopTimedOut = false;

const getServerName = () => (state.ghci ? "GHCi" : "heapvis");

/** Tests whether the server accepts actions on the current frame. */
const isFrameLive = () => !embeddedFrames && !state.ended && state.position === state.count - 1;

/** An earlier frame is expanded into a new one, which shows its values as they are now. */
const canExpandOnServer = () => Boolean(state.canExpand && !state.ended);

/** @param {Box} box */
const getHiddenText = ({ identity = "" }) =>
  canExpandOnServer() ? state.frame?.hiddenTexts?.[identity] : undefined;

function getMessage() {
  if (state.ended) return `${getServerName()} has ended, so this page no longer updates.`;
  if (hasStopTimedOut)
    return `Stop cannot interrupt ${state.forcing}: it is in a foreign call, or in a loop that never allocates. Wait, or end GHCi.`;
  const progress = state.forcing ? `Evaluating ${state.forcing}…` : null;
  // The graph's caption already reports truncation, so only the text view shows those notes.
  const notes = state.frame?.notes?.filter((note) => state.asText || !note.includes("…")) ?? [];
  const noteText = notes.join("\n").replaceAll(OPTION_ADVICE_PATTERN, "");
  return connectionError ?? actionError ?? progress ?? state.message ?? noteText;
}

function renderMessage() {
  getElement("message").textContent = getMessage();
  getElement("terminate").hidden = !hasStopTimedOut;
}

function updateStopTimer() {
  if (state.isStopping && !state.ended) {
    stopTimerId ??= setTimeout(() => {
      hasStopTimedOut = true;
      renderMessage();
    }, STOP_TIMEOUT_MS);
    return;
  }
  clearTimeout(stopTimerId);
  stopTimerId = undefined;
  hasStopTimedOut = false;
}

/**
 * Performs an action of src/session/web/routes.h. Embedded frames support only "go" and "switch".
 * @param {string} action
 * @param {{index?: number, target?: string}} [parameters]
 */
async function dispatchAction(action, parameters) {
  if (embeddedFrames) {
    const position = parameters?.index ?? state.position;
    const asText = state.asText !== (action === "switch");
    return renderState({ ...state, position, asText, frame: embeddedFrames[position] });
  }
  getElement("heading").classList.add("busy");
  actionError = null;
  await sendRequest("act", { action, frame: state.frame?.serial, ...parameters }).catch((error) => {
    actionError = error.message;
  });
  renderMessage();
  getElement("heading").classList.remove("busy");
}

/**
 * Returns a function that forces the thunk `name`, or undefined if it cannot be forced.
 * @param {string | undefined} name
 */
function getForceHandler(name) {
  const canForce = state.ghci && isFrameLive() && name && state.frame?.thunks?.includes(name);
  return canForce ? () => void dispatchAction("force", { target: name }) : undefined;
}

/** @type {GetClickAction} */
function getClickAction(box, cell, prefersToggle) {
  const forceThunk = !prefersToggle && cell?.text !== "…" && getForceHandler(box.name);
  if (forceThunk) return { hint: "Click to evaluate", run: forceThunk };

  const target = box.identity;
  const usesServer = canExpandOnServer() && target && box.kind !== "root";
  const isTruncated = box.kind === "elided" || box.cells.some(({ text }) => text === "…");
  if (usesServer && isTruncated && !(prefersToggle && graph.hasSuccessors(box)))
    return { hint: "Click to expand", run: () => dispatchAction("expand", { target }) };
  if (!graph.hasSuccessors(box)) return undefined;
  // GHCi's own commands print what its page shows, so it has to know what is collapsed.
  const collapsesOnServer = usesServer && state.ghci && isFrameLive();
  return {
    hint: graph.collapsedIds.has(box.id) ? "Click to expand" : "Click to collapse",
    run: () =>
      collapsesOnServer ? dispatchAction("collapse", { target }) : graph.toggleCollapsed(box),
  };
}

/**
 * @param {string} format
 * @param {string} href
 */
const createDownloadLink = (format, href) =>
  createElement("a", { href, download: `heap.${format}` }, format);

/**
 * @param {string} format
 * @param {() => string} getContent Called when the link is clicked.
 */
function createBlobLink(format, getContent) {
  const link = createDownloadLink(format, "#");
  link.onclick = () => link.setAttribute("href", URL.createObjectURL(new Blob([getContent()])));
  return link;
}

/** @param {Frame} frame */
function renderExportLinks(frame) {
  const links = embeddedFrames
    ? [createBlobLink("svg", () => serializeSvg(frame)), createBlobLink("txt", () => frame.text)]
    : SERVER_EXPORT_FORMATS.map((format) => createDownloadLink(format, `heap.${format}`));
  getElement("export-links").replaceChildren(...links);
}

/** @param {Frame} frame */
function renderFrame(frame) {
  const { documentElement } = document;
  documentElement.style.setProperty("--background-color", frame.background);
  documentElement.classList.toggle("dark", frame.background < "#8");
  const rootLabels = frame.nodes.filter(({ kind }) => kind === "root").map(({ label }) => label);
  const title = [frame.title ?? rootLabels.join(", "), "heapvis"].filter(Boolean).join(" · ");
  if (!state.browser) document.title = title;
  getElement("step").textContent = frame.step ?? frame.title ?? "";
  // Embedded frames share one scene size, so a box with unchanged coordinates does not move.
  const frames = embeddedFrames ?? [frame];
  const sceneSize = {
    width: Math.max(...frames.map(({ width }) => width)),
    height: Math.max(...frames.map(({ height }) => height)),
  };
  graph.renderFrame(frame, sceneSize, frame.step?.match(/^:eval (.+)/)?.[1]);
  renderExportLinks(frame);
}

function applySearchQuery() {
  const query = searchInput.value;
  matchQueue = graph.searchNodes(query, getHiddenText);
  const matchCount = state.asText
    ? renderTextView(state.frame?.text ?? "", query, getForceHandler)
    : matchQueue.length;
  const noun = matchCount === 1 ? "match" : "matches";
  getElement("match-count").textContent = query && `${matchCount} ${noun}`;
}

/** @param {Box | undefined} box A box that matches the query, or hides a match. */
async function revealMatch(box) {
  isRevealingMatch = box !== undefined && getHiddenText(box) !== undefined;
  if (!box) return;
  graph.revealBox(box);
  graph.camera.centerRect(box);
  if (!isRevealingMatch) return;
  await dispatchAction("expand", { target: box.identity });
  if (actionError) isRevealingMatch = false;
}

/**
 * Continues revealMatch() with a match that the expansion has uncovered.
 * @param {Frame} previousFrame
 */
function revealUncoveredMatch({ nodes }) {
  const previousIdentities = new Set(nodes.map(({ identity }) => identity));
  revealMatch(matchQueue.find(({ identity }) => !previousIdentities.has(identity)));
}

function getHint() {
  if (state.position < state.count - 1 && !embeddedFrames) return "This is not the latest frame.";
  const clickHint = state.ghci && !state.ended ? "Click a thunk to evaluate it. " : "";
  return state.asText ? clickHint : `${clickHint}Drag to pan, scroll to zoom.`;
}

/** @param {State} nextState */
function renderState(nextState) {
  const { frame, position, count, asText, forcing, ended, ghci } = nextState;
  const previousFrame = state.frame;
  const isNewFrame = frame && (!previousFrame || frame.serial !== previousFrame.serial);
  state = nextState;
  if (isNewFrame) renderFrame(frame);
  graph.setRunningThunk(ended ? null : forcing);
  applySearchQuery();
  if (isNewFrame && isRevealingMatch && previousFrame) revealUncoveredMatch(previousFrame);

  getElement("history").hidden = count < 2;
  getElement("frame-number").textContent = `${position + 1} / ${count}`;
  getElement("back").toggleAttribute("disabled", position === 0);
  getElement("forward").toggleAttribute("disabled", position >= count - 1);
  getElement("switch").textContent = asText ? "Graph" : "Text";
  getElement("graph").toggleAttribute("hidden", asText || !frame?.nodes.length);
  getElement("text-view").hidden = !asText;
  const placeholder = getElement("placeholder");
  placeholder.hidden = Boolean(frame?.nodes.length);
  placeholder.textContent = ghci ? "Type :view and an expression in GHCi." : "";
  getElement("update").hidden = Boolean(embeddedFrames || ended || state.browser?.canUpdate === false);
  getElement("stop").hidden = !forcing || Boolean(ended);
  getElement("hint").textContent = getHint();
  updateStopTimer();
  renderMessage();
}

function createHeapBrowser() {
  heapBrowser = new HeapBrowser((target) => {
    graph.camera.isUserPositioned = false;
    return dispatchAction("draw", { target });
  });
  searchInput.placeholder = "Search";
  addCommands(heapBrowser.listCommands());
  addCommands([{ key: "Escape", buttonId: "cancel", run: () => dispatchAction("cancel") }]);
  return heapBrowser;
}

/** @param {State} nextState */
function handleState(nextState) {
  const { frame, forcing, browser } = nextState;
  if (browser) (heapBrowser ?? createHeapBrowser()).setStatus(browser, connectionError !== null);
  const hasChanged = frame?.serial !== state.frame?.serial || forcing !== state.forcing;
  if (hasChanged || connectionError) actionError = null;
  connectionError = null;
  renderState(nextState);
}

/** @param {boolean} willRetry */
function handleDisconnect(willRetry) {
  const nextStep = willRetry ? "Reconnecting…" : "Click to reconnect.";
  connectionError = `No connection to ${getServerName()}. ${nextStep}`;
  renderMessage();
}

/** @param {number} index Ignored if it is out of range. */
function selectFrame(index) {
  if (index >= 0 && index < state.count && !state.browser) dispatchAction("go", { index });
}

function restoreView() {
  graph.expandAll();
  if (isFrameLive()) dispatchAction("restore");
}

/** @type {Map<string, () => unknown>} */
const commandsByKey = new Map();

/** @param {Command[]} commands Each replaces an earlier one with its key. */
function addCommands(commands) {
  for (const { key, buttonId, run } of commands) {
    commandsByKey.set(key, run);
    // A double click on Update would otherwise measure the growth between its two captures.
    if (buttonId) getElement(buttonId).onclick = ({ detail }) => (key !== "u" || detail <= 1) && run();
  }
}

addCommands([
  { key: "ArrowLeft", buttonId: "back", run: () => selectFrame(state.position - 1) },
  { key: "ArrowRight", buttonId: "forward", run: () => selectFrame(state.position + 1) },
  { key: "Home", run: () => selectFrame(0) },
  { key: "End", run: () => selectFrame(state.count - 1) },
  { key: "t", buttonId: "switch", run: () => dispatchAction("switch") },
  { key: "f", buttonId: "fit", run: () => graph.camera.fitScene(true) },
  { key: "+", run: () => graph.camera.zoomBy(1.25) },
  { key: "-", run: () => graph.camera.zoomBy(0.8) },
  { key: "r", buttonId: "restore", run: restoreView },
  { key: "u", buttonId: "update", run: () => dispatchAction("update") },
  { key: "Escape", buttonId: "stop", run: () => dispatchAction("stop") },
  { key: "/", run: () => searchInput.focus() },
]);

getElement("terminate").onclick = () => dispatchAction("terminate");
getElement("export-links").onclick = () => getElement("export").removeAttribute("open");

document.onkeydown = (event) => {
  const run = commandsByKey.get(event.key);
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const isTyping = event.target instanceof Element && event.target.matches("input, select");
  if (!run || isTyping || hasModifier || event.defaultPrevented) return;
  event.preventDefault();
  run();
};

searchInput.oninput = applySearchQuery;
searchInput.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") searchInput.blur();
  if (key !== "Enter" || !matchQueue.length) return;
  revealMatch(matchQueue[0]);
  matchQueue.push(...matchQueue.splice(0, 1));
});

if (embeddedFrames) selectFrame(0);
else pollState(handleState, handleDisconnect);
