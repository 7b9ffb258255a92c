// What mouse, pen and fingers do on a pane. A gesture is an object with `move(point)`, `finish()` and `abandon()`.

import { repeats } from "./clicks.js";
import { $ } from "./dom.js";
import { addMark } from "./edits.js";
import { markOf } from "./marks.js";
import { placePoint } from "./pins.js";
import { hover, select } from "./selection.js";
import { frameOf, guided, layerOf, photo, state, watch } from "./store.js";
import { fillIfAutomatic } from "./tasks.js";

const MIDDLE_BUTTON = 1;
const RIGHT_BUTTON = 2;
const PEN_ERASER = 5;
const CLICK_SLACK = 7; // CSS pixels that a click or tap may slide

const distance = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);
const difference = (first, second) => [first[0] - second[0], first[1] - second[1]];
const midpoint = (first, second) => [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2];

export function followPointers(pane) {
  const pointers = new Map(); // those that are down, by id: {type, point}
  let gesture = null;
  let lastPress = null;

  const pointOf = (event) => {
    const corner = pane.root.getBoundingClientRect();
    return [event.clientX - corner.x, event.clientY - corner.y];
  };
  const abandon = () => {
    gesture?.abandon?.();
    gesture = null;
  };

  pane.surface.onpointerdown = (event) => {
    const onlyFingers = [...pointers.values()].every((pointer) => pointer.type === "touch");
    if (event.button === RIGHT_BUTTON || !onlyFingers) return; // such as a palm, while the pen draws
    abandon();
    if (event.pointerType !== "touch") pointers.clear();
    pane.surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, { type: event.pointerType, point: pointOf(event) });
    if (pointers.size === 1) gesture = begin(pane, event.button, pointOf(event), repeats(event, lastPress));
    lastPress = event;
  };

  pane.surface.onpointermove = (event) => {
    placeRing(pane, event.pointerType === "touch" ? null : pointOf(event));
    const pointer = pointers.get(event.pointerId);
    if (!pointer && toolOn(pane) === "select") hover(pane.camera.toPicture(pointOf(event)));
    if (!pointer) return;
    const other = [...pointers.values()].find((each) => each !== pointer);
    if (pointers.size === 2) pinch(pane, other.point, pointer.point, pointOf(event));
    const steps = event.getCoalescedEvents?.() ?? [];
    for (const step of steps.length ? steps : [event]) gesture?.move(pointOf(step));
    pointer.point = pointOf(event);
  };

  pane.surface.onpointerup = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    gesture?.finish?.();
    gesture = null;
  };
  pane.surface.onpointercancel = (event) => pointers.delete(event.pointerId) && abandon();
  pane.surface.onpointerleave = () => {
    placeRing(pane, null);
    hover(null);
  };

  // Before the keyboard's own handler, so that Escape does nothing else while a shape is being drawn.
  const onKey = (event) => {
    if (event.key !== "Escape" || !gesture) return;
    event.stopPropagation();
    abandon();
  };
  addEventListener("keydown", onKey, { capture: true });

  pane.root.addEventListener("wheel", (event) => zoomByWheel(pane, event, pointOf(event)), { passive: false });

  watch(() => {
    pane.root.dataset.gesture = toolOn(pane);
    Object.assign($(".brush-ring", pane.root).style, { width: `${state.brushSize}px`, height: `${state.brushSize}px` });
  });
}

function toolOn(pane) {
  if (state.panning || !pane.picture) return "pan";
  if (guided("points")) return "point";
  return state.tool === "select" && pane.picture !== photo() ? "brush" : state.tool; // only the photo is prepared
}

function begin(pane, button, start, isSecondClick) {
  const tool = { [MIDDLE_BUTTON]: "pan", [PEN_ERASER]: "eraser" }[button] ?? toolOn(pane);
  const [pan, paint] = [() => panning(pane, start), (shape) => painting(pane, shape, start)];
  if (tool === "pan") return pan();
  if (tool === "point") return clicking(pane, start, (point) => placePoint(pane.picture, point), pan);
  if (tool === "select") return clicking(pane, start, (point) => isSecondClick || select(point), () => paint("brush"));
  return paint(tool);
}

function panning(pane, start) {
  let last = start;
  return {
    move(point) {
      pane.camera.panBy(difference(point, last));
      pane.redraw();
      last = point;
    },
  };
}

/** A click calls `act` with its point on the picture; a drag becomes the gesture that `beginDrag` returns. */
function clicking(pane, start, act, beginDrag) {
  let drag = null;
  return {
    move(point) {
      if (distance(point, start) > CLICK_SLACK) drag ??= beginDrag();
      drag?.move(point);
    },
    finish() {
      if (drag) drag.finish?.();
      else act(pane.camera.toPicture(start));
    },
    abandon: () => drag?.abandon?.(),
  };
}

function painting(pane, tool, start) {
  const picture = pane.picture;
  const layer = layerOf(picture);
  const choices = { reference: guided("prefer")?.id, frame: frameOf(picture) };
  const brushWidth = state.brushSize / pane.camera.scale;
  const points = [];
  let reach = 0;

  function move(point) {
    points.push(pane.camera.toPicture(point));
    reach = Math.max(reach, distance(point, start));
    pane.draft = { layer, mark: { ...markOf(tool, points, brushWidth), ...choices } };
    pane.redraw();
  }

  function abandon() {
    pane.draft = null;
    pane.redraw();
  }

  function finish() {
    const { mark } = pane.draft;
    abandon();
    if ((mark.kind === "area" && reach <= CLICK_SLACK) || !touches(mark, picture)) return;
    addMark(picture.id, layer, mark);
    if (layer === "hole" && !mark.erase) fillIfAutomatic();
  }

  hover(null);
  move(start);
  return { move, finish, abandon };
}

/** Whether a mark's bounding box reaches the picture. */
function touches(mark, picture) {
  return picture.size.every((length, axis) => {
    const places = mark.paths[0].map((point) => point[axis]);
    return places.some((at) => at > -mark.width / 2) && places.some((at) => at < length + mark.width / 2);
  });
}

/** One of two fingers has moved. */
function pinch(pane, still, from, to) {
  pane.camera.panBy(difference(midpoint(still, to), midpoint(still, from)));
  pane.camera.zoomBy(Math.max(1, distance(still, to)) / Math.max(1, distance(still, from)), midpoint(still, to));
  pane.redraw();
}

function zoomByWheel(pane, event, point) {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
  const pixelsToDouble = event.ctrlKey ? 100 : 400; // a trackpad's pinch comes as small steps with Ctrl
  pane.camera.zoomBy(2 ** (-pixels / pixelsToDouble), point);
  pane.redraw();
}

function placeRing(pane, point) {
  const ring = $(".brush-ring", pane.root);
  ring.hidden = !point;
  if (point) Object.assign(ring.style, { left: `${point[0]}px`, top: `${point[1]}px` });
}
