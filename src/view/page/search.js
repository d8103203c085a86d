/** The search box, and the steps from match to match. */
import {attempt, debounced} from "./activity.js";
import {buttonById, byId, fill} from "./dom.js";
import {feed} from "./feed.js";
import {counted} from "./format.js";
import {matches, matchingRows, searchFor, searchQuery} from "./matches.js";
import {markRows, reveal, visit} from "./navigation.js";
import {ask, report} from "./source.js";
import {change, view, visibleWindow, watch} from "./view.js";

const DIRECTIONS = /** @type {const} */ (["previous", "next", "longest"]);
const TYPING_PAUSE = 250; // milliseconds
const input = /** @type {HTMLInputElement} */ (byId("search"));

/** Each step starts from the match before it, so they run in turn. */
let steps = Promise.resolve();

/** Marks the matching row after or before the marked one. @param {number} direction 1 or -1 */
function goToRow(direction) {
  const found = matchingRows();
  const marked = found.indexOf(view.marks[0]?.row);
  markRows([{row: found[marked < 0 ? 0 : (marked + direction + found.length) % found.length], role: "match"}]);
}

/** @param {typeof DIRECTIONS[number]} go */
export function goToMatch(go) {
  if (matchingRows().length) return goToRow(go === "previous" ? -1 : 1);
  const take = async () => {
    if (report || !matches()?.size) return;
    const call = view.selected;
    const {from, until} = visibleWindow();
    const start =
      call && matches()?.has(call.function)
        ? {time: call.start, row: call.row, depth: call.depth}
        : {time: go === "next" ? from - 1 : until};
    const {match} = await ask("search", {...searchQuery(), go, ...(go === "longest" ? {} : start)});
    if (match && go === "longest") reveal(match, match);
    else if (match) visit(match);
  };
  const before = steps;
  steps = attempt(() => before.then(take));
}

/** Marks one function, and jumps to its longest call. @param {number} index */
export function goToLongest(index) {
  change({search: searchFor(index)});
  goToMatch("longest");
}

/** Marks a function, and jumps to its longest call on one call path. @param {number} index @param {number} path */
export function goToLongestOnPath(index, path) {
  change({search: searchFor(index)});
  if (report) return;
  void attempt(async () => {
    const {match} = await ask("search", {path, go: "longest"});
    if (match) reveal(match, match);
  });
}

function describeMatches() {
  const functions = matches();
  if (functions) return counted(functions.size, "function");
  if (matchingRows().length) return counted(matchingRows().length, "row");
  return view.search.trim() && "No match";
}

export function focusSearch() {
  input.focus();
  input.select();
}

export function startSearch() {
  const status = byId("search-status");
  const want = feed(
    (/** @type {import("./types.js").Query} */ query) => ask("search", {...query, go: "longest"}),
    ({count}) => fill(status, counted(count, "call")),
  );
  const countCalls = debounced(80, () => want(matches()?.size && !report ? searchQuery() : null));
  const showFirstRow = debounced(TYPING_PAUSE, () => {
    if (matchingRows().length && !matchingRows().includes(view.marks[0]?.row)) goToRow(1);
  });
  input.oninput = () => {
    change({search: input.value});
    showFirstRow();
  };
  input.onkeydown = (event) => {
    if (event.key === "Enter") goToMatch(event.shiftKey ? "previous" : "next");
    if (event.key !== "Escape") return;
    change({search: ""});
    input.blur();
  };
  for (const go of DIRECTIONS) byId(go).onclick = () => goToMatch(go);
  watch(
    () => [view.search],
    () => {
      if (input.value !== view.search) input.value = view.search;
      for (const go of DIRECTIONS) buttonById(go).disabled = !matches() && (go === "longest" || !matchingRows().length);
      fill(status, describeMatches());
      want(null);
      countCalls();
    },
  );
}
