// The strip: a card for the photo and for each reference, with whether it aligned, and a menu of what can be done.

import { $, colourDot, element, icon, lazyImage } from "./dom.js";
import { choosePhoto, removePicture } from "./edits.js";
import { openMenu } from "./menus.js";
import { projectPath } from "./project.js";
import { requestBlob } from "./server.js";
import { guide, photo, references, state, watchPart } from "./store.js";

const thumbnails = new Map(); // promises of blobs, by path

export function showStrip() {
  watchPart(
    () => ({
      project: state.project?.id,
      photos: photo() ? [summary(photo(), "photo", "Photo", photo().size.join(" × "))] : [],
      others: references().map((reference) => summary(reference, reference.status, ...statusOf(reference))),
      arriving: state.arriving.map((file) => file.name),
    }),
    ({ photos, others, arriving }) => {
      const waiting = arriving.map(arrivingCard);
      $("#photo-card").replaceChildren(...(photos.length ? photos.map(card) : waiting.splice(0, 1)));
      $("#reference-cards").replaceChildren(...others.map(card), ...waiting);
      $("#no-references").hidden = others.length + waiting.length > 0;
    },
  );
}

function summary({ id, name, colour, isClip }, status, headline, particulars) {
  return { id, name, colour, isClip, status, headline, particulars, isGuided: state.guiding?.id === id };
}

/** A word or two, and any particulars. */
function statusOf({ id, status, rejection }) {
  if (status === "waiting") return ["Aligning…"];
  if (status === "rejected") return ["Not aligned", rejection];
  return ["Aligned", photo().fills.at(-1)?.accounts[id]];
}

function card(picture) {
  const { name, colour, status, headline, particulars, isGuided } = picture;
  const title = element("span.title", {}, status !== "photo" && colourDot(colour), element("span.name", {}, name));
  const lines = [element("small.headline", {}, headline), particulars && element("small.particulars", {}, particulars)];
  const button = element(
    `button.card.${status}`,
    { title: name, ariaHasPopup: "menu", ariaPressed: isGuided, onclick: () => showMenu(picture, button) },
    thumbnail(picture.id),
    element("span.about", {}, title, ...lines),
    icon("more"),
  );
  return element("li", {}, button);
}

function arrivingCard(name) {
  const about = element("span.about", {}, element("span.title", {}, element("span.name", {}, name)));
  about.append(element("small", {}, "Opening…"));
  return element("li", {}, element("button.card.waiting", { disabled: true }, element("img", { alt: "" }), about));
}

function thumbnail(id) {
  const path = projectPath(`/pictures/${id}/thumbnail`);
  return lazyImage(() => {
    if (!thumbnails.has(path)) thumbnails.set(path, requestBlob(path));
    return thumbnails.get(path).catch(() => void thumbnails.delete(path));
  });
}

function showMenu({ id, name, isClip, status, headline, particulars }, button) {
  const leavingGuidance = (edit) => () => {
    guide(null);
    edit(id);
  };
  const isReference = status !== "photo";
  const items = [
    element("p", {}, name, element("br"), [headline, particulars].filter(Boolean).join(": ")),
    element("hr"),
    isReference && item("brush", "Use this reference here", "Click or paint on the photo", () => guide("prefer", id)),
    item("never", "Never copy this", `Paint on the ${isReference ? "reference" : "photo"}`, () => guide("avoid", id)),
    isReference && item("point", "Match points by hand", "If it fails to align", () => guide("points", id)),
    element("hr"),
    isReference && !isClip && item("photo", "Make this the photo", null, leavingGuidance(choosePhoto)),
    item("bin", "Remove from the project", null, leavingGuidance(removePicture)),
  ];
  $("#card-menu").replaceChildren(...items.filter(Boolean));
  openMenu($("#card-menu"), button);
}

function item(symbol, label, explanation, onclick) {
  const words = element("span", {}, label, explanation && element("small", {}, explanation));
  return element("button", { onclick }, icon(symbol), words);
}
