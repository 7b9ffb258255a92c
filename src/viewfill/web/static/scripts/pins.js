// Controls that sit on the picture: the verdict on each passer-by, and the matches placed by hand.

import { element } from "./dom.js";
import { changePoints, judgePassersBy } from "./edits.js";
import { guided, passerByInQuestion, photo, state, update, watchPart } from "./store.js";

export function showPins(photoPane, referencePane) {
  watchPart(
    () => ({
      passersBy: guided("points") ? [] : (photo()?.passersBy.map(({ id, box }) => ({ id, box })) ?? []),
      inQuestion: passerByInQuestion()?.id,
      reference: guided("points")?.id,
      matches: guided("points")?.points ?? [],
      unpaired: guided("points") && state.unpaired,
    }),
    (part) => {
      const verdicts = part.passersBy.map(({ id, box: [left, top, right] }) => ({
        element: id === part.inQuestion ? verdictButtons(id) : waitingDot(id),
        point: [(left + right) / 2, top],
      }));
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

function verdictButtons(id) {
  const accept = element("button.primary", { onclick: () => judgePassersBy([id], true) }, "Remove");
  const drop = element("button", { onclick: () => judgePassersBy([id], false) }, "Keep");
  return element("div.pin.verdict.floating.group", {}, accept, drop);
}

const waitingDot = (id) =>
  element("button.pin.undecided", { ariaLabel: "Decide on this one", onclick: () => update({ passerBy: id }) });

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
