// The bar above the stage that says what to do next, while the user guides a fill, reviews one or judges passers-by.

import { $, $$ } from "./dom.js";
import { changePoints, clearMarks, judgeSightings } from "./edits.js";
import { acceptShown, endReview, flip, otherViews, regionsToReview, stepReview } from "./review.js";
import { frameOf, guide, guided, regions, reviewed, sightings, state, trial, update, watchPart } from "./store.js";
import { fill, refill } from "./tasks.js";

const idsOf = (items) => items.map(({ id }) => id);
const passing = () => sightings().filter((each) => each.passing);
const staying = () => sightings().filter((each) => !each.passing);
const forbidden = () => regions().filter((region) => region.isForbidden && region.doubt);
const counted = (count, one, several) => `${count} ${count === 1 ? one : several}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const ACTIONS = {
  Done: () => (reviewed() ? endReview() : guide(null)),
  "Clear paint": () => clearMarks(state.guiding.id, "avoid"),
  "Clear points": () => changePoints(state.guiding.id, () => []),
  "Fill anew": () => refill(reviewed() ? [reviewed().id] : idsOf(forbidden())),
  "Keep all": () => judgeSightings([], idsOf(sightings())),
  "Remove all": () => judgeSightings(idsOf(passing()), idsOf(staying())).then(fill),
  Next: () => stepReview(1),
  "Looks fine": acceptShown,
  "Use this": acceptShown,
};

export function showGuidance() {
  const buttons = $$("#guidance .actions button"); // the same ones throughout, so that none loses the focus
  for (const button of buttons) button.onclick = () => ACTIONS[button.textContent]();
  for (const button of $$("#guidance [data-step]")) button.onclick = () => stepThrough(Number(button.dataset.step));

  watchPart(currentGuidance, ({ text, actions = [], stepper }) => {
    const labels = actions.filter(Boolean);
    $("#guidance").hidden = !text;
    $("#guidance p").textContent = $("#guidance p").title = text;
    $("#guidance .stepper").hidden = !stepper;
    $("#guidance .stepper span").textContent = stepper;
    for (const [place, button] of buttons.entries()) {
      button.textContent = labels[place + labels.length - buttons.length] ?? "";
      button.hidden = !button.textContent;
    }
  });
}

/** To the next or the previous view of a fill, or frame of a clip. */
export function stepThrough(step) {
  const clip = guided("avoid");
  if (clip) update({ frame: (frameOf(clip) + step + clip.frames) % clip.frames });
  else flip(step);
}

function currentGuidance() {
  if (guided("prefer")) {
    return { text: `Mark what should come from ${guided("prefer").name}, then fill.`, actions: ["Done"] };
  }
  if (guided("avoid")) return avoidGuidance(guided("avoid"));
  if (guided("points")) return { text: pointsGuidance(guided("points")), actions: ["Clear points", "Done"] };
  if (reviewed()) return reviewGuidance(reviewed());
  return sightings().length ? sightingsGuidance() : {};
}

function avoidGuidance(picture) {
  const count = forbidden().length;
  const text = count
    ? `${counted(count, "fill was", "fills were")} already made with what is now marked.`
    : `Paint what must never be copied from ${picture.name}.${picture.isClip ? " It is followed from frame to frame." : ""}`;
  const stepper = picture.frames > 1 && `Frame ${frameOf(picture) + 1} of ${picture.frames}`;
  return { text, stepper, actions: ["Clear paint", ...(count ? ["Done", "Fill anew"] : ["Done"])] };
}

function pointsGuidance({ points, status, rejection }) {
  if (state.unpaired) return "Now pick the same spot on the other picture.";
  const missing = state.project.fewestPoints - points.length;
  if (missing > 0) return `Pick the same spot on both pictures. ${missing} more needed, well apart.`;
  const outcome = { waiting: "Aligning…", aligned: "Aligned.", rejected: `Not aligned: ${rejection}.` }[status];
  return `${points.length} matches. ${outcome}`;
}

function reviewGuidance(region) {
  const [views, { view }] = [otherViews(), state.review];
  const stepper = views.length > 0 && (view ? `View ${view} of ${views.length}` : "As filled");
  const hint = views.length ? "flip through what each reference shows here" : "add a reference to see another view of it";
  let text = `${capitalised(region.place)}: ${(region.doubt ?? hint).replace(/\.$/, "")}.`;
  if (view) text = trial()?.view === view ? trialAccount(trial()) : `${views[view - 1]?.name}…`;
  const verdict = view ? "Use this" : region.doubt && (region.isForbidden ? "Fill anew" : "Looks fine");
  const hasNext = regionsToReview().some((other) => other !== region);
  return { text, stepper, actions: [hasNext && "Next", "Done", verdict] };
}

const trialAccount = ({ name, fill: { summary } }) => (summary.includes(name) ? summary : `${name}: ${summary}`);

function sightingsGuidance() {
  const count = passing().length;
  const text = `${count ? counted(count, "passer-by", "passers-by") : "Nothing"} to remove.`;
  return { text: `${text} ${keptAccount(staying())}`.trim(), actions: ["Keep all", count > 0 && "Remove all"] };
}

function keptAccount(kept) {
  if (kept.length < 2) return kept.length ? `1 ${kept[0].label} kept, as it ${kept[0].reason}.` : "";
  const isAlike = kept.every(({ reason }) => reason === kept[0].reason);
  return `${kept.length} kept${isAlike ? `, as each ${kept[0].reason}` : ": press a tick to see why"}.`;
}
