/**
 * Each function's colour, which its name and kind decide. A kind keeps to one family: MPI is vermilion and
 * the program's own code is blue, which all common kinds of colour blindness tell apart. Shades vary in tone.
 */
/** @import {Kind} from "./types.js" */
import {functionsByTime} from "./trace.js";

/** @type {Record<Kind, {label: string, shades: string[]}>} The first shade stands for the kind. */
export const KINDS = {
  user: {
    label: "Application",
    shades: [
      ...["#4a90d9", "#2aa0ab", "#8c86dd", "#45b0e0", "#6f93b8"],
      ...["#8fd0ee", "#bdb8f2", "#86d8d3", "#a3bff5"],
      ...["#2c5fad", "#1d6f91", "#6155b8", "#1b7f7f"],
    ],
  },
  gpu: {label: "GPU", shades: ["#c873ad", "#ebb8dc", "#9c4584", "#b56bc0", "#dba3e0", "#8c469a", "#e08fbb"]},
  io: {label: "Input and output", shades: ["#8a939c", "#b9c0c7", "#626b75"]},
  openmp: {label: "OpenMP", shades: ["#edd04a", "#f7e996", "#cdb326"]},
  threads: {label: "Threads", shades: ["#cfcb93", "#e3e0b8", "#aeaa6c"]},
  communication: {label: "Other communication", shades: ["#8f6a4e", "#b08e74", "#6e4d35"]},
  mpi: {label: "MPI", shades: ["#e2602b", "#ee7f50", "#f5a07a", "#b8440f", "#93340b", "#f9c4ab"]},
};

/** What the shades of MPI stand for, in their order. The last is for all other calls. */
const MPI_ROLES = [
  /recv|probe/i,
  /wait|test/i,
  /send|put|get$|accumulate/i,
  /reduce|gather|scatter|bcast|alltoall|scan/i,
  /barrier|fence/i,
  /^/,
];

/** @typedef {{fill: string, text: string, pixel: number}} Colour `pixel` is the fill as a word of ImageData */

/** @param {string} fill @returns {Colour} */
function describe(fill) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(fill.slice(at, at + 2), 16));
  const luminance = 0.2126 * (red / 255) ** 2.2 + 0.7152 * (green / 255) ** 2.2 + 0.0722 * (blue / 255) ** 2.2;
  const [pixel] = new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer);
  return {fill, text: luminance > 0.21 ? "#10151c" : "#ffffff", pixel};
}

/** FNV-1a. @param {string} name */
function hash(name) {
  let value = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) value = Math.imul(value ^ name.charCodeAt(at), 0x01000193);
  return value >>> 0;
}

/** @type {Colour[]} */
const colours = [];
const UNKNOWN = describe(KINDS.io.shades[0]);

/** Should two of a kind's longest-running functions have one shade, the later in the alphabet takes the next. */
export function assignColours() {
  const functions = functionsByTime();
  for (const [kind, {shades}] of Object.entries(KINDS)) {
    const described = shades.map(describe);
    const shadeOf = (/** @type {string} */ name) =>
      kind === "mpi" ? MPI_ROLES.findIndex((role) => role.test(name)) : hash(name) % shades.length;
    const members = functions.filter((entry) => entry.kind === kind);
    for (const {name, index} of members) colours[index] = described[shadeOf(name)];
    if (kind === "mpi") continue;
    const taken = new Set();
    for (const {name, index} of members
      .slice(0, Math.ceil(shades.length / 2))
      .sort((a, b) => (a.name < b.name ? -1 : 1))) {
      let shade = shadeOf(name);
      while (taken.has(shade)) shade = (shade + 1) % shades.length;
      taken.add(shade);
      colours[index] = described[shade];
    }
  }
}

const kindColours = new Map(Object.entries(KINDS).map(([kind, {shades}]) => [kind, describe(shades[0])]));

/** @param {Kind} kind */
export const colourOfKind = (kind) => kindColours.get(kind) ?? UNKNOWN;

/** @param {number} index */
export const colourOf = (index) => colours[index] ?? UNKNOWN;
