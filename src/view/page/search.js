/** The search box, and the steps from match to match. */
import {attempt, debounced} from "./activity.js";
import {buttonById, byId, fill} from "./dom.js";
import {feed} from "./feed.js";
import {counted} from "./format.js";
import {matches, searchFor, searchQuery} from "./matches.js";
import {reveal, visit} from "./navigation.js";
import {ask, report} from "./source.js";
import {change, view, visibleWindow, watch} from "./view.js";

const DIRECTIONS = /** @type {const} */ (["previous", "next", "longest"]);
const input = /** @type {HTMLInputElement} */ (byId("search"));

/** Each step starts from the match before it, so they run in turn. */
let steps = Promise.resolve();

/** @param {typeof DIRECTIONS[number]} go */
export function goToMatch(go) {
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
  input.oninput = () => change({search: input.value});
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
      const found = matches();
      if (input.value !== view.search) input.value = view.search;
      for (const go of DIRECTIONS) buttonById(go).disabled = !found?.size;
      fill(status, found && (found.size ? counted(found.size, "function") : "No match"));
      want(null);
      countCalls();
    },
  );
}
