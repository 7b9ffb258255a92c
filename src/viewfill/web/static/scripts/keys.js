// The keyboard. Where IOPaint has a key for something, this is the same key.

import { toggleComparing, toggleSources } from "./comparison.js";
import { $, element } from "./dom.js";
import { download } from "./downloads.js";
import { redo } from "./edits.js";
import { stepThrough } from "./guidance.js";
import { acceptShown, endReview, stepReview } from "./review.js";
import { chooseTool, markPeople } from "./selection.js";
import { guide, isBusy, isFilled, isPainted, reviewed, state, update } from "./store.js";
import { cancelTask, fill } from "./tasks.js";
import { scaleBrush, undoOrCancel } from "./toolbar.js";

const BRUSH_STEP = 1.2;
const TOOLS = { W: "select", B: "brush", E: "eraser", L: "lasso", M: "box", H: "pan" };
const ZOOMS = { 0: "fit", 1: "actual", "+": "in", "-": "out" };
const HELD = { Space: "panning", Tab: "showingOriginal" }; // the state that is true while each is down
const CONTROLS_OWN_KEYS = ["Space", "Tab", "Enter"];
const KEY_NAMES = { " ": "Space", "=": "+", ArrowLeft: "←", ArrowRight: "→" };

export function followKeys(pane) {
  const bindings = [
    ["Fill, or keep the fill under review", { Enter: proceed, "Shift+R": fill }],
    ["Select, brush, eraser, lasso, box, pan", mapValues(TOOLS, (tool) => () => chooseTool(tool))],
    ["Mark all people", { P: markPeople }],
    ["Next, previous doubtful fill", { D: () => stepReview(1), "Shift+D": () => stepReview(-1) }],
    ["Previous, next view of it", { "←": () => stepThrough(-1), "→": () => stepThrough(1) }],
    ["Smaller, larger brush", { "[": () => scaleBrush(1 / BRUSH_STEP), "]": () => scaleBrush(BRUSH_STEP) }],
    ["Pan, while held", { Space: () => update({ panning: true }) }],
    ["The original, while held", { Tab: () => update({ showingOriginal: true }) }],
    ["Zoom to fit, to 100%, in, out", mapValues(ZOOMS, (how) => () => pane.zoom(how))],
    ["Compare, sources", { C: toggleComparing, S: toggleSources }],
    ["Undo", { "Ctrl+Z": undoOrCancel }],
    ["Redo", { "Ctrl+Shift+Z": redo, "Ctrl+Y": redo }],
    ["Download", { "Ctrl+S": () => download("picture") }],
    ["Cancel, or back to fit", { Escape: () => escape(pane) }],
    ["This list", { "?": () => $("#keys").showModal() }],
  ];
  const actions = Object.assign({}, ...bindings.map(([, keys]) => keys));
  for (const [meaning, keys] of bindings) {
    const caps = Object.keys(keys).map((name) => element("kbd", {}, name));
    $("#keys dl").append(element("dt", {}, meaning), element("dd", {}, ...caps));
  }

  addEventListener("keydown", (event) => {
    const name = nameOf(event);
    if ($("#editor").hidden || !Object.hasOwn(actions, name) || belongsElsewhere(name)) return;
    event.preventDefault();
    actions[name]();
  });
  addEventListener("keyup", (event) => {
    if (Object.hasOwn(HELD, event.code)) update({ [HELD[event.code]]: false });
  });
  addEventListener("blur", () => update(Object.fromEntries(Object.values(HELD).map((name) => [name, false]))));

  // A control that kept the focus after a click would go on taking Space, Tab and Enter for itself.
  addEventListener("click", (event) => {
    if (event.detail && !isTyping()) document.activeElement.blur();
  });
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/** Such as "Ctrl+Shift+Z". Shift is left out where it only makes a symbol, and so is AltGr. */
function nameOf({ key = "", ctrlKey, metaKey, shiftKey, altKey }) {
  const isSymbol = /^[^a-z ]$/i.test(key);
  const name = KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  if (isSymbol && altKey) return name;
  const modifiers = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && !isSymbol && "Shift"];
  return [...modifiers.filter(Boolean), name].join("+");
}

const isTyping = () => document.activeElement.matches("select, input[type=number]");

/** Shift+Tab leads from the picture to the controls, and from there Tab moves among them as usual. */
function belongsElsewhere(name) {
  if (isTyping() || $("dialog[open], :popover-open")) return name !== "Ctrl+S";
  if (name === "Tab" && !isFilled()) return true; // there is no other picture to show
  if ("←→".includes(name)) return document.activeElement.matches("input, [role=slider]");
  return CONTROLS_OWN_KEYS.includes(name) && document.activeElement !== document.body;
}

const proceed = () => (reviewed() && !isPainted() ? acceptShown() : fill());

function escape(pane) {
  if (isBusy()) cancelTask();
  else if (reviewed()) endReview();
  else if (state.guiding) guide(null);
  else pane.zoom("fit");
}
