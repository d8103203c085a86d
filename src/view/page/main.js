/** Waits for the trace, and starts the page's parts. */
import {begin} from "./activity.js";
import {startAddress} from "./address.js";
import {startAxis} from "./axis.js";
import {assignColours} from "./colours.js";
import {startDetails} from "./details.js";
import {byId, fill} from "./dom.js";
import {counted} from "./format.js";
import {startGestures} from "./gestures.js";
import {startHover} from "./hover.js";
import {startKeys} from "./keys.js";
import {groupRows} from "./layout.js";
import {startLegend} from "./legend.js";
import {startOverview} from "./overview.js";
import {startPanels} from "./panels.js";
import {startSearch} from "./search.js";
import {report} from "./source.js";
import {startSteps} from "./steps.js";
import {startTheme} from "./theme.js";
import {startTimeline} from "./timeline.js";
import {startToolbar} from "./toolbar.js";
import {info, loadTrace, rows} from "./trace.js";
import {change} from "./view.js";

const FIRST_COUNTERS = 2;

/** Shows a notice in place of the timeline. @param {string} title @param {string} text @param {number} [progress] */
function announce(title, text, progress) {
  const bar = /** @type {HTMLProgressElement} */ (byId("progress"));
  fill(byId("notice-title"), title);
  fill(byId("notice-text"), text);
  bar.hidden = progress === undefined;
  bar.value = progress ?? 0;
}

/** The counters that have tracks at first: a few of those whose rows have no calls. */
function firstCounters() {
  const counters = new Set(rows.counters.flatMap((each, row) => (rows.depth[row] || report ? [] : each)));
  return new Set([...counters].slice(0, FIRST_COUNTERS));
}

function start() {
  if (!info.calls && (report || !info.counters.length))
    return announce("Nothing to show", `${info.name} has ${counted(info.events, "event")}, but no calls to draw.`);
  byId("notice").hidden = true;
  byId("app").hidden = false;
  document.body.classList.toggle("report", report !== null);
  assignColours();
  groupRows();
  change({
    from: info.start,
    until: info.end,
    counters: firstCounters(),
    panel: rows.depth.filter(Boolean).length > 1 ? "findings" : "functions",
  });
  startAddress();
  startToolbar();
  startPanels();
  startOverview();
  startAxis();
  startSteps();
  startTimeline();
  startGestures();
  startHover();
  startSearch();
  startLegend();
  if (!report) startDetails();
  startKeys();
}

const end = begin();
startTheme();
loadTrace(({name, progress}) => announce(`Reading ${name}`, `${Math.floor(progress * 100)}%`, progress))
  .then(start, (error) => announce("The trace cannot be shown", error.message))
  .finally(end);
