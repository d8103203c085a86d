/** The keyboard. One table gives both the actions and the list in the help. */
import {toggleCriticalPath} from "./critical.js";
import {byId, element, fill} from "./dom.js";
import {followHoveredArrow} from "./hover.js";
import {scroller} from "./layout.js";
import {
  clearSelection,
  pan,
  revealSelected,
  scaleRows,
  scrollRows,
  showAll,
  toggleAllRows,
  zoom,
} from "./navigation.js";
import {PANELS, togglePanel} from "./panels.js";
import {focusSearch, goToMatch} from "./search.js";
import {report} from "./source.js";
import {toggleTheme} from "./theme.js";
import {hasArrows} from "./trace.js";
import {redo, undo} from "./undo.js";
import {change, view} from "./view.js";

export const showHelp = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();

/** A key that is held down is one step to undo. */
let press = {};

/** @type {[string[], string, (key: string) => void][]} */
const KEYS = [
  [["w", "+", "="], "Zoom in", () => zoom(2 / 3, 0.5, press)],
  [["s", "-"], "Zoom out", () => zoom(3 / 2, 0.5, press)],
  [["a", "ArrowLeft"], "Earlier", () => pan(-0.2, press)],
  [["d", "ArrowRight"], "Later", () => pan(0.2, press)],
  [["0"], "Whole run", showAll],
  [["f"], "Zoom to the selected call", revealSelected],
  [["ArrowUp", "ArrowDown"], "Scroll", (key) => scrollRows(key === "ArrowUp" ? -60 : 60)],
  [
    ["PageUp", "PageDown"],
    "Scroll by a page",
    (key) => scrollRows(scroller.clientHeight * (key === "PageUp" ? -0.9 : 0.9)),
  ],
  [["Home", "End"], "First or last row", (key) => scrollRows(key === "Home" ? -Infinity : Infinity)],
  [["[", "]"], "Lower or taller rows", (key) => scaleRows(key === "[" ? 3 / 4 : 4 / 3, press)],
  [["e"], "Expand or collapse all rows", toggleAllRows],
  [["m"], "Arrows for messages and launches", () => change({arrows: !view.arrows})],
  [["o"], "The other end of the arrow under the pointer", followHoveredArrow],
  [["c"], "The critical path", toggleCriticalPath],
  [["/"], "Search", focusSearch],
  [["n", "p"], "Next or previous match", (key) => goToMatch(key === "n" ? "next" : "previous")],
  [["l"], "Longest match", () => goToMatch("longest")],
  [["z", "y"], "Undo or redo", (key) => (key === "z" ? undo() : redo())],
  [["1", "2", "3", "4"], "Panels", (key) => togglePanel(Object.keys(PANELS)[Number(key) - 1])],
  [["t"], "Light or dark", toggleTheme],
  [["Escape"], "Clear the selection and the search", clearSelection],
  [["?"], "This help", showHelp],
];

/** The keys that can do something here. A report has no single calls, stacks or arrows. */
function offeredKeys() {
  const useless = report ? ["e", "m", "o", "n", "l"] : hasArrows() ? [] : ["m", "o"];
  return KEYS.filter(([[key]]) => !useless.includes(key));
}

/** @type {Record<string, string>} */
const CAPTIONS = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  PageUp: "PgUp",
  PageDown: "PgDn",
  Escape: "Esc",
};

/** @param {KeyboardEvent} event */
function handle(event) {
  const typing = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
  if (typing || document.querySelector("dialog[open]")) return;
  let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // Many keyboards need AltGr or Option for the brackets. Other shortcuts belong to the browser.
  const modified = event.metaKey || event.ctrlKey || event.altKey;
  if (modified && !(event.altKey ? ["[", "]"] : ["z", "y"]).includes(key)) return;
  if (key === "z" && event.shiftKey) key = "y";
  const entry = offeredKeys().find(([keys]) => keys.includes(key));
  if (!entry) return;
  event.preventDefault();
  if (!event.repeat) press = {};
  entry[2](key);
}

export function startKeys() {
  const caption = (/** @type {string} */ key) =>
    element("kbd", {}, CAPTIONS[key] ?? key[0].toUpperCase() + key.slice(1));
  fill(
    byId("keys"),
    ...offeredKeys().flatMap(([keys, text]) => [element("dt", {}, ...keys.map(caption)), element("dd", {}, text)]),
  );
  addEventListener("keydown", handle);
}
