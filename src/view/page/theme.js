/** Light or dark, and the style sheet's colours for those who draw on a canvas. */
import {change, refresh, view, watch} from "./view.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** Each is the CSS variable of its name. */
export const ink = {
  surface: "",
  raised: "",
  line: "",
  grid: "",
  text: "",
  muted: "",
  accent: "",
  critical: "",
  font: "",
};

export const theme = () => view.theme || (system.matches ? "dark" : "light");

export const toggleTheme = () => change({theme: theme() === "dark" ? "light" : "dark"});

function apply() {
  root.dataset.theme = theme();
  const style = getComputedStyle(root);
  for (const name of /** @type {(keyof ink)[]} */ (Object.keys(ink))) ink[name] = style.getPropertyValue(`--${name}`);
}

export function startTheme() {
  apply();
  system.onchange = refresh;
  watch(() => [theme()], apply);
}
