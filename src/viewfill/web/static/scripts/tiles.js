// Drawing a picture from the server's tiles. A tile's address names the last fill that touched it, so a fill fetches
// only the tiles that it changed, and undo finds the earlier ones still here.

import { projectPath } from "./project.js";
import { requestBlob } from "./server.js";
import { frameOf, state } from "./store.js";

const MOST_KEPT = 256; // tiles, of a megabyte each
const MOST_LOADING = 4; // of the browser's six connections; the rest are for edits
const RETRY_MILLISECONDS = 1000;

const kept = new Map(); // by address; the last used is last
const loading = new Set();

/** Announces "arrival" when there is a new tile to draw, or room to ask for one. */
export const tileEvents = new EventTarget();

/**
 * Draw the "pixels" or "sources" of a picture as they are after `fills`. A tile that has not arrived is stood in for
 * by an older or a coarser one. Returns whether none had to be.
 */
export function drawTiles(context, camera, picture, layer, fills) {
  const pyramid = new Pyramid(picture, layer, fills);
  const level = Math.min(pyramid.top, Math.max(0, Math.floor(Math.log2(1 / camera.zoom) + 0.25)));
  const onCanvas = (at, axis) => Math.round((at * camera.scale + camera.corner[axis]) * devicePixelRatio);
  context.imageSmoothingEnabled = camera.zoom < 2 && layer === "pixels";

  let isComplete = true;
  for (const tile of pyramid.visible(level, camera, context.canvas)) {
    if (pyramid.isBlank(tile)) continue;
    isComplete = pyramid.fetch(tile) && isComplete;
    const found = pyramid.nearest(tile);
    if (!found) continue;
    const [left, top, right, bottom] = tile.box.map((at, index) => onCanvas(at, index % 2));
    context.drawImage(found.bitmap, ...found.part, left, top, right - left, bottom - top);
  }
  // Once all else is here: the whole picture in one tile, to stand in wherever the user goes next.
  if (isComplete && layer === "pixels") pyramid.fetch(pyramid.tile(pyramid.top, 0, 0));
  return isComplete;
}

class Pyramid {
  constructor(picture, layer, fills) {
    Object.assign(this, { picture, layer, fills, side: state.project.tileSide });
    this.top = Math.max(0, Math.ceil(Math.log2(Math.max(...picture.size) / this.side)));
  }

  tile(level, column, row) {
    const span = this.side * 2 ** level;
    const [width, height] = this.picture.size;
    const box = [column * span, row * span, Math.min(width, (column + 1) * span), Math.min(height, (row + 1) * span)];
    return { level, column, row, box };
  }

  *visible(level, camera, canvas) {
    const span = this.side * 2 ** level;
    const first = camera.toPicture([0, 0]).map((at) => Math.max(0, Math.floor(at / span)));
    const last = camera
      .toPicture([canvas.clientWidth, canvas.clientHeight])
      .map((at, axis) => Math.floor(Math.min(at + 1, this.picture.size[axis] - 1) / span));
    for (let row = first[1]; row <= last[1]; row++) {
      for (let column = first[0]; column <= last[0]; column++) yield this.tile(level, column, row);
    }
  }

  isBlank(tile) {
    return this.layer === "sources" && this.#addresses(tile).length === 1;
  }

  /** Returns whether the tile is here. If not, it is asked for as soon as there is room. */
  fetch(tile) {
    const [address] = this.#addresses(tile);
    if (!kept.has(address) && !loading.has(address) && loading.size < MOST_LOADING) load(address);
    return kept.has(address);
  }

  /** The best bitmap at hand for a tile, and the part of it that the tile covers. */
  nearest(tile) {
    for (let level = tile.level; level <= this.top; level++) {
      const coarser = this.tile(level, tile.column >> (level - tile.level), tile.row >> (level - tile.level));
      const address = this.#addresses(coarser).find((candidate) => kept.has(candidate));
      if (!address) continue;
      const [left, top, right, bottom] = tile.box;
      const part = [left - coarser.box[0], top - coarser.box[1], right - left, bottom - top];
      return { bitmap: use(address), part: part.map((length) => length / 2 ** level) };
    }
    return null;
  }

  /** Of each version of a tile, the newest first. */
  #addresses({ level, column, row, box }) {
    const touching = this.fills.filter((fill) => fill.boxes.some((other) => overlap(box, other)));
    const path = projectPath(`/pictures/${this.picture.id}/${this.layer}/${level}/${column}/${row}`);
    // The id of a fill that was only tried, or never saved, can come again when the server next opens the project.
    const query = `opening=${state.project.revision.opening}&frame=${frameOf(this.picture)}`;
    return [0, ...touching.map((fill) => fill.id)].reverse().map((id) => `${path}?${query}&fill=${id}`);
  }
}

const overlap = (first, second) =>
  first[0] < second[2] && second[0] < first[2] && first[1] < second[3] && second[1] < first[3];

function use(address) {
  const bitmap = kept.get(address);
  kept.delete(address);
  kept.set(address, bitmap);
  return bitmap;
}

async function load(address) {
  loading.add(address);
  try {
    kept.set(address, await createImageBitmap(await requestBlob(address)));
  } catch {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS)); // most often, its fill was just undone
  }
  loading.delete(address);
  for (const [oldest, bitmap] of kept) {
    if (kept.size <= MOST_KEPT) break;
    kept.delete(oldest);
    bitmap.close();
  }
  tileEvents.dispatchEvent(new Event("arrival"));
}
