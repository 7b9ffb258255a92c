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

/** An image that calls `fetchBlob` when it comes into view. An address would not do, as it cannot bear the token. */
export function lazyImage(fetchBlob) {
  const image = element("img", { alt: "", draggable: false, onload: () => URL.revokeObjectURL(image.src) });
  const observer = new IntersectionObserver(async (sightings) => {
    if (!sightings.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    const blob = await fetchBlob().catch(() => null);
    if (blob?.size) image.src = URL.createObjectURL(blob);
  });
  observer.observe(image);
  return image;
}
