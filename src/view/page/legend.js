/** The functions by kind, with their colours. A click hides one, or a whole kind. */
import {KINDS} from "./colours.js";
import {functionLabel} from "./describe.js";
import {byId, div, element, fill, placeholder, span} from "./dom.js";
import {count, percent} from "./format.js";
import {matches} from "./matches.js";
import {toggled} from "./ranges.js";
import {functionsByTime, info, wholeScope} from "./trace.js";
import {step} from "./undo.js";
import {view, watch} from "./view.js";

const FIRST_ENTRIES = 8;
const MORE_ENTRIES = 100;

/** @param {string} className @param {number[]} functions @param {import("./dom.js").Child[]} label */
function hideButton(className, functions, ...label) {
  const onclick = () => step({hidden: toggled(view.hidden, functions)});
  const button = element("button", {className, onclick}, ...label);
  button.setAttribute("aria-pressed", String(functions.some((index) => !view.hidden.has(index))));
  return button;
}

export function startLegend() {
  const legend = byId("legend");
  const functions = functionsByTime();
  const timeOf = (/** @type {typeof functions} */ some) => some.reduce((sum, {time}) => sum + time, 0);
  const total = Object.values(info.kinds).reduce((sum, time) => sum + time, 0) || 1;
  const share = (/** @type {number} */ time) => span("aside", percent(time / total));
  const groups = Object.entries(KINDS)
    .map(([kind, {label}]) => ({
      label,
      time: info.kinds[/** @type {import("./types.js").Kind} */ (kind)] ?? 0,
      all: functions.filter((entry) => entry.kind === kind),
      limit: FIRST_ENTRIES,
    }))
    .sort((a, b) => b.time - a.time);

  /** @param {typeof groups[number]} group @returns {import("./dom.js").Child[]} */
  function entries(group) {
    const members = group.all.filter(({index}) => matches()?.has(index) ?? true);
    if (!group.all.length && group.time && !matches())
      return [div("entry kind", span("name", `${group.label} (excluded)`), share(group.time))];
    if (!members.length) return [];
    const rest = members.length - group.limit;
    const more = () => {
      group.limit += MORE_ENTRIES;
      show();
    };
    return [
      hideButton(
        "entry kind",
        members.map(({index}) => index),
        span("name", group.label),
        share(matches() ? timeOf(members) : group.time),
      ),
      ...members
        .slice(0, group.limit)
        .map(({index, time}) => hideButton("entry", [index], ...functionLabel(index), share(time))),
      rest > 0 && element("button", {className: "entry more", onclick: more}, `${count(rest)} more…`),
    ];
  }

  function show() {
    const buttons = () => [...legend.querySelectorAll("button")];
    const focused = buttons().findIndex((button) => button === document.activeElement);
    const shown = groups.flatMap(entries);
    fill(legend, shown.length ? div("", ...shown) : placeholder("No functions"));
    buttons()[focused]?.focus({preventScroll: true});
    byId("show-all").hidden = !view.hidden.size;
  }

  fill(byId("legend-scope"), wholeScope().toLowerCase());
  byId("show-all").onclick = () => step({hidden: new Set()});
  watch(() => [view.hidden, view.search], show);
}
