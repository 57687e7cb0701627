// Fetching the scene that `encode_scene` in viewer.py writes.

const POLL_MS = 1000;

function decode(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const scene = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  let offset = 4 + length;
  function take(Kind, columns) {
    const values = new Kind(buffer, offset, columns * scene.points);
    offset += values.byteLength;
    return values;
  }
  scene.xyz = take(Float32Array, 3);
  scene.colours = {};
  for (const name of ["object", "class", "input"]) scene.colours[name] = take(Uint8Array, 3);
  scene.shell = take(Uint8Array, 1);

  for (const object of scene.objects) {
    const low = [0, 1, 2].map((axis) => Math.min(...object.edges.map((end) => end[axis])));
    const high = [0, 1, 2].map((axis) => Math.max(...object.edges.map((end) => end[axis])));
    object.middle = low.map((value, axis) => (value + high[axis]) / 2);
    object.bottom = low[2];
    object.top = high[2];
  }
  return scene;
}

// Calls `show` with each new scene, and `complain` with the cause of a fault or with "".
export async function follow(show, complain) {
  let version = "";
  for (;;) {
    try {
      const reply = await fetch("scene", { headers: { "If-None-Match": version } });
      if (reply.ok) {
        show(decode(await reply.arrayBuffer()));
        version = reply.headers.get("ETag");
      }
      complain(reply.status >= 400 ? await reply.text() : "");
    } catch (error) {
      complain(`This page no longer follows the file. Has ipca view stopped? (${error.message})`);
    }
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}
