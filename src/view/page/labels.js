/** The names beside the rows. Only those in sight exist as elements. */
/** @import {Band} from "./layout.js" */
import {byId, div, element, fill, span} from "./dom.js";
import {counted} from "./format.js";
import {hasHeading, isExpanded} from "./layout.js";
import {nameLabels} from "./names.js";
import {toggleRow} from "./navigation.js";
import {toggled} from "./ranges.js";
import {report} from "./source.js";
import {info, processName, rowName, rows, threadName} from "./trace.js";
import {showsRate} from "./tracks.js";
import {step} from "./undo.js";
import {view} from "./view.js";

const TEXT_HEIGHT = 14;
const column = byId("labels");
/** @type {ReturnType<nameLabels> | undefined} */
let counterLabel;

/** @param {number} row */
const markOf = (row) => view.marks.find((mark) => mark.row === row);

/** A label that opens and closes what it names. @param {string} className @param {string} title @param {boolean} open @param {() => void} onclick */
function opener(className, title, open, onclick) {
  const button = element("button", {className, title, onclick});
  button.setAttribute("aria-expanded", String(open));
  return button;
}

/** If a name ends in a number and has no room, its start is cut off. @param {string} name */
const numberedName = (name) => span(/\d$/.test(name) ? "name numbered" : "name", element("bdi", {}, name));

/** @param {number} first the first row of the gap */
function gapLabel(first) {
  let end = first;
  while (view.skipped.has(end)) end++;
  const onclick = () => step({skipped: new Set()});
  return element("button", {className: "label gap", onclick}, `Show ${counted(end - first, "row")} between`);
}

/** @param {Band} band */
function labelOf({kind, row, counter, height}) {
  const process = rows.process[row];
  if (kind === "gap") return gapLabel(row);
  if (kind === "track") {
    const {name} = info.counters[counter];
    const owner =
      !rows.depth[row] && threadName(row) !== name && span("aside", (hasHeading(row) ? threadName : rowName)(row));
    const onclick = () => step({switched: toggled(view.switched, [counter])});
    const form = element(
      "button",
      {className: "tag", title: "Switch between value and rate", onclick},
      showsRate(counter) ? "rate" : "value",
    );
    counterLabel ??= nameLabels(info.counters.map((each) => each.name));
    return element(
      "div",
      {className: "label track", title: `${name}\n${rowName(row)}`},
      counterLabel(name),
      div("below", form, owner),
    );
  }
  if (kind === "heading") {
    const fold = () => step({folded: toggled(view.folded, [process])});
    const heading = opener("label heading", processName(process), !view.folded.has(process), fold);
    heading.append(numberedName(processName(process)));
    return heading;
  }
  const nested = hasHeading(row);
  const mark = markOf(row);
  const className = `label${nested ? " nested" : ""}${mark || view.selected?.row === row ? " selected" : ""}`;
  const label =
    rows.depth[row] && !report
      ? opener(className, rowName(row), isExpanded(row), () => toggleRow(row))
      : element("div", {className, title: rowName(row)});
  label.classList.toggle("stack", isExpanded(row));
  fill(
    label,
    numberedName(nested && height >= TEXT_HEIGHT ? threadName(row) : processName(process)),
    !nested && threadName(row) !== processName(process) && span("aside", threadName(row)),
    rows.type[row] === "gpu" && span("tag", "GPU"),
    mark && span("tag role", mark.role),
  );
  return label;
}

/** Where rows are lower than text, only some are named, and marked rows go first. @param {Band[]} bands */
export function showLabels(bands) {
  const focused = column.contains(document.activeElement) && document.activeElement?.id;
  const labels = [];
  let free = -Infinity;
  for (const band of bands) {
    if (band.height < TEXT_HEIGHT && band.y < free && !markOf(band.row)) continue;
    if (band.y < free) labels.pop();
    const label = labelOf(band);
    const top = band.height > TEXT_HEIGHT && label.matches(".stack") ? Math.max(band.y, 0) : band.y;
    free = band.y + Math.max(band.height, TEXT_HEIGHT);
    label.id = band.kind === "track" ? `track-${band.row}-${band.counter}` : `${band.kind}-${band.row}`;
    Object.assign(label.style, {top: `${top}px`, height: `${free - top}px`});
    labels.push(label);
  }
  fill(column, ...labels);
  if (focused) document.getElementById(focused)?.focus({preventScroll: true});
}
