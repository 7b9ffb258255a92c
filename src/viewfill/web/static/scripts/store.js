// All that the page shows, in one object. Each part of the page watches it.

/** How the user is looking at a project, which does not carry over to the next. */
export const FRESH_VIEW = {
  unsent: [], // marks that the server has not yet confirmed: {picture, layer, mark}
  status: null, // what the server last said it was doing: {task, preparation, selectable}
  guiding: null, // {kind: "prefer" | "avoid" | "points", id}: how the user is steering the use of that picture
  frame: 0, // of the clip being guided
  unpaired: null, // {side: "photo" | "reference", point}: the first half of a match
  hovered: null, // the thing or the filled region that a click would act on
  sighting: null, // the id of the one that the user picked to decide on next
  review: null, // {region, view}: the fill being judged, and which other view of it is wanted, from 1
  trial: null, // {region, view, fill}: the other view that is on the screen
  comparing: false,
  showingSources: false,
};

export const state = {
  ...FRESH_VIEW,
  project: undefined, // as the server last described it; null if there is none, undefined until that is known
  arriving: [], // files being uploaded
  isWorking: false, // whether this page is waiting for slow work of its own
  download: null, // the one being prepared: {step, cancel}
  tool: "select",
  brushSize: 40, // on the screen, so that it suits a picture of any size
  divider: 0.5,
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
export const regions = () => photo()?.regions ?? [];
export const doubtfulRegions = () => regions().filter((region) => region.doubt);
export const sightings = () => photo()?.sightings ?? [];

/** The picture being guided, if it is being guided in one of these ways. */
export function guided(...kinds) {
  if (!photo() || !kinds.includes(state.guiding?.kind)) return null;
  const picture = pictureWithId(state.guiding.id);
  return picture === photo() && state.guiding.kind !== "avoid" ? null : picture; // an undo can make it the photo
}

export const guide = (kind, id) =>
  update({ guiding: kind && { kind, id }, frame: 0, unpaired: null, review: null, trial: null, comparing: false });

export const frameOf = (picture) => (picture === guided("avoid") ? Math.min(state.frame, picture.frames - 1) : 0);

/** The layer that marks on this picture go to. */
export const layerOf = (picture) => (picture === photo() && picture !== guided("avoid") ? "hole" : "avoid");

/** A layer's marks on the frame that is shown, with those still on their way to the server. */
export function marksOn(picture, layer) {
  const unsent = state.unsent.filter((entry) => entry.picture === picture.id && entry.layer === layer);
  const frame = frameOf(picture);
  const marks = [...picture[layer], ...unsent.map((entry) => entry.mark)];
  return layer === "hole" ? marks : marks.filter((mark) => (mark.frame ?? frame) === frame);
}

/** One sighting at a time is asked about: the one picked, or else the first that is passing. */
export function sightingInQuestion() {
  return sightings().find(({ id }) => id === state.sighting) ?? sightings().find(({ passing }) => passing);
}

export const reviewed = () => regions().find(({ id }) => id === state.review?.region) ?? null;

/** The other view of the region under review, if that is what the screen shows. */
export const trial = () => (reviewed() && state.review.view && state.trial?.region === reviewed().id ? state.trial : null);

export const isPainted = () =>
  Boolean(photo()?.isPainted) || state.unsent.some(({ layer, mark }) => layer === "hole" && !mark.erase);
export const isFilled = () => Boolean(photo()?.fills.length);

/** Whether slow work is in progress, be it this page's or another's. */
export const isBusy = () => state.isWorking || Boolean(state.status?.task);
