/** The panel with the communication matrix: senders down, receivers across. A cell may be a block of processes. */
/** @import {Matrix, Query, Window} from "./types.js" */
import {byId, div, element, facts, fill, placeholder, span} from "./dom.js";
import {feed} from "./feed.js";
import {bytes, count, counted, roundStep} from "./format.js";
import {showingRow} from "./navigation.js";
import {ask, report} from "./source.js";
import {Surface} from "./surface.js";
import {ink, theme} from "./theme.js";
import {hideTooltip, showTooltip} from "./tooltip.js";
import {info, processName, rows} from "./trace.js";
import {step as undoable} from "./undo.js";
import {refresh, watch} from "./view.js";

const MARGIN = {left: 44, top: 18};
const HEAVIEST = 50;
/** From little to much. It darkens steadily, so it reads without colour too. */
const RAMP = ["#f9d9c6", "#f6b896", "#f19468", "#e2602b", "#c04a15", "#93340b", "#662205"];

/** @typedef {{i: number, j: number, messages: number, size: number}} Cell */

const grid = new Surface(byId("matrix-grid"));
/** @type {Matrix} */
let matrix = {state: "loading", senders: [0, 0], receivers: [0, 0], step: 1, cells: []};
/** @type {Cell[]} The heaviest first. */
let cells = [];
/** @type {"size" | "messages"} */
let measure = "size";
/** @type {Window | null} */
let shownWindow = null;
/** @type {Query} The block that was zoomed into. */
let block = {};

/** The first and last process of a cell along one side. @param {number[]} side @param {number} at */
const rangeOf = ([first, last], at) => [first + at * matrix.step, Math.min(first + (at + 1) * matrix.step - 1, last)];
/** @param {number[]} side @param {number} at */
const nameOf = (side, at) => [...new Set(rangeOf(side, at))].map(processName).join(" to ");
/** @param {number[]} side */
const cellsAlong = ([first, last]) => Math.ceil((last - first + 1) / matrix.step);
const cellSize = () =>
  Math.min(
    (grid.width - MARGIN.left) / cellsAlong(matrix.receivers),
    (grid.height - MARGIN.top) / cellsAlong(matrix.senders),
  );
const ramp = () => (theme() === "dark" ? [...RAMP].reverse() : RAMP);

function draw() {
  const context = grid.clear();
  const size = cellSize();
  if (!cells.length || size <= 0) return;
  const [down, across] = [matrix.senders, matrix.receivers].map(cellsAlong);
  const side = size >= 8 ? size - 1 : Math.max(size, 1);
  const shades = ramp();
  context.fillStyle = ink.raised;
  context.fillRect(MARGIN.left, MARGIN.top, across * size, down * size);
  for (const cell of cells) {
    context.fillStyle = shades[Math.floor((cell[measure] / (cells[0][measure] || 1)) * (shades.length - 1))];
    context.fillRect(MARGIN.left + cell.j * size, MARGIN.top + cell.i * size, side, side);
  }
  Object.assign(context, {fillStyle: ink.muted, textAlign: "right"});
  for (let i = 0; i < down; i += roundStep(18 / size))
    context.fillText(String(rangeOf(matrix.senders, i)[0]), MARGIN.left - 6, MARGIN.top + (i + 0.5) * size);
  context.textAlign = "center";
  for (let j = 0; j < across; j += roundStep(36 / size))
    context.fillText(String(rangeOf(matrix.receivers, j)[0]), MARGIN.left + (j + 0.5) * size, MARGIN.top / 2);
  byId("matrix-ramp").style.background = `linear-gradient(to right, ${shades})`;
}

/** @param {MouseEvent} event */
function cellAt(event) {
  const {x, y} = grid.pointOf(event);
  const [i, j] = [y - MARGIN.top, x - MARGIN.left].map((offset) => Math.floor(offset / cellSize()));
  return cells.find((cell) => cell.i === i && cell.j === j);
}

/** @param {PointerEvent} event */
function hover(event) {
  const cell = cellAt(event);
  if (!cell) return hideTooltip();
  const ends = facts([
    ["From", nameOf(matrix.senders, cell.i)],
    ["To", nameOf(matrix.receivers, cell.j)],
  ]);
  showTooltip(event, div("title", `${counted(cell.messages, "message")}, ${bytes(cell.size)}`), ends);
}

/** Scrolls the timeline to the sender, and zooms into a block. @param {Cell | undefined} cell */
function choose(cell) {
  if (!cell) return;
  const [senders, receivers] = [rangeOf(matrix.senders, cell.i), rangeOf(matrix.receivers, cell.j)];
  const row = rows.process.findIndex((process) => process >= senders[0]);
  if (row >= 0) undoable(showingRow(row));
  if (matrix.step > 1 && !report) zoomTo({senders: senders.join("-"), receivers: receivers.join("-")});
}

/** @param {Cell} cell */
const pair = (cell) =>
  element(
    "tr",
    {onclick: () => choose(cell)},
    element("td", {}, element("button", {className: "entry"}, span("name", nameOf(matrix.senders, cell.i)))),
    ...[nameOf(matrix.receivers, cell.j), count(cell.messages), bytes(cell.size)].map((text) =>
      element("td", {}, text),
    ),
  );

function emptyState() {
  if (!info.messages) return placeholder("No messages", "This trace has no point-to-point messages.");
  if (matrix.state === "loading") return placeholder("Matching messages…");
  return placeholder(matrix.state === "failed" ? "Messages could not be matched" : "No messages in this window");
}

function show() {
  cells = Array.from({length: matrix.cells.length / 4}, (_, at) => {
    const [i, j, messages, size] = matrix.cells.slice(at * 4, at * 4 + 4);
    return {i, j, messages, size};
  }).sort((a, b) => b[measure] - a[measure]);
  byId("matrix-content").hidden = !cells.length;
  byId("matrix-back").hidden = !block.senders;
  fill(byId("matrix-empty"), !cells.length && emptyState());
  fill(byId("matrix-most"), cells[0] && (measure === "size" ? bytes : count)(cells[0][measure]));
  fill(byId("matrix-pairs"), ...cells.slice(0, HEAVIEST).map(pair));
  for (const name of ["size", "messages"]) byId(`by-${name}`).setAttribute("aria-pressed", String(name === measure));
  refresh();
}

const want = feed(
  (/** @type {Query} */ query) => ask("matrix", query),
  (answer) => {
    matrix = answer;
    show();
  },
);

/** @param {Query} part */
function zoomTo(part) {
  block = part;
  want(shownWindow && {...shownWindow, ...block, size: 100});
}

/** @type {import("./panels.js").Panel} */
export function matrixPanel() {
  Object.assign(grid.canvas, {onpointermove: hover, onpointerleave: hideTooltip});
  grid.canvas.onclick = (event) => choose(cellAt(event));
  byId("matrix-back").onclick = () => zoomTo({});
  for (const name of /** @type {const} */ (["size", "messages"]))
    byId(`by-${name}`).onclick = () => {
      measure = name;
      show();
    };
  watch(() => [cells, ...grid.inputs], draw);
  return (window) => {
    shownWindow = window;
    zoomTo(block);
  };
}
