// A pane shows one picture, with its marks and pins, through a camera.

import { Camera } from "./camera.js";
import { $, $$ } from "./dom.js";
import { drawMarks, drawOutline } from "./marks.js";
import { doubtfulRegions, marksOn, photo, reviewed, sightingInQuestion, state, trial, watch } from "./store.js";
import { drawTiles, tileEvents } from "./tiles.js";

const ZOOM_STEP = Math.SQRT2;

export class Pane {
  camera = new Camera();
  draft = null; // the mark being drawn: {layer, mark}
  #choosePicture;
  #shown = null;
  #pins = [];
  #isDue = false;

  /** `choosePicture` returns the picture to show, or null to hide the pane. */
  constructor(root, choosePicture) {
    root.prepend($("#pane-parts").content.cloneNode(true));
    this.root = root;
    this.surface = $(".picture", root);
    this.#choosePicture = choosePicture;
    for (const button of $$("[data-zoom]", root)) button.onclick = () => this.zoom(button.dataset.zoom);
    new ResizeObserver(() => this.#draw()).observe(root);
    tileEvents.addEventListener("arrival", () => this.redraw());
    watch((changes) => {
      root.hidden = !this.picture;
      if (Object.keys(changes).join() !== "status") this.redraw(); // leave the processor to the work in progress
    });
  }

  get picture() {
    return this.#choosePicture();
  }

  /** `how` is "in", "out", "actual" or "fit". */
  zoom(how) {
    if (how === "fit") this.camera.fit();
    else this.camera.zoomBy({ in: ZOOM_STEP, out: 1 / ZOOM_STEP, actual: 1 / this.camera.zoom }[how]);
    this.redraw();
  }

  /** Zoom to a box of the picture; or with none, to all of it. */
  focusOn(box) {
    this.camera.fit(box);
    this.redraw();
  }

  /** Elements that stay on points of the picture: [{element, point}]. */
  setPins(pins) {
    this.#pins = pins;
    $(".pins", this.root).replaceChildren(...pins.map((pin) => pin.element));
    this.#placePins();
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    this.root.ariaBusy = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw() {
    const picture = this.picture;
    if (!picture || !this.root.clientWidth) return;
    this.#aimAt(picture);
    this.root.ariaBusy = !this.#drawPicture(picture) || this.#isDue;
    this.#drawPaint(picture);
    this.#placeOverlays(picture);
    $('[data-zoom="actual"]', this.root).textContent = `${Math.round(this.camera.zoom * 100)}%`;
  }

  #aimAt(picture) {
    const identity = `${state.project.id}/${picture.id}`;
    this.camera.isFitted ||= identity !== this.#shown;
    this.#shown = identity;
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = $(".frame", this.root);
    this.camera.measure(picture.size, new DOMRect(offsetLeft, offsetTop, offsetWidth, offsetHeight));
  }

  /** Returns whether every tile was there. */
  #drawPicture(picture) {
    const context = this.#cleared(this.surface);
    const draw = (layer, fills) => drawTiles(context, this.camera, picture, layer, fills);
    const fills = state.showingOriginal || !picture.fills ? [] : [...picture.fills, trial()?.fill].filter(Boolean);
    const drawn = [draw("pixels", fills)];
    if (state.showingSources) {
      context.globalAlpha = 0.7;
      drawn.push(draw("sources", fills));
      context.globalAlpha = 1;
    }
    if (state.comparing && fills.length) {
      const before = [0, 0, Math.round(this.surface.width * state.divider), this.surface.height];
      context.clearRect(...before);
      context.rect(...before);
      context.clip();
      drawn.push(draw("pixels", []));
    }
    return drawn.every(Boolean);
  }

  #drawPaint(picture) {
    const canvases = $$(".paint, .outlines", this.root);
    const [avoid, hole, outlines] = canvases.map((canvas) => this.#inPicture(canvas, picture));
    if (state.showingOriginal) return;
    for (const [layer, context] of Object.entries({ avoid, hole })) {
      if (picture[layer]) drawMarks(context, marksOn(picture, layer), layer);
      if (this.draft?.layer === layer) drawMarks(context, [this.draft.mark], layer);
    }
    if (this.draft?.mark.kind === "area") drawOutline(outlines, this.draft.mark, this.camera.scale, "draft");
    if (picture === photo()) this.#drawOutlines(outlines, picture);
  }

  #drawOutlines(context, picture) {
    const draw = (area, style) => drawOutline(context, area, this.camera.scale, style);
    // The seam is what the user is judging, so the region under review has only a faint line on it.
    for (const region of state.comparing ? [] : doubtfulRegions()) if (region !== reviewed()) draw(region, "doubtful");
    if (state.hovered) draw(state.hovered, state.hovered.fill ? "filled" : "hovered");
    for (const sighting of picture.sightings) {
      context.globalAlpha = sighting === sightingInQuestion() ? 1 : 0.7;
      draw(sighting, sighting.passing ? "passing" : "kept");
    }
    context.globalAlpha = 0.6;
    if (reviewed()) draw(reviewed(), "filled");
  }

  #placeOverlays(picture) {
    const [left, top] = this.camera.corner;
    const [right, bottom] = this.camera.toScreen(picture.size.map((length) => length - 0.5));
    const insets = { top, left, right: this.root.clientWidth - right, bottom: this.root.clientHeight - bottom };
    for (const [side, inset] of Object.entries(insets)) {
      this.root.style.setProperty(`--picture-${side}`, `${Math.max(0, inset)}px`);
    }
    this.#placePins();
  }

  #placePins() {
    for (const { element, point } of this.#pins) {
      const [x, y] = this.camera.toScreen(point);
      element.style.setProperty("--x", `${x}px`);
      element.style.setProperty("--y", `${y}px`);
    }
  }

  #cleared(canvas) {
    const width = Math.round(this.root.clientWidth * devicePixelRatio);
    const height = Math.round(this.root.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.reset();
    return context;
  }

  /** A cleared context in picture coordinates, clipped to the picture. */
  #inPicture(canvas, picture) {
    const context = this.#cleared(canvas);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(...this.camera.toScreen([0, 0]));
    context.scale(this.camera.scale, this.camera.scale);
    context.rect(-0.5, -0.5, ...picture.size);
    context.clip();
    return context;
  }
}
