// One request is in flight at a time, so a busy kernel slows the picture and builds no queue.
const FRAME_MS = 1000 / 40;
const PLOT_HEIGHT = 90;
const CURVES = ["#2ea043", "#3478c6"];

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addSlider(parent, { name, low, high, logarithmic }, changed) {
  const [scale, unscale] = logarithmic ? [Math.log, Math.exp] : [Number, Number];
  const label = add(parent, "label");
  add(label, "span", { textContent: name, title: name });
  const input = add(label, "input", { type: "range", step: "any", min: scale(low), max: scale(high), ariaLabel: name });
  const shown = add(label, "output");
  input.oninput = () => changed(unscale(input.valueAsNumber));
  return (value, settled) => {
    shown.textContent = Number(value.toPrecision(3));
    if (settled && !input.matches(":active")) input.value = scale(value);
  };
}

function drawPlot(canvas, { history, span }) {
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, canvas.width, canvas.height);
  if (!history.length) return;
  const [low, high] = [Math.min(...history.flat()), Math.max(...history.flat())];
  const [middle, half] = [(low + high) / 2, Math.max(0.6 * (high - low), 0.01)];
  CURVES.forEach((colour, curve) => {
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.5, textAlign: "right" });
    pen.beginPath();
    history.forEach((pair, i) => pen.lineTo((i / span) * canvas.width, (1 - (pair[curve] - middle) / half) * PLOT_HEIGHT / 2));
    pen.stroke();
    pen.fillText(`${["target", "actual"][curve]} ${history.at(-1)[curve].toFixed(3)}`, canvas.width - 4, 12 + 12 * curve);
  });
}

function render({ model, el }) {
  const { size: [width, height], sliders, signals } = model.get("setup");
  const view = Math.random();
  let events = [], waiting = false, paused = false, visible = true, failed = false, asked = performance.now();

  const root = add(el, "div", { className: "fx2d-live" });
  const left = add(root, "div");
  const canvas = add(left, "canvas", { className: "fx2d-world", width, height });
  const bar = add(left, "div", { className: "fx2d-bar" });
  const [pause] = ["Pause", "Step", "Reset"].map((text) =>
    add(bar, "button", { textContent: text, onclick: () => events.push([text.toLowerCase()]) }));
  for (const name of ["slow", "forces"]) {
    const label = add(bar, "label");
    add(label, "input", { type: "checkbox", onchange: (event) => events.push([name, event.target.checked]) });
    label.append(name);
  }
  const choice = add(bar, "select", { hidden: !signals.length, onchange: () => events.push(["plot", choice.value]) });
  signals.forEach((name) => choice.add(new Option(name, name)));
  const status = add(bar, "span", { className: "fx2d-status" });
  const plot = add(left, "canvas", { className: "fx2d-plot", width, height: PLOT_HEIGHT, hidden: !signals.length });
  const rack = add(root, "div", { className: "fx2d-sliders" });
  const setters = sliders.map((slider, i) => addSlider(rack, slider, (value) => events.push(["slider", i, value])));

  const point = (event, pressed) => {
    const box = canvas.getBoundingClientRect(), zoom = width / box.width;
    events.push(["pointer", (event.clientX - box.left) * zoom, (event.clientY - box.top) * zoom, pressed]);
  };
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    point(event, true);
  };
  canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && point(event, true);
  canvas.onpointerup = canvas.onpointercancel = (event) => point(event, false);

  async function receive(reply, [png]) {
    if (reply.view !== view) return;
    failed = "error" in reply;
    status.textContent = reply.error ?? reply.status;
    if (!failed) {
      canvas.getContext("2d").drawImage(await createImageBitmap(new Blob([png])), 0, 0);
      paused = reply.paused;
      pause.textContent = paused ? "Run" : "Pause";
      setters.forEach((show, i) => show(reply.values[i], !events.length));
      if (!events.length && choice.value !== reply.plotted) choice.value = reply.plotted;
      drawPlot(plot, reply);
    }
    waiting = false;
  }
  model.on("msg:custom", receive);

  const watcher = new IntersectionObserver((entries) => (visible = entries.at(-1).isIntersecting));
  watcher.observe(root);
  const timer = setInterval(() => {
    if (waiting || !(events.length || (visible && !document.hidden && !paused && !failed))) return;
    const now = performance.now();
    model.send({ view, events, seconds: paused ? 0 : (now - asked) / 1000 });
    [events, waiting, asked] = [[], true, now];
  }, FRAME_MS);

  return () => {
    clearInterval(timer);
    watcher.disconnect();
    model.off("msg:custom", receive);
  };
}

export default { render };
