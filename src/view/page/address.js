/** Keeps the view in the address's fragment, so that a reload, a link and the browser's Back show the same view. */
/** @import {View} from "./view.js" */
import {debounced} from "./activity.js";
import {clamp} from "./format.js";
import {ROW_HEIGHTS} from "./layout.js";
import {ROLES, fitted} from "./navigation.js";
import {fromRanges, toRanges} from "./ranges.js";
import {report} from "./source.js";
import {info, rows} from "./trace.js";
import {stepCount} from "./undo.js";
import {change, view, watch} from "./view.js";

/** @param {View} shown @returns {Record<string, string>} */
function encode(shown) {
  const call = shown.selected;
  return {
    from: String(Math.round(shown.from)),
    until: String(Math.round(shown.until)),
    top: String(Number(shown.top.toFixed(2))),
    height: String(shown.rowHeight),
    expand: toRanges(shown.expanded),
    fold: toRanges(shown.folded),
    skip: toRanges(shown.skipped),
    marks: shown.marks.map(({row, role}) => `${row}.${role}`).join(","),
    hide: toRanges(shown.hidden),
    counters: toRanges(shown.counters),
    switch: toRanges(shown.switched),
    arrows: shown.arrows ? "on" : "off",
    critical: shown.critical ? "on" : "off",
    call: call ? [call.row, call.depth, call.function, call.start, call.end].join(",") : "",
    search: shown.search,
    panel: shown.panel,
    theme: shown.theme,
  };
}

/** @param {string} text */
function decodeCall(text) {
  if (!/^(\d{1,9},){3}-?\d{1,16},-?\d{1,16}$/.test(text)) return null;
  const [row, depth, index, start, end] = text.split(",").map(Number);
  return row < rows.id.length && depth && info.functions[index] ? {row, depth, function: index, start, end} : null;
}

/** @param {string} text */
function decodeMarks(text) {
  const marks = [...text.matchAll(/(\d+)\.(\w+)/g)].map(([, row, role]) => ({row: Number(row), role}));
  return marks.filter(({row, role}) => row < rows.id.length && ROLES.includes(role));
}

/** Anyone can edit an address, so each field is brought into its range. @param {Record<string, string>} fields */
function decode(fields) {
  const number = (/** @type {string} */ name) => clamp(Number(fields[name]) || 0, -(2 ** 53), 2 ** 53);
  const [from, until] = [number("from"), number("until")];
  return {
    ...(from < until ? fitted(from, until) : {from: info.start, until: info.end}),
    top: clamp(number("top"), 0, rows.id.length),
    rowHeight: number("height") && clamp(Math.round(number("height")), ROW_HEIGHTS.least, ROW_HEIGHTS.most),
    expanded: fromRanges(fields.expand, report ? 0 : rows.id.length),
    folded: fromRanges(fields.fold, rows.processes.length),
    skipped: fromRanges(fields.skip, rows.id.length),
    marks: decodeMarks(fields.marks),
    hidden: fromRanges(fields.hide, info.functions.length),
    counters: fromRanges(fields.counters, report ? 0 : info.counters.length),
    switched: fromRanges(fields.switch, info.counters.length),
    arrows: fields.arrows !== "off",
    critical: fields.critical === "on",
    selected: decodeCall(fields.call),
    search: fields.search,
    panel: fields.panel,
    theme: ["light", "dark"].includes(fields.theme) ? fields.theme : "",
  };
}

/** The view at the time of this call is the default, which the address leaves out. */
export function startAddress() {
  const defaults = encode(view);
  /** What the current entry of the history shows. Scrolling and typing only update that entry. */
  let entry = {stepCount, panel: view.panel};
  const read = () => {
    change(decode({...defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1)))}));
    entry = {stepCount, panel: view.panel};
  };
  const write = () => {
    const changed = Object.entries(encode(view)).filter(([name, value]) => value !== defaults[name]);
    const address = new URL(location.href);
    address.hash = String(new URLSearchParams(changed)).replaceAll("%2C", ",");
    const isNewView = entry.stepCount !== stepCount || entry.panel !== view.panel;
    if (isNewView && address.href !== location.href) history.pushState(null, "", address);
    else history.replaceState(null, "", address);
    entry = {stepCount, panel: view.panel};
  };
  read();
  addEventListener("hashchange", read);
  watch(() => Object.values(view), debounced(100, write));
}
