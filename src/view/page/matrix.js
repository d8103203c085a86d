/** The panel with the communication matrix: senders down, receivers across. A cell may be a block of processes. */
/** @import {Matrix, Pair, Party, Query, Window} from "./types.js" */
import {byId, div, element, facts, fill, placeholder} from "./dom.js";
import {feed} from "./feed.js";
import {bytes, count, counted, roundStep} from "./format.js";
import {nameLabels} from "./names.js";
import {markRows} from "./navigation.js";
import {ask, report} from "./source.js";
import {Surface} from "./surface.js";
import {ink, theme} from "./theme.js";
import {hideTooltip, showTooltip} from "./tooltip.js";
import {info} from "./trace.js";
import {refresh, watch} from "./view.js";

const MARGIN = {left: 44, top: 18};
/** From little to much. It darkens steadily, so it reads without colour too. */
const RAMP = ["#f9d9c6", "#f6b896", "#f19468", "#e2602b", "#c04a15", "#93340b", "#662205"];

/** @typedef {{i: number, j: number, messages: number, size: number}} Cell */

const grid = new Surface(byId("matrix-grid"));
/** @type {Matrix} */
let matrix = {
  state: "loading",
  senders: [0, 0],
  receivers: [0, 0],
  step: 1,
  down: [],
  across: [],
  cells: [],
  pairs: {size: [], messages: []},
};
/** @type {Cell[]} The heaviest first. */
let cells = [];
/** @type {"size" | "messages"} */
let measure = "size";
/** @type {Window | null} */
let shownWindow = null;
/** @type {Query} The block that was zoomed into. */
let block = {};

/** The first and last position of a cell along one axis. @param {number[]} side @param {number} at */
const rangeOf = ([first, last], at) => [first + at * matrix.step, Math.min(first + (at + 1) * matrix.step - 1, last)];
/** @param {Party} party */
const nameOf = ({name, number, row}) => `${name || `Process ${number}`}${row === -1 ? " (not selected)" : ""}`;
/** @param {Party[]} ends */
const nameOfRange = (ends) => [...new Set(ends.map(nameOf))].join(" to ");
const cellSize = () =>
  Math.min((grid.width - MARGIN.left) / matrix.across.length, (grid.height - MARGIN.top) / matrix.down.length);
const ramp = () => (theme() === "dark" ? [...RAMP].reverse() : RAMP);

function draw() {
  const context = grid.clear();
  const size = cellSize();
  if (!cells.length || size <= 0) return;
  const [down, across] = [matrix.down.length, matrix.across.length];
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
    context.fillText(String(matrix.down[i][0].number), MARGIN.left - 6, MARGIN.top + (i + 0.5) * size);
  context.textAlign = "center";
  for (let j = 0; j < across; j += roundStep(36 / size))
    context.fillText(String(matrix.across[j][0].number), MARGIN.left + (j + 0.5) * size, MARGIN.top / 2);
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
  grid.canvas.style.cursor = cell && actionOf(cell) ? "pointer" : "";
  if (!cell) return hideTooltip();
  const ends = facts([
    ["From", nameOfRange(matrix.down[cell.i])],
    ["To", nameOfRange(matrix.across[cell.j])],
  ]);
  showTooltip(event, div("title", `${counted(cell.messages, "message")}, ${bytes(cell.size)}`), ends);
}

/** What marks a pair's rows, or null if the timeline has neither. @param {Party} sender @param {Party} receiver */
function marking(sender, receiver) {
  const marks = [
    {row: sender.row ?? -1, role: "sends"},
    {row: receiver.row ?? -1, role: "receives"},
  ];
  return marks.some(({row}) => row >= 0) ? () => markRows(marks) : null;
}

/** What a click on a cell does, or null. A block opens, which takes a server. @param {Cell} cell */
function actionOf({i, j}) {
  if (matrix.step === 1) return marking(matrix.down[i][0], matrix.across[j][0]);
  const [senders, receivers] = [rangeOf(matrix.senders, i).join("-"), rangeOf(matrix.receivers, j).join("-")];
  return report ? null : () => zoomTo({senders, receivers});
}

/** @param {Pair[]} pairs */
function pairRows(pairs) {
  const labelOf = nameLabels(pairs.flatMap(({sender, receiver}) => [nameOf(sender), nameOf(receiver)]));
  return pairs.map(({sender, receiver, messages, size}) => {
    const onclick = marking(sender, receiver);
    return element(
      "tr",
      {onclick, className: onclick ? "" : "inert"},
      element("td", {}, element(onclick ? "button" : "div", {className: "entry"}, labelOf(nameOf(sender)))),
      element("td", {}, labelOf(nameOf(receiver))),
      ...[count(messages), bytes(size)].map((text) => element("td", {}, text)),
    );
  });
}

function emptyState() {
  if (!info.messages && info.partial)
    return placeholder("No messages in what was read", "The rest of the run may have some.");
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
  fill(byId("matrix-pairs"), ...pairRows(matrix.pairs[measure]));
  for (const name of ["size", "messages"]) byId(`by-${name}`).setAttribute("aria-pressed", String(name === measure));
  refresh();
}

const want = feed(
  (/** @type {Query} */ query) => ask("matrix", query),
  (answer) => {
    matrix = answer;
    show();
  },
  byId("matrix"),
);

/** @param {Query} part */
function zoomTo(part) {
  block = part;
  want(shownWindow && {...shownWindow, ...block, size: 100});
}

/** @type {import("./panels.js").Panel} */
export function matrixPanel() {
  Object.assign(grid.canvas, {onpointermove: hover, onpointerleave: hideTooltip});
  grid.canvas.onclick = (event) => {
    const cell = cellAt(event);
    if (cell) actionOf(cell)?.();
  };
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
