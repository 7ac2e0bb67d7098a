export const byId = id => document.getElementById(id);
export const amount = value => value === null ? "missing" : value.toFixed(3).replace("-", "−");

// Strings become text nodes, so whatever a model writes stays text.
export function make(tag, attributes, ...children) {
  const isSVG = ["svg", "polyline", "text", "line"].includes(tag);
  const element = isSVG ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(child => child || child === 0));
  return element;
}
