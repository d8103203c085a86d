/** The names beside the rows. Only those in sight exist as elements. */
/** @import {Band} from "./layout.js" */
import {byId, element, fill, span} from "./dom.js";
import {hasHeading, isExpanded} from "./layout.js";
import {toggleRow} from "./navigation.js";
import {toggled} from "./ranges.js";
import {report} from "./source.js";
import {info, processName, rowName, rows, threadName} from "./trace.js";
import {step} from "./undo.js";
import {view} from "./view.js";

const TEXT_HEIGHT = 14;
const column = byId("labels");

/** @param {string} className @param {string} title @param {boolean} open @param {() => void} onclick */
function opener(className, title, open, onclick) {
  const button = element("button", {className, title, onclick});
  button.setAttribute("aria-expanded", String(open));
  return button;
}

/** @param {Band} band */
function labelOf({kind, row, counter, height}) {
  const process = rows.process[row];
  if (kind === "track") {
    const {name} = info.counters[counter];
    const owner =
      !rows.depth[row] && threadName(row) !== name && span("aside", (hasHeading(row) ? threadName : rowName)(row));
    return element("div", {className: "label track", title: `${name}\n${rowName(row)}`}, span("name", name), owner);
  }
  if (kind === "heading") {
    const fold = () => step({folded: toggled(view.folded, [process])});
    const heading = opener("label heading", processName(process), !view.folded.has(process), fold);
    heading.append(span("name", processName(process)));
    return heading;
  }
  const nested = hasHeading(row);
  const className = `label${nested ? " nested" : ""}${view.selected?.row === row ? " selected" : ""}`;
  const label =
    rows.depth[row] && !report
      ? opener(className, rowName(row), isExpanded(row), () => toggleRow(row))
      : element("div", {className, title: rowName(row)});
  label.classList.toggle("stack", isExpanded(row));
  fill(
    label,
    span("name", nested && height >= TEXT_HEIGHT ? threadName(row) : processName(process)),
    !nested && threadName(row) !== processName(process) && span("aside", threadName(row)),
    rows.type[row] === "gpu" && span("tag", "GPU"),
  );
  return label;
}

/** Where rows are lower than text, only some are named. @param {Band[]} bands */
export function showLabels(bands) {
  const focused = column.contains(document.activeElement) && document.activeElement?.id;
  const labels = [];
  let free = -Infinity;
  for (const band of bands) {
    if (band.height < TEXT_HEIGHT && band.y < free) continue;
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
