/** Which functions the search text names: those that contain it, or the one whose whole name it gives in quotes. */
import {info} from "./trace.js";
import {view} from "./view.js";

/** As the server does it, for ASCII alone. @param {string} text */
const lowered = (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

let cached = {search: "", exact: -1, found: /** @type {Set<number> | null} */ (null)};

function current() {
  const {search} = view;
  if (search === cached.search) return cached;
  const exact = info.functions.findIndex((entry) => `"${entry.name}"` === search);
  const part = lowered(search);
  const containing = () => info.functions.flatMap((entry, at) => (lowered(entry.name).includes(part) ? [at] : []));
  return (cached = {search, exact, found: search ? new Set(exact < 0 ? containing() : [exact]) : null});
}

/** Null without a search. */
export const matches = () => current().found;

/** The same, as the search route takes it. */
export const searchQuery = () => (current().exact < 0 ? {text: view.search} : {function: current().exact});

/** The search text for one function. @param {number} index */
export const searchFor = (index) => `"${info.functions[index].name}"`;
