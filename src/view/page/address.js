/** Keeps the view in the address's fragment, so that a reload or a link shows the same. */
/** @import {View} from "./view.js" */
import {debounced} from "./activity.js";
import {clamp} from "./format.js";
import {ROW_HEIGHTS} from "./layout.js";
import {fitted} from "./navigation.js";
import {fromRanges, toRanges} from "./ranges.js";
import {report} from "./source.js";
import {info, rows} from "./trace.js";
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
    hide: toRanges(shown.hidden),
    counters: toRanges(shown.counters),
    arrows: shown.arrows ? "on" : "off",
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
    hidden: fromRanges(fields.hide, info.functions.length),
    counters: fromRanges(fields.counters, report ? 0 : info.counters.length),
    arrows: fields.arrows !== "off",
    selected: decodeCall(fields.call),
    search: fields.search,
    panel: fields.panel,
    theme: ["light", "dark"].includes(fields.theme) ? fields.theme : "",
  };
}

/** The view at the time of this call is the default, which the address leaves out. */
export function startAddress() {
  const defaults = encode(view);
  const read = () => change(decode({...defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1)))}));
  const write = () => {
    const changed = Object.entries(encode(view)).filter(([name, value]) => value !== defaults[name]);
    const address = new URL(location.href);
    address.hash = String(new URLSearchParams(changed)).replaceAll("%2C", ",");
    history.replaceState(null, "", address);
  };
  read();
  addEventListener("hashchange", read);
  watch(() => Object.values(view), debounced(100, write));
}
