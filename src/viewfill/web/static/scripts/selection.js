// Click to select: having the photo prepared, outlining the thing under the pointer, and marking it.

import { $ } from "./dom.js";
import { clickThing } from "./edits.js";
import { holds, isMarked } from "./marks.js";
import { reportError } from "./notices.js";
import { projectPath, refresh, send } from "./project.js";
import { review } from "./review.js";
import { CANCELLED, UNREACHABLE, request, requestJson } from "./server.js";
import { guided, layerOf, marksOn, photo, regions, state, update, watch } from "./store.js";
import { fillIfAutomatic, run } from "./tasks.js";

const REST_MILLISECONDS = 120; // that the pointer stays still, for the exact outline to be worth its cost

let preparing = null; // resolves to whether the photo can be clicked
let preparedAhead = null; // the photo for which that was last begun unasked
let hasFailed = false;
let pointer = null; // on the photo
let isAsking = false;
let isRefining = false;

export function followSelection() {
  watch((changes) => {
    if ("tool" in changes || (state.hovered && "project" in changes)) hover(null);
    $("#photo-pane").classList.toggle("hovering", Boolean(state.hovered));
    if (state.tool !== "select" || !photo()) return;
    if ("status" in changes && pointer && canSelect()) hover(pointer); // it may have come to rest before the photo was prepared
    if (!state.project.recognises || hasFailed) return update({ tool: "brush" });
    if (preparedAhead !== (preparedAhead = projectPath(`/${photo().id}`))) Promise.resolve(preparing).then(prepared);
  });
}

/** Choosing to select tries again after a failure, as when the network is back. */
export function chooseTool(tool) {
  if (tool === "select") [hasFailed, preparedAhead] = [false, null];
  update({ tool });
}

/** `point` is where on the photo the select tool is, or null. */
export function hover(point) {
  pointer = point && onPhoto(point);
  const region = pointer && regionAt(pointer);
  if (region || !pointer) show(region || null);
  else if (canSelect()) outlineWhatIsPointedAt();
  else prepared();
}

/** Marks the thing at a point, or takes it away if it is marked. On a fill, shows what else could be there. */
export async function select(at) {
  const [picture, point] = [photo(), onPhoto(at)];
  if (!point) return;
  if (regionAt(point)) return review(regionAt(point));
  const layer = layerOf(picture);
  const hovered = state.hovered?.point && holds(state.hovered, point) ? state.hovered : null;
  const erase = isMarked(marksOn(picture, layer), point);
  if (!(await prepared()) || photo()?.id !== picture.id) return;
  const click = { layer, point: hovered?.point ?? point, erase, reference: guided("prefer")?.id };
  if ((await clickThing(picture.id, click, hovered ?? outlineAt(point))) && layer === "hole" && !erase) fillIfAutomatic();
}

export async function markPeople() {
  hasFailed = false;
  if ((await prepared()) && (await run(() => send("POST", "/people")))) fillIfAutomatic();
}

const canSelect = () => state.status?.selectable === photo().id;

function prepared() {
  if (!photo() || hasFailed || canSelect()) return Promise.resolve(Boolean(photo()) && !hasFailed);
  return (preparing ??= request("POST", projectPath("/selection"))
    .then(() => state.project && refresh())
    .then(() => true, failed)
    .finally(() => (preparing = null)));
}

function failed(error) {
  if (![CANCELLED, UNREACHABLE].includes(error.status)) {
    hasFailed = true;
    update({ tool: "brush" });
    error.message = `Click to select is not available. ${error.message}`;
  }
  reportError(error);
  return false;
}

/** One question at a time, about the latest point. */
async function outlineWhatIsPointedAt() {
  if (isAsking) return;
  isAsking = true;
  for (let point; pointer && photo() && !regionAt(pointer) && point !== pointer; ) {
    const outline = await outlineAt((point = pointer));
    if (pointer && photo() && !regionAt(pointer)) show(outline);
    if (outline) setTimeout(refine, REST_MILLISECONDS, point);
  }
  isAsking = false;
}

/** If the pointer has rested there, the exact outline is made, ready for the click. Hovering goes on meanwhile. */
async function refine(point) {
  if (point !== pointer || isRefining) return;
  isRefining = true;
  const outline = await outlineAt(point, true);
  isRefining = false;
  if (point === pointer && photo() && !regionAt(point)) show(outline);
  else if (pointer && state.hovered?.point === pointer) refine(pointer);
}

/** Null if there is no thing, and also after an error, which a click there will explain. */
async function outlineAt(point, exact = false) {
  if (!photo()) return null;
  const query = new URLSearchParams({ x: point[0], y: point[1], exact });
  const outline = await requestJson("GET", projectPath(`/pictures/${photo().id}/thing?${query}`)).catch(() => null);
  return outline && { ...outline, point };
}

function show(hovered) {
  if (hovered !== state.hovered) update({ hovered });
}

/** A fill that has not been painted over, while the user is not guiding. */
function regionAt(point) {
  if (state.guiding || isMarked(marksOn(photo(), "hole"), point)) return null;
  return regions().findLast((region) => holds(region, point));
}

function onPhoto(point) {
  const pixel = point.map(Math.round);
  return pixel.every((at, axis) => at >= 0 && at < photo()?.size[axis]) ? pixel : null;
}
