/** The bar at the top: what the trace is, and the buttons. */
import {toggleCriticalPath} from "./critical.js";
import {buttonById, byId, div, element, facts, fill, span} from "./dom.js";
import {count, counted, duration, sentence} from "./format.js";
import {showHelp} from "./keys.js";
import {nameLabels} from "./names.js";
import {scaleRows, showAll, toggleAllRows, toggleCounter, zoom} from "./navigation.js";
import {report} from "./source.js";
import {toggleTheme} from "./theme.js";
import {hasArrows, info, rows} from "./trace.js";
import {future, past, redo, undo} from "./undo.js";
import {change, view, watch} from "./view.js";

function describeTrace() {
  const locations = rows.id.length + (rows.omitted ?? 0);
  const length = duration(info.end - info.start);
  // Most archives are called traces.otf2, so the folder is what tells them apart.
  const name =
    info.path
      .split("/")
      .filter((part) => /[^.]/.test(part))
      .slice(-2)
      .join("/") || info.name;
  document.title = `${name} · Tracemill`;
  fill(byId("trace-name"), name);
  const size = info.unwound ? counted(info.calls, "call") : counted(info.events, "event");
  fill(byId("trace-facts"), [length, counted(locations, "location"), size].join(" · "));
  fill(byId("warning-count"), info.warnings.length > 0 && counted(info.warnings.length, "warning"));
  /** @type {[string, string][]} */
  const pairs = [
    ["Path", info.path],
    ["Format", info.format],
    ["Length", length],
    ["Processes", count(info.processes)],
    ["Locations", count(locations)],
    ["Calls", count(info.calls)],
  ];
  if (!info.unwound) pairs.push(["Events", count(info.events)]);
  if (info.origin !== "0") pairs.push(["Time 0", `${info.origin} ns on the trace's clock`]);
  fill(byId("about"), facts(pairs), ...info.warnings.map((warning) => div("note", warning)));
  byId("coverage").hidden = !info.coverage.length;
  fill(byId("coverage"), ...info.coverage.map((line) => div("", sentence(line))));
  if (!report) return;
  const sample = rows.omitted ? `${count(rows.id.length)} of ${count(locations)} rows, ` : "";
  fill(byId("report-note"), `Report: ${sample}detail to ${duration((info.end - info.start) / report.timeline.width)}`);
}

function offerCounters() {
  const boxes = info.counters.map((_, counter) =>
    element("input", {type: "checkbox", onchange: () => toggleCounter(counter)}),
  );
  const labelOf = nameLabels(info.counters.map(({name}) => name));
  const entries = info.counters.map(({name, unit}, counter) =>
    element("label", {className: "entry", title: name}, boxes[counter], labelOf(name), span("aside", unit)),
  );
  byId("counter-list").replaceChildren(...entries);
  byId("counter-menu").hidden = !entries.length;
  watch(
    () => [view.counters],
    () => boxes.forEach((box, counter) => (box.checked = view.counters.has(counter))),
  );
}

/** @param {Event} event */
function closeMenus(event) {
  for (const menu of document.querySelectorAll("details"))
    if (event instanceof KeyboardEvent ? event.key === "Escape" : !event.composedPath().includes(menu))
      menu.open = false;
}

export function startToolbar() {
  const actions = {
    undo,
    redo,
    "zoom-in": () => zoom(1 / 2),
    "zoom-out": () => zoom(2),
    "whole-run": showAll,
    "expand-all": toggleAllRows,
    "lower-rows": () => scaleRows(3 / 4),
    "taller-rows": () => scaleRows(4 / 3),
    arrows: () => change({arrows: !view.arrows}),
    critical: toggleCriticalPath,
    theme: toggleTheme,
    "show-help": showHelp,
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  byId("arrows").hidden = !hasArrows();
  addEventListener("pointerdown", closeMenus);
  addEventListener("keydown", closeMenus);
  describeTrace();
  offerCounters();
  watch(
    () => [past.length, future.length, view.arrows, view.critical, view.expanded],
    () => {
      buttonById("undo").disabled = !past.length;
      buttonById("redo").disabled = !future.length;
      byId("arrows").setAttribute("aria-pressed", String(view.arrows));
      byId("critical").setAttribute("aria-pressed", String(view.critical));
      byId("expand-all").setAttribute("aria-pressed", String(view.expanded.size > 0));
    },
  );
}
