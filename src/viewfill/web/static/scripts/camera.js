// Which part of a picture a pane shows. Screen points are CSS pixels from the pane's corner. Picture points have
// whole numbers at the centres of pixels, as on the server.

const MOST_ZOOM = 32;
const MOST_FITTED_SCALE = 2;
const SUBJECT_SHARE = 0.7; // of the frame
const LEAST_CLOSE_UP = 1.3;

export class Camera {
  scale = 1; // CSS pixels to a pixel of the picture
  corner = [0, 0]; // of the picture, on the screen
  isFitted = true; // if so, it is fitted again when the pane changes size
  #subject = null; // the box of the picture that is fitted, if not all of it
  #size = [1, 1];
  #frame = new DOMRect(0, 0, 1, 1);

  /** 1 when a pixel of the picture covers exactly one of the display's. */
  get zoom() {
    return this.scale * devicePixelRatio;
  }

  get centre() {
    return [this.#frame.x + this.#frame.width / 2, this.#frame.y + this.#frame.height / 2];
  }

  get #fittedScale() {
    const scale = Math.min(this.#frame.width / this.#size[0], this.#frame.height / this.#size[1]);
    return clamp(scale, 1e-4, MOST_FITTED_SCALE);
  }

  /** Tell it the picture's size, and the rectangle to fit it into. */
  measure(size, frame) {
    [this.#size, this.#frame] = [size, frame];
    if (this.isFitted) this.fit(this.#subject);
  }

  /** Show all of the picture, or a box of it with its surroundings, if that makes the box much larger. */
  fit(subject = null) {
    const [left, top, right, bottom] = subject ?? [0, 0, ...this.#size];
    const filling = Math.min(this.#frame.width / (right - left), this.#frame.height / (bottom - top));
    const close = Math.min(filling * SUBJECT_SHARE, MOST_FITTED_SCALE);
    const isClose = close > this.#fittedScale * LEAST_CLOSE_UP;
    const middle = isClose ? [(left + right) / 2, (top + bottom) / 2] : this.#size.map((length) => length / 2);
    this.scale = isClose ? close : this.#fittedScale;
    this.#moveTo(this.centre.map((at, axis) => at - middle[axis] * this.scale));
    [this.isFitted, this.#subject] = [true, subject];
  }

  /** What is under the screen point `anchor` stays there. */
  zoomBy(factor, anchor = this.centre) {
    const least = Math.min(this.#fittedScale / 2, 1 / devicePixelRatio);
    const scale = clamp(this.scale * factor, least, MOST_ZOOM / devicePixelRatio);
    const corner = anchor.map((at, axis) => at - ((at - this.corner[axis]) * scale) / this.scale);
    this.scale = scale;
    this.#moveTo(corner);
  }

  panBy(step) {
    this.#moveTo(this.corner.map((at, axis) => at + step[axis]));
  }

  toPicture(point) {
    return point.map((at, axis) => (at - this.corner[axis]) / this.scale - 0.5);
  }

  toScreen(point) {
    return point.map((at, axis) => (at + 0.5) * this.scale + this.corner[axis]);
  }

  /** Some of the picture always stays at the frame's centre, so it cannot be lost from view. */
  #moveTo(corner) {
    const span = this.#size.map((length) => length * this.scale);
    this.corner = this.centre.map((middle, axis) => clamp(corner[axis], middle - span[axis], middle));
    this.isFitted = false;
  }
}

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
