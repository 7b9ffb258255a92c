// Building elements. Text is only ever set as text, so a file's name cannot become markup.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** `element("p.note", {title: "…"}, "text", child)`. Children that are null or false are left out. */
export function element(tagAndClasses, properties = {}, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `static/icons.svg#${name}`);
  svg.ariaHidden = true;
  svg.append(use);
  return svg;
}

export const iconButton = (name, label, onclick) =>
  element("button.icon", { ariaLabel: label, title: label, onclick }, icon(name));

export function colourDot(colour) {
  const dot = element("span.dot");
  dot.style.setProperty("--colour", colour);
  return dot;
}
