/** Builds and finds elements. Strings become text nodes, so nothing from a trace is ever parsed as markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties);
  fill(node, ...children);
  return node;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @param {string} className @param {Child[]} children */
export const div = (className, ...children) => element("div", {className}, ...children);

/** @param {string} className @param {Child[]} children */
export const span = (className, ...children) => element("span", {className}, ...children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const buttonById = (id) => /** @type {HTMLButtonElement} */ (byId(id));

/** @param {string} colour */
export function swatch(colour) {
  const node = span("swatch");
  node.style.background = colour;
  return node;
}

/** A bar filled to a share of 1. @param {number} share @param {string} colour */
export function meter(share, colour) {
  const level = span("");
  level.style.width = `${Math.min(share, 1) * 100}%`;
  level.style.background = colour;
  return span("meter", level);
}

/** A list of labelled values. @param {[string, string][]} pairs */
export const facts = (pairs) =>
  element("dl", {}, ...pairs.flatMap(([key, value]) => [element("dt", {}, key), element("dd", {}, value)]));

/** What stands in the place of missing content. @param {string} title @param {string} [detail] */
export const placeholder = (title, detail) => div("placeholder", element("strong", {}, title), span("", detail));
