// Quick changes to the project. They reach the server in the order in which they were made.

import { clearNotices, reportError } from "./notices.js";
import { send, sendFile } from "./project.js";
import { photo, pictureWithId, state, update } from "./store.js";

let queue = Promise.resolve();

/** Resolves when every edit so far has been answered. */
export const editsDone = () => queue;

/** Resolves to true if the step succeeds. */
function enqueue(step) {
  clearNotices();
  return (queue = queue.then(step).then(() => true, reportError));
}

const edit = (...request) => enqueue(() => send(...request));

export const undo = () => edit("POST", "/undo");
export const redo = () => edit("POST", "/redo");
export const configure = (settings) => edit("PATCH", "/settings", settings);
export const choosePhoto = (id) => edit("PUT", `/photo/${id}`);
export const removePicture = (id) => edit("DELETE", `/pictures/${id}`);
export const clearMarks = (id, layer) => edit("DELETE", `/pictures/${id}/marks/${layer}`);
export const clearHole = () => clearMarks(photo().id, "hole");
export const judgeSightings = (remove, keep) => edit("PATCH", "/passers-by", { remove, keep });
export const approveRegion = (id) => edit("POST", `/regions/${id}/approval`);
export const loadMask = (file) => enqueue(() => sendFile("/mask", file));

/** `change` maps the reference's matches, as they are when its turn comes, to new ones. */
export const changePoints = (id, change) =>
  enqueue(() => send("PUT", `/pictures/${id}/points`, { points: change(pictureWithId(id).points) }));

export function addMark(picture, layer, mark) {
  const { paths, ...rest } = mark;
  const entry = showUnsent({ picture, layer, mark });
  return enqueue(() => sendMark(entry, `/pictures/${picture}/marks`, { layer, points: paths[0], ...rest }));
}

/** `click` is {layer, point, erase, reference}. The thing's rough `outline`, or a promise of it, shows meanwhile. */
export function clickThing(picture, click, outline) {
  const entry = Promise.resolve(outline).then(
    (shape) => shape && showUnsent({ picture, layer: click.layer, mark: { ...shape, ...click } }),
  );
  return enqueue(async () => sendMark(await entry, `/pictures/${picture}/thing`, click));
}

function showUnsent(entry) {
  update({ unsent: [...state.unsent, entry] });
  return entry;
}

/** A mark that was shown at once gives way to the server's copy when that arrives. */
function sendMark(entry, path, body) {
  const withoutEntry = () => ({ unsent: state.unsent.filter((other) => other !== entry) });
  return send("POST", path, body, withoutEntry).finally(() => update(withoutEntry()));
}
