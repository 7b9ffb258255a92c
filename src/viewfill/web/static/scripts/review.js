// Judging fills one by one: stepping through the doubtful ones, and flipping through what each reference shows there.

import { approveRegion } from "./edits.js";
import { projectPath, send } from "./project.js";
import { requestJson } from "./server.js";
import { doubtfulRegions, photo, references, regions, reviewed, state, trial, update, watch } from "./store.js";
import { run, runFill, taskDone } from "./tasks.js";

export function followReview(pane) {
  let framed = null;
  watch((changes) => {
    if (state.review && !reviewed()) return endReview(); // undone, or filled over
    if ("project" in changes && state.trial && state.trial.over !== lastFill()) {
      return update({ trial: null, review: state.review && { ...state.review, view: 0 } });
    }
    if (framed === (reviewed()?.id ?? null)) return;
    framed = reviewed()?.id ?? null;
    pane.focusOn(reviewed()?.box);
  });
}

/** Every view that a region could be taken from: each still reference, and each frame of a clip. */
export function otherViews() {
  const usable = references().filter(({ status }) => status !== "rejected");
  return usable.flatMap(({ id, name, frames }) =>
    Array.from({ length: frames }, (_, frame) => ({
      name: frames > 1 ? `${name}, frame ${frame + 1}` : name,
      choice: { picture: id, frame },
    })),
  );
}

export const review = (region) =>
  update({ review: region ? { region: region.id, view: 0 } : null, trial: null, guiding: null, hovered: null });

export const endReview = () => review(null);

/** The regions that stepping visits: the doubtful ones, or if there are none, all. */
export const regionsToReview = () => (doubtfulRegions().length ? doubtfulRegions() : regions());

/** `step` is 1 or -1. */
export function stepReview(step) {
  const stops = regionsToReview();
  const place = stops.indexOf(reviewed());
  review(place < 0 ? stops.at(Math.min(step, 0)) : stops.at((place + step) % stops.length));
}

/** Show the next or the previous view of the region. View 0 is the fill as it stands. */
export async function flip(step) {
  if (!reviewed()) return;
  const count = otherViews().length + 1;
  const wanted = { ...state.review, view: (state.review.view + step + count) % count };
  update({ review: wanted });
  await taskDone();
  if (state.review !== wanted || !wanted.view) return; // the user has flipped on meanwhile
  const isShown = await run(async () => {
    const { name, choice } = otherViews()[wanted.view - 1];
    const over = lastFill();
    const fill = await requestJson("POST", projectPath(`/regions/${wanted.region}/trial`), choice);
    if (state.review === wanted) update({ trial: { ...wanted, name, choice, fill, over } });
  });
  if (!isShown && state.review === wanted) update({ review: { ...wanted, view: trial()?.view ?? 0 } });
}

/** Keep what is on the screen, and go on to the next doubtful fill. */
export async function acceptShown() {
  await taskDone();
  const [region, shown] = [reviewed(), trial()];
  if (!region) return;
  const others = doubtfulRegions().filter(({ id }) => id !== region.id);
  const next = others.find(({ id }) => id > region.id) ?? others[0];
  if (shown && !(await runFill(() => send("PUT", `/regions/${region.id}/view`, shown.choice)))) return;
  if (!shown && region.doubt) await approveRegion(region.id);
  review(regions().find(({ id }) => id === next?.id));
}

const lastFill = () => photo()?.fills.at(-1)?.id;
