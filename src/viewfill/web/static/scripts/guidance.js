// The bar above the stage that says what to do next, while the user guides a fill or judges passers-by.

import { $, element } from "./dom.js";
import { changePoints, clearMarks, judgePassersBy } from "./edits.js";
import { guide, guided, photo, state, watchPart } from "./store.js";
import { fill } from "./tasks.js";

const passersBy = () => photo()?.passersBy.map(({ id }) => id) ?? [];

const ACTIONS = {
  Done: () => guide(null),
  "Clear paint": () => clearMarks(state.guiding.id, "avoid"),
  "Clear points": () => changePoints(state.guiding.id, () => []),
  "Keep all": () => judgePassersBy(passersBy(), false),
  "Remove all": () => judgePassersBy(passersBy(), true).then(fill),
};

export function showGuidance() {
  watchPart(currentGuidance, ([text, ...actions]) => {
    $("#guidance").hidden = !text;
    $("#guidance p").textContent = text;
    const buttons = actions.map((label) => element("button", { onclick: ACTIONS[label] }, label));
    buttons.at(-1)?.classList.add("primary");
    $("#guidance .group").replaceChildren(...buttons);
  });
}

/** The words, then the actions' labels. */
function currentGuidance() {
  if (guided("prefer")) return [`Paint what should come from ${guided("prefer").name}, then fill.`, "Done"];
  if (guided("avoid")) return [`Paint what must never be copied from ${guided("avoid").name}.`, "Clear paint", "Done"];
  if (guided("points")) return [pointsGuidance(guided("points")), "Clear points", "Done"];
  const count = passersBy().length;
  if (!count) return [];
  const found = count === 1 ? "1 passer-by" : `${count} passers-by`;
  return [`${found} left. Remove or keep each, then fill.`, "Keep all", "Remove all"];
}

function pointsGuidance({ points, status, rejection }) {
  if (state.unpaired) return "Now pick the same spot on the other picture.";
  const missing = state.project.fewestPoints - points.length;
  if (missing > 0) return `Pick the same spot on both pictures. ${missing} more needed, well apart.`;
  const outcome = { waiting: "Aligning…", aligned: "Aligned.", rejected: `Not aligned: ${rejection}.` }[status];
  return `${points.length} matches. ${outcome}`;
}
