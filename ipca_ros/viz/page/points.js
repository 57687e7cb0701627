// Drawing the points with WebGL 2: first their colours and depths, then shading from the depths.

const POINTS = [
  `in vec3 position;
  in vec3 colour;
  in float shell;
  uniform mat3 axes;
  uniform vec3 target, scale;
  uniform float pixels, cut;
  uniform bool ceiling, walls;
  out vec3 paint;
  void main() {
    // A wall is a veil of a few small dots, unless it is asked for.
    bool veiled = shell == 1.0 && !walls;
    bool hidden = position.z > cut || (shell == 2.0 && !ceiling) || (veiled && gl_VertexID % 3 > 0);
    gl_Position = hidden ? vec4(0, 0, 2, 1) : vec4((position - target) * axes * scale, 1);
    gl_PointSize = veiled ? 1.5 : pixels;
    paint = colour;
  }`,
  `in vec3 paint;
  out vec4 pixel;
  void main() {
    if (length(gl_PointCoord - 0.5) > 0.55) discard;
    pixel = vec4(paint, 1);
  }`,
];

// Points have no normals. A pixel that lies behind its neighbours is darkened, which shows shape.
const SHADING = [
  `void main() {
    gl_Position = vec4(4 * (gl_VertexID & 1) - 1, 2 * (gl_VertexID & 2) - 1, 0, 1);
  }`,
  `uniform highp sampler2D colours, depths;
  uniform float pixels, depthInDots;
  out vec4 pixel;
  float depthAt(vec2 offset) {
    return texture(depths, (gl_FragCoord.xy + offset) / vec2(textureSize(depths, 0))).r;
  }
  void main() {
    float depth = depthAt(vec2(0));
    float dotsBehind = 0.0;
    for (int eighth = 0; eighth < 8; eighth++) {
      float angle = radians(45.0) * float(eighth);
      float neighbour = depthAt(pixels * vec2(cos(angle), sin(angle)));
      dotsBehind += clamp((depth - neighbour) * depthInDots, 0.0, 5.0) / 8.0;
    }
    vec3 colour = texelFetch(colours, ivec2(gl_FragCoord.xy), 0).rgb;
    pixel = vec4(depth < 1.0 ? colour * exp(-0.22 * dotsBehind) : vec3(1), 1);
  }`,
];

function compile(gl, [vertex, fragment]) {
  const program = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, `#version 300 es\nprecision highp float;\n${source}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
    throw new Error(gl.getProgramInfoLog(program));
  }
  return program;
}

export class Points {
  #uploaded = {}; // the array that each attribute's buffer holds
  #buffers = {};

  constructor(canvas) {
    const gl = canvas.getContext("webgl2", { antialias: false, depth: false });
    if (!gl) throw new Error("this browser has no WebGL 2");
    this.gl = gl;
    this.points = compile(gl, POINTS);
    this.shading = compile(gl, SHADING);
    this.attributes = gl.createVertexArray();
    this.frame = gl.createFramebuffer();
    this.textures = [gl.createTexture(), gl.createTexture()];
  }

  // `options` has `colouring`, `walls`, `ceiling`, and `cut`: the height above which all is hidden.
  draw(scene, camera, options) {
    const { gl } = this;
    const { width, height, clientWidth } = gl.canvas;
    if (this.size !== `${width} ${height}`) this.#resize(width, height);
    const pixelsPerMetre = (camera.pixelsPerMetre * width) / clientWidth;
    const pixels = Math.max(1.5, scene.dot * pixelsPerMetre);
    // Metres before and behind the target that hold the whole map.
    const reach = 10 + 2 * Math.hypot(...scene.size) + Math.hypot(...camera.target);

    gl.bindVertexArray(this.attributes);
    this.#upload("position", scene.xyz, 3, gl.FLOAT);
    this.#upload("colour", scene.colours[options.colouring], 3, gl.UNSIGNED_BYTE);
    this.#upload("shell", scene.shell, 1, gl.UNSIGNED_BYTE);
    let place = this.#use(this.points, this.frame);
    const scale = [(2 * pixelsPerMetre) / width, (2 * pixelsPerMetre) / height, 1 / reach];
    gl.uniformMatrix3fv(place("axes"), false, camera.axes.flat());
    gl.uniform3fv(place("target"), camera.target);
    gl.uniform3fv(place("scale"), scale);
    gl.uniform1f(place("pixels"), pixels);
    gl.uniform1f(place("cut"), options.cut);
    gl.uniform1i(place("ceiling"), options.ceiling);
    gl.uniform1i(place("walls"), options.walls);
    gl.enable(gl.DEPTH_TEST);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawArrays(gl.POINTS, 0, scene.points);

    gl.bindVertexArray(null);
    place = this.#use(this.shading, null);
    gl.uniform1i(place("colours"), 0);
    gl.uniform1i(place("depths"), 1);
    gl.uniform1f(place("pixels"), pixels);
    gl.uniform1f(place("depthInDots"), (2 * reach * pixelsPerMetre) / pixels);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  // Returns a function that finds the program's uniforms.
  #use(program, frame) {
    this.gl.useProgram(program);
    this.gl.bindFramebuffer(this.gl.FRAMEBUFFER, frame);
    return (name) => this.gl.getUniformLocation(program, name);
  }

  #upload(name, values, columns, type) {
    if (this.#uploaded[name] === values) return;
    const { gl } = this;
    const location = gl.getAttribLocation(this.points, name);
    gl.bindBuffer(gl.ARRAY_BUFFER, (this.#buffers[name] ??= gl.createBuffer()));
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, columns, type, name === "colour", 0, 0);
    this.#uploaded[name] = values;
  }

  #resize(width, height) {
    const { gl } = this;
    const layers = [
      [gl.COLOR_ATTACHMENT0, gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE],
      [gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT32F, gl.DEPTH_COMPONENT, gl.FLOAT],
    ];
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.frame);
    layers.forEach(([attachment, stored, format, type], unit) => {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, this.textures[unit]);
      gl.texImage2D(gl.TEXTURE_2D, 0, stored, width, height, 0, format, type, null);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, this.textures[unit], 0);
    });
    gl.viewport(0, 0, width, height);
    this.size = `${width} ${height}`;
  }
}
