/** The selected call: its times, its callers, its attributes and the events inside it. */
/** @import {Call, Stack} from "./types.js" */
import {callFacts, functionLabel, functionTitle} from "./describe.js";
import {byId, div, element, facts, fill, span} from "./dom.js";
import {feed} from "./feed.js";
import {duration, instant} from "./format.js";
import {middleOf, reveal, revealSelected} from "./navigation.js";
import {ask} from "./source.js";
import {rowName} from "./trace.js";
import {change, view, watch} from "./view.js";

const MOST_CALLERS = 100;

/** @param {string} title @param {HTMLElement[]} content */
const part = (title, ...content) => [element("h3", {}, title), ...content];

/** @param {Call} call */
function stackEntry(call) {
  const label = [...functionLabel(call.function), span("aside", duration(call.end - call.start))];
  return element("button", {className: "entry", onclick: () => reveal(call, call)}, ...label);
}

/** @param {Stack} answer */
function show({row, stack, file, line, attributes, events}) {
  const call = stack.at(-1);
  if (!call) return change({selected: null});
  const times = callFacts(call);
  if (file) times.push(["Source", line ? `${file}:${line}` : file]);
  const callers = stack.slice(-MOST_CALLERS).map((each) => stackEntry({...each, row}));
  const inside = events.map(({time, text}) => div("event", span("aside", instant(time)), text));
  fill(
    byId("call"),
    functionTitle(call.function),
    div("aside", rowName(row)),
    facts(times),
    ...part("Call stack", div("stack", ...callers)),
    ...(attributes.length ? part("Attributes", facts(attributes.map(({name, value}) => [name, value]))) : []),
    ...(events.length ? part("Events", ...inside) : []),
  );
  byId("details").hidden = false;
}

export function startDetails() {
  const load = (/** @type {Call} */ call) =>
    ask("call", {row: call.row, time: middleOf(call), depth: call.depth, function: call.function});
  const want = feed(load, show);
  byId("zoom-to-call").onclick = revealSelected;
  byId("deselect").onclick = () => change({selected: null});
  watch(
    () => [view.selected],
    () => {
      want(view.selected);
      if (!view.selected) byId("details").hidden = true;
    },
  );
}
