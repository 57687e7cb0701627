// Boxes, rooms and names, drawn over the points so that a wall hides none of them.

const LINE_PIXELS = 16; // the height of a name's plate
const LONGEST_NAME = 40; // characters; the list has the whole of a longer one
const ROOM_COLOUR = "#1450b4";

export const cssColour = (rgb) => `rgb(${rgb.join()})`;
export const roomCaption = (room) => `${room.kind} ${room.id}`;

export function caption(object) {
  return `${object.id} ${object.name ? `${object.name} (${object.label})` : object.label}`;
}

// `objects` are those to draw. `options` has the form's values, and `chosen`, an id or null.
export function drawOverlay(canvas, scene, objects, camera, options) {
  const pen = canvas.getContext("2d");
  const project = camera.projection();
  const sharpness = canvas.width / canvas.clientWidth;
  pen.setTransform(sharpness, 0, 0, sharpness, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);

  const rooms = scene.rooms.filter((room) => options.rooms && room.outline[0]?.[2] <= options.cut);
  const outlines = rooms.map((room) => [...room.outline, room.outline[0]].map(project));
  stroke(pen, outlines, ROOM_COLOUR, 2.5);
  for (const object of objects) {
    const isChosen = object.id === options.chosen;
    if (!options.boxes && !isChosen) continue;
    const ends = object.edges.map(project);
    const edges = ends.flatMap((end, row) => (row % 2 ? [] : [[end, ends[row + 1]]]));
    if (isChosen) stroke(pen, edges, "#000", 2.5);
    else stroke(pen, edges, cssColour(object.colours[options.colouring]), 1);
  }

  // Where names would overlap, the earlier one wins, and zooming in shows the rest.
  const taken = [];
  const write = (text, xyz, colour) => writeIfFree(pen, taken, text, project(xyz), colour);
  const name = (object) => {
    const top = [object.middle[0], object.middle[1], Math.min(object.top, options.cut)];
    write(caption(object), top, "#222");
  };
  objects.filter((object) => object.id === options.chosen).forEach(name);
  for (const room of rooms) write(roomCaption(room), middleOf(room.outline), ROOM_COLOUR);
  if (options.names) objects.forEach(name);
}

function stroke(pen, lines, colour, width) {
  pen.beginPath();
  for (const [first, ...rest] of lines) {
    pen.moveTo(...first);
    for (const pixel of rest) pen.lineTo(...pixel);
  }
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

// A point inside even an L-shaped outline: the middle of its widest stretch, halfway along y.
function middleOf(outline) {
  const ys = outline.map((corner) => corner[1]);
  const y = (Math.min(...ys) + Math.max(...ys)) / 2;
  const crossings = outline.flatMap((a, row) => {
    const b = outline.at(row - 1);
    return a[1] > y === b[1] > y ? [] : [a[0] + ((y - a[1]) * (b[0] - a[0])) / (b[1] - a[1])];
  });
  crossings.sort((a, b) => a - b);
  let [x, widest] = [outline[0][0], 0];
  for (let row = 0; row < crossings.length; row += 2) {
    const width = crossings[row + 1] - crossings[row];
    if (width > widest) [x, widest] = [crossings[row] + width / 2, width];
  }
  return [x, y, outline[0][2]];
}

function writeIfFree(pen, taken, text, [x, y], colour) {
  const shown = [...text].slice(0, LONGEST_NAME).join("");
  pen.font = "12px system-ui, sans-serif";
  const width = pen.measureText(shown).width + 6;
  const overlaps = (other) =>
    Math.abs(other.x - x) < (other.width + width) / 2 && Math.abs(other.y - y) < LINE_PIXELS;
  if (taken.some(overlaps)) return;
  taken.push({ x, y, width });
  pen.fillStyle = "rgb(255 255 255 / 80%)";
  pen.fillRect(x - width / 2, y - LINE_PIXELS / 2, width, LINE_PIXELS);
  pen.fillStyle = colour;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillText(shown, x, y);
}
