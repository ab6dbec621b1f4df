// The text view of a frame. Hovering over a name highlights its occurrences; thunks are buttons.
import { createElement, getElement } from "./common.js";

/** A string literal, a character literal or a name. Literals match so that no name does in them. */
const TOKEN_PATTERN = /("(?:\\.|[^"\\\n])*"|'(?:\\.[^']*|[^'\\])'|(?<![\w'.<])[tfb]\d+(?![\w']))/u;

/**
 * Splits `text` into strings and a <mark> element for each match of `query`.
 * @param {string} text
 * @param {string} query
 */
function highlightMatches(text, query) {
  if (!query) return [text];
  return text
    .split(new RegExp(`(${RegExp.escape(query)})`, "i"))
    .map((substring, index) => (index % 2 ? createElement("mark", {}, substring) : substring));
}

/**
 * @param {string} text
 * @param {string} query
 * @param {(name: string) => (() => void) | undefined} getClickHandler
 * @returns {number} The number of matches of `query`.
 */
export function renderTextView(text, query, getClickHandler) {
  const textView = getElement("text-view");
  textView.replaceChildren();
  for (const [index, token] of text.split(TOKEN_PATTERN).entries()) {
    const isName = index % 2 === 1 && /^\w/.test(token);
    const onclick = (isName && getClickHandler(token)) || null;
    const children = highlightMatches(token, query);
    const element = createElement(onclick ? "button" : "span", { onclick }, ...children);
    textView.append(element);
    if (!isName) continue;
    element.dataset.name = token;
    element.onpointerenter = element.onpointerleave = ({ type }) => {
      for (const occurrence of textView.querySelectorAll(`[data-name=${token}]`))
        occurrence.classList.toggle("highlighted", type === "pointerenter");
    };
  }
  return textView.querySelectorAll("mark").length;
}
