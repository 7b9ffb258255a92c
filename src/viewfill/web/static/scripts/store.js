// All that the page shows, in one object. Each part of the page watches it.

export const state = {
  project: undefined, // as the server last described it; null if there is none, undefined until that is known
  unsent: [], // marks that the server has not yet confirmed: {picture, layer, mark}
  arriving: [], // files being uploaded
  task: null, // the slow work in progress: {step, fraction}
  tool: "brush",
  brushSize: 40, // on the screen, so that it suits a picture of any size
  guiding: null, // {kind: "prefer" | "avoid" | "points", id}: how the user is steering the use of that picture
  unpaired: null, // {side: "photo" | "reference", point}: the first half of a match
  passerBy: null, // the id of the one that the user picked to decide on next
  comparing: false,
  divider: 0.5,
  showingSources: false,
  showingOriginal: false,
  panning: false,
};

const watchers = [];

export function update(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) watcher(changes);
}

/** `watcher` is called now and after every update, with what has changed. */
export function watch(watcher) {
  watchers.push(watcher);
  watcher(state);
}

/** Call `build` only when what `select` returns has changed, so that elements keep their focus meanwhile. */
export function watchPart(select, build) {
  let built;
  watch(() => {
    const part = select();
    const description = JSON.stringify(part);
    if (description === built) return;
    built = description;
    build(part);
  });
}

export const photo = () => state.project?.photo ?? null;
export const references = () => state.project?.references ?? [];
export const pictureWithId = (id) => [photo(), ...references()].find((picture) => picture?.id === id) ?? null;

/** The picture being guided, if it is being guided in one of these ways. */
export function guided(...kinds) {
  if (!photo() || !kinds.includes(state.guiding?.kind)) return null;
  const picture = pictureWithId(state.guiding.id);
  return picture === photo() && state.guiding.kind !== "avoid" ? null : picture; // an undo can make it the photo
}

export const guide = (kind, id) => update({ guiding: kind && { kind, id }, unpaired: null, comparing: false });

/** A layer's marks, with those still on their way to the server. */
export function marksOn(picture, layer) {
  const unsent = state.unsent.filter((entry) => entry.picture === picture.id && entry.layer === layer);
  return [...picture[layer], ...unsent.map((entry) => entry.mark)];
}

/** One passer-by at a time is asked about: the one picked, or else the first. */
export function passerByInQuestion() {
  const found = photo()?.passersBy ?? [];
  return found.find(({ id }) => id === state.passerBy) ?? found[0];
}

export const isPainted = () => Boolean(photo()) && marksOn(photo(), "hole").some((mark) => !mark.erase);
export const isFilled = () => Boolean(photo()?.fills.length);
