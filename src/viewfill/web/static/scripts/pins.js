// Controls that sit on the picture: the verdict on each passer-by, and the matches placed by hand.

import { element, icon } from "./dom.js";
import { changePoints, judgeSightings } from "./edits.js";
import { guided, photo, reviewed, sightingInQuestion, sightings, state, update, watchPart } from "./store.js";

export function showPins(photoPane, referencePane) {
  watchPart(
    () => ({
      found: state.guiding || reviewed() ? [] : sightings().map(({ paths, ...facts }) => facts),
      inQuestion: sightingInQuestion()?.id,
      reference: guided("points")?.id,
      matches: guided("points")?.points ?? [],
      unpaired: guided("points") && state.unpaired,
    }),
    (part) => {
      const verdicts = part.found.map((sighting) => sightingPin(sighting, sighting.id === part.inQuestion));
      photoPane.setPins([...verdicts, ...matchPins("photo", part)]);
      referencePane.setPins(matchPins("reference", part));
    },
  );
}

/** A match is a point on each picture, in either order. A second point on the same picture moves the first. */
export function placePoint(picture, point) {
  if (point.some((at, axis) => at < -0.5 || at > picture.size[axis] - 0.5)) return;
  const side = picture.id === photo().id ? "photo" : "reference";
  const first = state.unpaired;
  if (!first || first.side === side) return update({ unpaired: { side, point } });
  const match = side === "photo" ? [...point, ...first.point] : [...first.point, ...point];
  changePoints(state.guiding.id, (matches) => [...matches, match]);
  update({ unpaired: null });
}

const account = ({ label, passing, reason }) => `${label}, ${passing ? "passing" : "kept"}: it ${reason}`;

/** The card goes above or below the thing, wherever there is more of the picture. */
function sightingPin(sighting, isInQuestion) {
  const [left, top, right, bottom] = sighting.box;
  const isBelow = isInQuestion && top < photo().size[1] - bottom;
  const pin = isInQuestion ? verdictCard(sighting) : waitingDot(sighting);
  pin.classList.toggle("below", isBelow);
  return { element: pin, point: [(left + right) / 2, isBelow ? bottom : top] };
}

function verdictCard(sighting) {
  const { id, passing } = sighting;
  const remove = element("button", { onclick: () => judgeSightings([id], []) }, "Remove");
  const keep = element("button", { onclick: () => judgeSightings([], [id]) }, "Keep");
  (passing ? remove : keep).classList.add("primary");
  return element("div.pin.verdict.floating", {}, element("p", {}, account(sighting)), remove, keep);
}

function waitingDot(sighting) {
  const properties = { title: account(sighting), onclick: () => update({ sighting: sighting.id }) };
  const [verdict, symbol] = sighting.passing ? ["passing", "cross"] : ["kept", "tick"];
  return element(`button.pin.undecided.${verdict}`, { ...properties, ariaLabel: properties.title }, icon(symbol));
}

function matchPins(side, { reference, matches, unpaired }) {
  const pin = (classes, number, point, onclick) => ({
    element: element(`button.pin.${classes}`, { title: "Take this point away", onclick }, String(number)),
    point,
  });
  const pins = matches.map((match, index) =>
    pin("match", index + 1, side === "photo" ? match.slice(0, 2) : match.slice(2), () =>
      changePoints(reference, (all) => all.toSpliced(index, 1)),
    ),
  );
  if (unpaired?.side === side) {
    pins.push(pin("match.unpaired", matches.length + 1, unpaired.point, () => update({ unpaired: null })));
  }
  return pins;
}
