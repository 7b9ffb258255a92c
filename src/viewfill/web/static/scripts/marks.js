// Marks: how each tool makes one, and how they are drawn. A mark is {kind, paths, width, erase, reference, frame}.

import { pictureWithId } from "./store.js";

const COLOURS = { hole: "#8a5cff", avoid: "#ff3b4e" };
const OUTLINES = {
  draft: { line: "#fff", tint: "#ffffff26", dashes: [5, 4] },
  hovered: { line: "#fff", tint: "#8a5cff38", dashes: [] },
  passing: { line: "#fff", tint: "#8a5cff55", dashes: [5, 4] },
  kept: { line: "#5fd39a", dashes: [] },
  doubtful: { line: "#f2b65a", dashes: [5, 4] },
  filled: { line: "#fff", dashes: [2, 5] },
};

const probe = document.createElement("canvas").getContext("2d"); // for asking what lies at a point

const toTenths = (point) => point.map((at) => Math.round(at * 10) / 10);

/** The mark that a tool makes of the picture points that it was dragged through. */
export function markOf(tool, points, brushWidth) {
  if (tool === "lasso") return { kind: "area", paths: [points.map(toTenths)], width: 1 };
  if (tool === "box") {
    const [[left, top], [right, bottom]] = [points[0], points.at(-1)].map((point) => point.map(Math.round));
    return { kind: "area", paths: [[[left, top], [right, top], [right, bottom], [left, bottom]]], width: 1 };
  }
  const width = Math.max(1, Math.round(brushWidth));
  return { kind: "stroke", paths: [points.map(toTenths)], width, erase: tool === "eraser" };
}

/** `context` is in picture coordinates. */
export function drawMarks(context, marks, layer) {
  for (const mark of marks) {
    context.globalCompositeOperation = mark.erase ? "destination-out" : "source-over";
    context.fillStyle = context.strokeStyle = pictureWithId(mark.reference)?.colour ?? COLOURS[layer];
    context.lineCap = mark.kind === "stroke" ? "round" : "square";
    context.lineJoin = mark.kind === "stroke" ? "round" : "bevel";
    context.lineWidth = mark.width;
    if (mark.kind === "area") context.fill(pathOf(mark), "evenodd");
    context.stroke(pathOf(mark));
  }
}

/** A line that shows on any picture. `scale` is CSS pixels to a pixel of the picture. */
export function drawOutline(context, area, scale, style) {
  const { line, tint, dashes: pattern } = OUTLINES[style];
  context.lineJoin = "round";
  context.fillStyle = tint ?? "transparent";
  context.fill(pathOf(area), "evenodd");
  for (const [colour, width, dashes] of [["#000000b0", 3, tint ? [] : pattern], [line, 1.5, pattern]]) {
    context.strokeStyle = colour;
    context.lineWidth = width / scale;
    context.setLineDash(dashes.map((length) => length / scale));
    context.stroke(pathOf(area));
  }
}

export function holds(mark, point) {
  Object.assign(probe, { lineWidth: mark.width, lineCap: "round", lineJoin: "round" });
  const isInside = mark.kind === "area" && probe.isPointInPath(pathOf(mark), ...point, "evenodd");
  return isInside || probe.isPointInStroke(pathOf(mark), ...point);
}

/** Whether the uppermost mark at a point is paint. */
export function isMarked(marks, point) {
  const uppermost = marks.findLast((mark) => holds(mark, point));
  return Boolean(uppermost) && !uppermost.erase;
}

const knownPaths = new WeakMap();

function pathOf(mark) {
  if (!knownPaths.has(mark)) {
    const path = new Path2D();
    for (const points of mark.paths) {
      path.moveTo(points[0][0] + 0.01, points[0][1]); // a path of no length would draw nothing, not a dot
      for (const point of points) path.lineTo(...point);
      if (mark.kind === "area") path.closePath();
    }
    knownPaths.set(mark, path);
  }
  return knownPaths.get(mark);
}
