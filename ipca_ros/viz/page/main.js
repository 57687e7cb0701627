// The page: its options, its list of objects, and when to draw.
// Names come from users, so they are only ever set as `textContent` or drawn on a canvas.

import { Camera } from "./camera.js";
import { caption, cssColour, drawOverlay, roomCaption } from "./overlay.js";
import { Points } from "./points.js";
import { follow } from "./scene.js";

const UNCUT = 1e9; // metres; a height that nothing reaches

const element = (id) => document.getElementById(id);
const form = element("options");
const camera = new Camera(element("overlay"));
let points = null;
let scene = null;
let chosen = null; // an object's id
let drawPending = false;

function options() {
  const fields = form.elements;
  const share = fields.cut.valueAsNumber;
  const values = { colouring: fields.colouring.value, chosen };
  values.cut = share < 1 ? (share - 0.5) * scene.size[2] : UNCUT;
  for (const field of fields) if (field.type === "checkbox") values[field.name] = field.checked;
  return values;
}

function roomOf(object) {
  const room = scene.rooms.find((each) => each.id === object.room);
  return room ? roomCaption(room) : "";
}

// The objects that match the search and lie under the cut. Users' names come first, and things
// with no class last.
function wantedObjects() {
  const words = form.elements.find.value.trim();
  const { cut } = options();
  // A number must match whole, or "office 1" would also find office 12.
  const wholeNumbers = (text) => text.toLowerCase().replace(/\d+/g, "<$&>");
  const matches = (object) =>
    wholeNumbers(`${caption(object)} ${roomOf(object)}`).includes(wholeNumbers(words));
  const rank = (object) => (object.name ? 0 : object.label === "object" ? 2 : 1);
  const wanted = scene.objects.filter((object) => object.bottom <= cut && matches(object));
  return wanted.sort((a, b) => rank(a) - rank(b));
}

function draw() {
  if (drawPending || !scene) return;
  drawPending = true;
  requestAnimationFrame(() => {
    drawPending = false;
    for (const canvas of document.querySelectorAll("canvas")) {
      const width = Math.round(canvas.clientWidth * devicePixelRatio);
      const height = Math.round(canvas.clientHeight * devicePixelRatio);
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    }
    points.draw(scene, camera, options());
    drawOverlay(element("overlay"), scene, wantedObjects(), camera, options());
  });
}

function describe(object) {
  const metres = (values, separator) => `${values.map((each) => each.toFixed(2)).join(separator)} m`;
  const lines = [caption(object), `At ${metres(object.center, ", ")}`, metres(object.size, " × ")];
  const support = scene.objects.find((each) => each.id === object.on);
  if (roomOf(object)) lines.push(`In ${roomOf(object)}`);
  if (support) lines.push(`On ${caption(support)}`);
  return lines.join("\n");
}

function row(text, colour, clicked) {
  const item = document.createElement("li");
  const button = item.appendChild(document.createElement("button"));
  button.textContent = text;
  button.style.borderColor = colour;
  button.onclick = clicked;
  return item;
}

function refresh() {
  if (!scene) return;
  const { colouring } = options();
  const rows = wantedObjects().map((object) => {
    const score = object.score === null ? "" : ` · ${object.score.toFixed(2)}`;
    const item = row(caption(object) + score, cssColour(object.colours[colouring]), () => {
      camera.frame(object.middle, 2 + 2 * Math.hypot(...object.size));
      choose(object);
    });
    item.firstChild.classList.toggle("chosen", object.id === chosen);
    return item;
  });
  for (const room of scene.rooms) {
    const doors = room.opens_into.length ? `, opens into ${room.opens_into.join(", ")}` : "";
    rows.push(row(roomCaption(room) + doors, "transparent", () => find(roomCaption(room))));
  }
  element("list").replaceChildren(...rows);
  const object = scene.objects.find((each) => each.id === chosen);
  element("details").textContent = object ? describe(object) : "";
  draw();
}

function find(words) {
  form.elements.find.value = form.elements.find.value === words ? "" : words;
  refresh();
}

function choose(object) {
  chosen = object?.id ?? null;
  refresh();
}

// Chooses the smallest object whose box lies around the pixel, since a large one is easy to hit.
function pick(pixel) {
  if (!scene) return;
  const project = camera.projection();
  const isHit = (object) => {
    const ends = object.edges.map(project);
    const spans = (axis) =>
      ends.some((end) => end[axis] <= pixel[axis]) && ends.some((end) => end[axis] >= pixel[axis]);
    return spans(0) && spans(1);
  };
  const hits = wantedObjects().filter(isHit);
  choose(hits.sort((a, b) => Math.hypot(...a.size) - Math.hypot(...b.size))[0]);
}

function seeAll() {
  if (scene) camera.frame([0, 0, 0], Math.max(2, Math.hypot(...scene.size)));
  draw();
}

function show(next) {
  const before = scene;
  scene = next;
  if (before?.points) {
    // The origin moves as the map grows, and the camera must not move with it.
    camera.target = camera.target.map((value, axis) => value + before.origin[axis] - next.origin[axis]);
  } else {
    seeAll();
  }
  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const facts = [count(scene.objects.length, "object"), count(scene.points, "point")];
  if (scene.left_out) facts.push(`${scene.left_out.toLocaleString("en")} more not drawn`);
  if (scene.rooms.length) facts.push(count(scene.rooms.length, "room"));
  if (scene.frame) facts.push(`frame ${scene.frame}`);
  document.title = element("title").textContent = scene.title;
  element("summary").textContent = `${facts.join(", ")}; read at ${new Date().toLocaleTimeString()}`;
  refresh();
}

form.oninput = refresh;
form.onsubmit = (event) => event.preventDefault();
window.onresize = draw;
element("overlay").ondblclick = seeAll;
camera.listen(draw, pick);
document.onkeydown = (event) => {
  if (event.target.type === "search" || event.ctrlKey || event.metaKey || event.altKey) return;
  [...form.elements].find((field) => field.dataset.key === event.key.toLowerCase())?.click();
};

try {
  points = new Points(element("points"));
  follow(show, (cause) => (element("fault").textContent = cause));
} catch (error) {
  element("fault").textContent = `The map cannot be drawn: ${error.message}`;
}
