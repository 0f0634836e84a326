// One view of the widget. The kernel holds every setting, and each frame brings the controls into line with it.
const [MOUSE_REACH, FINGER_REACH] = [4, 16]; // the pixels on screen by which a press may miss a body

function addWorld(parent, [width, height], pointed) {
  const canvas = add(parent, "canvas", { className: "fx2d-world", width, height });
  let pointer = null;

  function point(name, event) {
    const box = canvas.getBoundingClientRect(), zoom = width / box.width;
    const reach = event.pointerType === "touch" ? FINGER_REACH : MOUSE_REACH;
    pointed(name, (event.clientX - box.left) * zoom, (event.clientY - box.top) * zoom, reach * zoom);
  }

  canvas.onpointerdown = (event) => {
    if (event.button !== 0 || pointer !== null) return; // a second finger is ignored
    canvas.setPointerCapture((pointer = event.pointerId));
    point("press", event);
  };
  canvas.onpointermove = (event) => event.pointerId === pointer && point("move", event);
  canvas.onpointerup = canvas.onpointercancel = canvas.onlostpointercapture = (event) => {
    if (event.pointerId !== pointer) return;
    pointer = null;
    point("release", event);
  };
  return (picture) => canvas.getContext("2d").drawImage(picture, 0, 0);
}

function addButtons(parent, connection) {
  const bar = add(parent, "div", { className: "fx2d-bar" });
  const pause = add(bar, "button", { textContent: "Pause" });
  pause.onclick = () => connection.send("pause", pause.textContent === "Pause");
  for (const text of ["Step", "Reset"]) {
    add(bar, "button", { textContent: text, onclick: () => connection.send(text.toLowerCase()) });
  }
  const boxes = ["slow", "forces"].map((name) => {
    const label = add(bar, "label");
    const box = add(label, "input", { type: "checkbox", name, onchange: () => connection.send(name, box.checked) });
    label.append(name);
    return box;
  });
  const status = add(bar, "span", { className: "fx2d-status" });
  return (frame, settled) => {
    setText(status, frame.status);
    setText(pause, frame.paused ? "Run" : "Pause");
    for (const box of boxes) if (settled) box.checked = frame[box.name];
  };
}

function render({ model, el }, connection) {
  const { size, sliders, signals } = model.get("setup");
  const root = add(el, "fieldset", { className: "fx2d-live" });
  root.dataset.lmSuppressShortcuts = true; // or JupyterLab takes the arrow keys to move between cells
  // JupyterLab cancels Enter, so it would neither apply a typed value nor press a button.
  root.addEventListener("keydown", (event) => event.key === "Enter" && event.stopPropagation());
  const main = add(root, "div", { className: "fx2d-main" });
  main.style.width = `${size[0]}px`;
  const stage = add(main, "div", { className: "fx2d-stage" });
  const showPicture = addWorld(stage, size, (...event) => connection.point(view, ...event));
  const notice = add(stage, "div", { className: "fx2d-notice", role: "status" });
  const showButtons = addButtons(main, connection);
  const plot = signals.length ? addPlot(main, signals, connection) : null;
  const showValues = addSliders(add(root, "div", { className: "fx2d-side" }), sliders, connection);

  const view = {
    visible: true,
    // A frame is `settled` if it includes all that the user has done. An earlier one would undo their input.
    show(frame, picture, samples, settled) {
      showPicture(picture);
      showButtons(frame, settled);
      plot?.show(frame.plot, samples, settled);
      if (settled) showValues(frame.values);
    },
    notify(text, gone) {
      setText(notice, text);
      root.disabled = gone;
    },
  };
  const observers = [
    new IntersectionObserver((entries) => (view.visible = entries.at(-1).isIntersecting)),
    new ResizeObserver(() => plot?.draw()),
  ];
  observers.forEach((observer) => observer.observe(root));
  connection.attach(view);
  return () => {
    connection.detach(view);
    observers.forEach((observer) => observer.disconnect());
  };
}

export default () => {
  let connection;
  return {
    initialize: ({ model }) => void (connection = new Connection(model)),
    render: (context) => render(context, connection),
  };
};
