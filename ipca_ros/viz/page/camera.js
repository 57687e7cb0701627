// An orthographic camera that circles a target, with z up. Lengths are in metres.

const RADIANS_PER_PIXEL = 0.006;
const ZOOM_PER_PIXEL = 0.0015;
const CLICK_PIXELS = 4; // A pointer that moves less than this has clicked, and not dragged.

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

export class Camera {
  target = [0, 0, 0];
  yaw = -0.45;
  pitch = 1.0; // radians below the horizon; steep enough to look over the nearest wall
  span = 10; // across the canvas's shorter side

  constructor(canvas) {
    this.canvas = canvas;
  }

  // The unit vectors that point right, up and away on the screen.
  get axes() {
    const [sinYaw, cosYaw] = [Math.sin(this.yaw), Math.cos(this.yaw)];
    const [sinPitch, cosPitch] = [Math.sin(this.pitch), Math.cos(this.pitch)];
    return [
      [cosYaw, sinYaw, 0],
      [-sinYaw * sinPitch, cosYaw * sinPitch, cosPitch],
      [-sinYaw * cosPitch, cosYaw * cosPitch, -sinPitch],
    ];
  }

  get pixelsPerMetre() {
    return Math.min(this.canvas.clientWidth, this.canvas.clientHeight) / this.span;
  }

  // A function from a position to its pixel, counted from the canvas's top left corner.
  projection() {
    const [[right, up], scale] = [this.axes, this.pixelsPerMetre];
    const left = this.canvas.clientWidth / 2 - scale * dot(this.target, right);
    const top = this.canvas.clientHeight / 2 + scale * dot(this.target, up);
    return (xyz) => [left + scale * dot(xyz, right), top - scale * dot(xyz, up)];
  }

  frame(target, span) {
    this.target = [...target];
    this.span = span;
  }

  // Follows the pointer. `moved` is called after each change, and `clicked` with a pixel.
  listen(moved, clicked) {
    let last = null;
    let travelled = 0;
    this.canvas.oncontextmenu = (event) => event.preventDefault();
    this.canvas.onpointerdown = (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      [last, travelled] = [event, 0];
    };
    this.canvas.onpointermove = (event) => {
      if (event.pointerId !== last?.pointerId) return;
      const [across, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      travelled += Math.hypot(across, down);
      last = event;
      if (event.shiftKey || event.buttons > 1) this.#move(across, down);
      else this.#turn(across, down);
      moved();
    };
    this.canvas.onpointerup = (event) => {
      if (last && travelled < CLICK_PIXELS) clicked([event.offsetX, event.offsetY]);
      last = null;
    };
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      // What lies under the pointer stays there.
      const across = event.offsetX - this.canvas.clientWidth / 2;
      const down = event.offsetY - this.canvas.clientHeight / 2;
      this.#move(-across, -down);
      this.span = Math.max(0.2, this.span * Math.exp(ZOOM_PER_PIXEL * event.deltaY));
      this.#move(across, down);
      moved();
    };
  }

  #turn(across, down) {
    this.yaw -= RADIANS_PER_PIXEL * across;
    this.pitch = Math.min(Math.max(this.pitch + RADIANS_PER_PIXEL * down, 0), Math.PI / 2);
  }

  #move(across, down) {
    const [[right, up, away], scale] = [this.axes, this.pixelsPerMetre];
    const step = right.map((value, axis) => (down * up[axis] - across * value) / scale);
    // Sliding along the line of sight changes no pixel. It keeps the target at its height, so
    // that the next turn is about something in the map. Near the horizon it would slide too far.
    const slide = this.pitch > 0.3 ? -step[2] / away[2] : 0;
    this.target = this.target.map((value, axis) => value + step[axis] + slide * away[axis]);
  }
}
