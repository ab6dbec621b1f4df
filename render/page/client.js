// The HTTP client for src/session/web/routes.h: single requests, and long polling of the state.

/** @import { State } from "./common.js" */

const INITIAL_RETRY_DELAY_MS = 100;
const MAX_RETRY_DELAY_MS = 5000;
/** After this many consecutive failures, only one of RETRY_EVENTS starts another attempt. */
const MAX_TIMED_RETRY_COUNT = 100;
const RETRY_EVENTS = ["online", "focus", "pointerdown", "keydown"];

/**
 * Sends a request. For an error status, throws an Error whose message is the response body.
 * @param {string} path Relative to the page's URL.
 * @param {object} [body] If present, it is posted as JSON.
 */
export async function sendRequest(path, body) {
  // Without "no-store", the browser's cache queues a request behind another tab's for the same URL.
  const response = await fetch(path, {
    cache: "no-store",
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch((cause) => {
    throw new Error(`The request for "${path}" got no response.`, { cause });
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * Waits for the exponential backoff delay, or for one of RETRY_EVENTS if that comes first.
 * @param {number} failureCount Consecutive failures so far, at least 1.
 */
async function waitForRetry(failureCount) {
  const controller = new AbortController();
  const delayMs = Math.min(INITIAL_RETRY_DELAY_MS * 2 ** (failureCount - 1), MAX_RETRY_DELAY_MS);
  await new Promise((resolve) => {
    for (const type of RETRY_EVENTS) addEventListener(type, resolve, { signal: controller.signal });
    if (failureCount <= MAX_TIMED_RETRY_COUNT) setTimeout(resolve, delayMs);
  });
  controller.abort();
}

/**
 * Long-polls the state until the server reports that it has ended. A failed request is no evidence
 * of that, since a browser reports a closed port and a broken tunnel alike, so it is retried.
 * @param {(state: State) => void} onState Called on each change, and after a reconnection.
 * @param {(willRetry: boolean) => void} onDisconnect Called when a retry has failed too.
 */
export async function pollState(onState, onDisconnect) {
  /** @type {State | undefined} */
  let state;
  let failureCount = 0;
  while (!state?.ended) {
    // No state has version 0, so the server responds to that at once.
    const knownVersion = state && !failureCount ? state.version : 0;
    const query = `seen=${knownVersion}&frame=${state?.frame?.serial ?? 0}`;
    /** @type {State | null} */
    const nextState = await sendRequest(`state?${query}`)
      .then((response) => response.json())
      .catch(() => null);
    if (!nextState) {
      failureCount++;
      if (failureCount > 1) onDisconnect(failureCount <= MAX_TIMED_RETRY_COUNT);
      await waitForRetry(failureCount);
      continue;
    }
    failureCount = 0;
    state = { ...nextState, frame: nextState.frame ?? state?.frame ?? null };
    if (state.version !== knownVersion) onState(state);
  }
}
