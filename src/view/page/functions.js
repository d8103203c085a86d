/** The panel with the table of functions. */
/** @import {Profile, Totals, Window} from "./types.js" */
import {colourOf} from "./colours.js";
import {functionLabel} from "./describe.js";
import {div, element, fill, meter, placeholder} from "./dom.js";
import {feed} from "./feed.js";
import {count, duration, percent} from "./format.js";
import {goToLongest} from "./search.js";
import {ask, report} from "./source.js";
import {functionName} from "./trace.js";

const PAGE = 100;

/** @type {Record<string, (a: Totals, b: Totals) => number>} Each column's order at the first click. */
const ORDERS = {
  Function: (a, b) => (functionName(a.function) < functionName(b.function) ? -1 : 1),
  Share: (a, b) => b.exclusive - a.exclusive,
  Exclusive: (a, b) => b.exclusive - a.exclusive,
  Inclusive: (a, b) => b.inclusive - a.inclusive,
  Calls: (a, b) => b.calls - a.calls,
  "Per call": (a, b) => b.inclusive / (b.calls || 1) - a.inclusive / (a.calls || 1),
};

/** @param {Totals} totals @param {Profile} profile */
function tableRow({function: index, calls, inclusive, exclusive}, {total, exact}) {
  const share = exclusive / (total || 1);
  const figures = [duration(exclusive), duration(inclusive), count(calls), duration(inclusive / (calls || 1))];
  return element(
    "tr",
    {onclick: () => goToLongest(index), title: report ? "Mark it in the timeline" : "Show its longest call"},
    element("td", {}, element("button", {className: "entry"}, ...functionLabel(index))),
    element("td", {}, div("share", meter(share, colourOf(index).fill), percent(share))),
    ...figures.map((figure) => element("td", {}, exact ? figure : `≈ ${figure}`)),
  );
}

/** @type {import("./panels.js").Panel} */
export function functionsPanel(body) {
  let [column, reversed, limit] = ["Exclusive", false, PAGE];

  /** @param {string} name @param {Profile} profile */
  function heading(name, profile) {
    const onclick = () => {
      [column, reversed] = [name, name === column && !reversed];
      show(profile);
    };
    const cell = element("th", {}, element("button", {onclick}, name));
    if (name === column)
      cell.setAttribute("aria-sort", reversed === (name === "Function") ? "descending" : "ascending");
    return cell;
  }

  /** @param {Profile} profile */
  function show(profile) {
    if (!profile.functions.length) return fill(body, placeholder("No calls in this window"));
    const sorted = [...profile.functions].sort((a, b) => ORDERS[column](a, b) * (reversed ? -1 : 1));
    sorted.length = Math.min(sorted.length, profile.listed);
    const isCut = sorted.length <= limit && sorted.length < profile.function_count;
    const more = () => {
      limit += 5 * PAGE;
      show(profile);
    };
    const head = element("thead", {}, element("tr", {}, ...Object.keys(ORDERS).map((name) => heading(name, profile))));
    fill(
      body,
      element(
        "table",
        {},
        head,
        element("tbody", {}, ...sorted.slice(0, limit).map((totals) => tableRow(totals, profile))),
      ),
      sorted.length > limit &&
        element("button", {className: "entry more", onclick: more}, `${count(sorted.length - limit)} more…`),
      isCut &&
        div(
          "note",
          `These are the first ${count(sorted.length)} of ${count(profile.function_count)} functions in this order.`,
        ),
    );
  }

  return feed((/** @type {Window} */ window) => ask("profile", window), show, body);
}
