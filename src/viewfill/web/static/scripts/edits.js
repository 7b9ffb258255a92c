// Quick changes to the project. They reach the server in the order in which they were made.

import { reportError } from "./notices.js";
import { send } from "./project.js";
import { photo, pictureWithId, state, update } from "./store.js";

let queue = Promise.resolve();

/** Resolves when every edit so far has been answered. */
export const editsDone = () => queue;

const enqueue = (step) => (queue = queue.then(step).catch(reportError));
const edit = (...request) => enqueue(() => send(...request));

export const undo = () => edit("POST", "/undo");
export const redo = () => edit("POST", "/redo");
export const choosePhoto = (id) => edit("PUT", `/photo/${id}`);
export const removePicture = (id) => edit("DELETE", `/pictures/${id}`);
export const clearMarks = (id, layer) => edit("DELETE", `/pictures/${id}/marks/${layer}`);
export const clearHole = () => clearMarks(photo().id, "hole");
export const judgePassersBy = (ids, accept) => edit("PATCH", "/passers-by", { ids, accept });
export const loadMask = (file) => edit("POST", `/mask?name=${encodeURIComponent(file.name)}`, file);

/** `change` maps the reference's matches, as they are when its turn comes, to new ones. */
export const changePoints = (id, change) =>
  enqueue(() => send("PUT", `/pictures/${id}/points`, { points: change(pictureWithId(id).points) }));

/** The mark shows at once, and gives way to the server's copy when that arrives. */
export function addMark(picture, layer, mark) {
  const entry = { picture, layer, mark };
  const withoutEntry = () => ({ unsent: state.unsent.filter((other) => other !== entry) });
  const { paths, ...rest } = mark;
  update({ unsent: [...state.unsent, entry] });
  return enqueue(() =>
    send("POST", `/pictures/${picture}/marks`, { layer, points: paths[0], ...rest }, withoutEntry).finally(() =>
      update(withoutEntry()),
    ),
  );
}
