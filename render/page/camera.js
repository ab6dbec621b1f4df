// Pans and zooms the scene. Until the user pans or zooms, each frame is fitted to the viewport.
import { getElement } from "./common.js";

/** @import { Rect, Size } from "./common.js" */

/** @typedef {{dx: number, dy: number}} Offset In scene coordinates. */

const MIN_SCALE = 0.01;
const MAX_SCALE = 8;
const MIN_READABLE_SCALE = 0.6;
const MAX_FIT_SCALE = 1.25;
const FIT_MARGIN_PX = 32;
const REVEAL_MARGIN_PX = 8;
const DRAG_THRESHOLD_PX = 4;

/**
 * @param {number} value
 * @param {number} min
 * @param {number} max
 */
const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  isUserPositioned = false;
  sceneSize = { width: 1, height: 1 };
  viewportSize = { width: 1, height: 1 };
  /** @type {Rect | undefined} The box to keep visible when the scene overflows the viewport. */
  rootRect;

  /**
   * @param {HTMLElement} svg
   * @param {HTMLElement} scene The group in `svg` that is transformed.
   */
  constructor(svg, scene) {
    this.svg = svg;
    this.scene = scene;
    new ResizeObserver(([{ contentRect }]) => {
      this.viewportSize = contentRect;
      if (!this.isUserPositioned) this.fitScene();
    }).observe(getElement("viewport"));
    svg.addEventListener("pointerdown", (event) => this.startDrag(event));
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { left, top } = svg.getBoundingClientRect();
      const deltaPx = event.deltaMode ? event.deltaY * 30 : event.deltaY;
      this.zoomBy(Math.exp(-deltaPx / (event.ctrlKey ? 100 : 500)), event.x - left, event.y - top);
    });
  }

  /**
   * @param {number} x The translation, in pixels.
   * @param {number} y
   * @param {number} scale
   */
  setTransform(x, y, scale, isUserPositioned = true) {
    Object.assign(this, { x, y, scale, isUserPositioned });
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  /**
   * Scales the scene to the viewport. If it still overflows, pans to `rootRect`.
   * @param {boolean} allowUnreadable Permits a scale below MIN_READABLE_SCALE.
   */
  fitScene(allowUnreadable = false) {
    const { sceneSize, rootRect } = this;
    const { width, height } = this.viewportSize;
    const fitScale = Math.min(
      (width - FIT_MARGIN_PX) / sceneSize.width,
      (height - FIT_MARGIN_PX) / sceneSize.height,
    );
    const minScale = allowUnreadable ? MIN_SCALE : MIN_READABLE_SCALE;
    const scale = clampValue(fitScale, minScale, MAX_FIT_SCALE);
    const freeWidth = width - sceneSize.width * scale;
    const freeHeight = height - sceneSize.height * scale;
    const rootX = rootRect ? width / 2 - (rootRect.x + rootRect.width / 2) * scale : 0;
    const rootY = rootRect ? height / 2 - (rootRect.y + rootRect.height / 2) * scale : 0;
    const x = freeWidth >= 0 ? freeWidth / 2 : clampValue(rootX, freeWidth, 0);
    const y =
      freeHeight >= 0 ? Math.min(freeHeight / 2, FIT_MARGIN_PX) : clampValue(rootY, freeHeight, 0);
    this.setTransform(x, y, scale, allowUnreadable && fitScale < MIN_READABLE_SCALE);
  }

  /**
   * Adjusts the transform for a new frame. If the user has positioned the camera, the box nearest
   * the viewport's center keeps its position on the screen.
   * @param {Size} sceneSize
   * @param {Rect | undefined} rootRect
   * @param {(Offset & {previousRect: Rect})[]} moves Of the boxes that are in both frames.
   * @returns {Offset} The offset that the camera has compensated for.
   */
  updateScene(sceneSize, rootRect, moves) {
    this.sceneSize = sceneSize;
    this.rootRect = rootRect;
    if (!this.isUserPositioned || !moves.length) {
      this.fitScene();
      return { dx: 0, dy: 0 };
    }
    const centerX = (this.viewportSize.width / 2 - this.x) / this.scale;
    const centerY = (this.viewportSize.height / 2 - this.y) / this.scale;
    const getDistance = (/** @type {Rect} */ { x, y }) => Math.hypot(x - centerX, y - centerY);
    const anchor = moves.reduce((nearest, move) =>
      getDistance(move.previousRect) < getDistance(nearest.previousRect) ? move : nearest,
    );
    this.setTransform(this.x - anchor.dx * this.scale, this.y - anchor.dy * this.scale, this.scale);
    return anchor;
  }

  /**
   * Pans by the shortest distance that shows `rect`, or its top left if it is too large.
   * @param {Rect} rect In scene coordinates.
   * @returns {Offset} The distance that the camera has moved.
   */
  revealRect(rect) {
    const { x, y, scale, viewportSize } = this;
    /** @type {(translation: number, start: number, size: number, limit: number) => number} */
    const reveal = (translation, start, size, limit) =>
      Math.max(
        Math.min(translation, limit - REVEAL_MARGIN_PX - (start + size) * scale),
        REVEAL_MARGIN_PX - start * scale,
      );
    const nextX = reveal(x, rect.x, rect.width, viewportSize.width);
    const nextY = reveal(y, rect.y, rect.height, viewportSize.height);
    this.setTransform(nextX, nextY, scale, this.isUserPositioned);
    return { dx: (x - nextX) / scale, dy: (y - nextY) / scale };
  }

  /** @param {number} factor Multiplies the scale. The viewport's point (`x`, `y`) stays fixed. */
  zoomBy(factor, x = this.viewportSize.width / 2, y = this.viewportSize.height / 2) {
    const scale = clampValue(this.scale * factor, MIN_SCALE, MAX_SCALE);
    const ratio = scale / this.scale;
    this.setTransform(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  /** @param {Rect} rect In scene coordinates. */
  centerRect(rect) {
    const scale = Math.max(this.scale, 1);
    const x = this.viewportSize.width / 2 - (rect.x + rect.width / 2) * scale;
    const y = this.viewportSize.height / 2 - (rect.y + rect.height / 2) * scale;
    this.setTransform(x, y, scale);
  }

  /**
   * Pans with the pointer. Past DRAG_THRESHOLD_PX it captures the pointer, so no box gets a click.
   * @param {PointerEvent} downEvent
   */
  startDrag(downEvent) {
    if (downEvent.button !== 0) return;
    const { x, y, svg } = this;
    svg.onpointermove = (moveEvent) => {
      const [dx, dy] = [moveEvent.x - downEvent.x, moveEvent.y - downEvent.y];
      const isDragging = Math.hypot(dx, dy) >= DRAG_THRESHOLD_PX || svg.matches(".dragging");
      if (!moveEvent.buttons || !isDragging) return;
      svg.setPointerCapture(moveEvent.pointerId);
      svg.classList.add("dragging");
      this.setTransform(x + dx, y + dy, this.scale);
    };
    svg.onpointerup = svg.onpointercancel = () => {
      svg.onpointermove = null;
      svg.classList.remove("dragging");
    };
  }
}
