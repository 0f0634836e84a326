// Each slider has a box for a typed value, and a button that brings back the value it started with.
const ARROWS = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1 };
const [SMALL_STEP, LARGE_STEP] = [0.01, 0.1]; // shares of the slider's length, without and with Shift

const rounded = (value, digits = 6) => Number(value.toPrecision(digits));

function addSlider(parent, { name, low, high, logarithmic, least, most, start }, changed) {
  const [scale, unscale] = logarithmic ? [(value) => Math.log(Math.max(value, low)), Math.exp] : [Number, Number];
  const row = add(parent, "div", { className: "fx2d-slider" });
  add(row, "span", { textContent: name, title: name });
  const range = add(row, "input", { type: "range", step: "any", min: scale(low), max: scale(high), ariaLabel: name });
  const box = add(row, "input", { type: "number", step: "any", required: true, ariaLabel: name });
  Object.assign(box, { min: least ?? "", max: most ?? "" });
  const title = `Restore ${name} to ${rounded(start)}`;
  const undo = add(row, "button", { textContent: "↺", title, ariaLabel: title });
  let current, typing = false;

  function show(value) {
    if (value === current) return;
    current = value;
    if (!range.matches(":active")) range.value = scale(value);
    range.ariaValueText = rounded(value);
    if (!typing) box.value = rounded(value);
    undo.disabled = Math.abs(value - start) <= 1e-6 * Math.abs(start);
  }

  function stopTyping() {
    [typing, box.value] = [false, rounded(current)];
  }

  function set(value) {
    show(value);
    stopTyping();
    changed(value);
  }

  // To within a thousandth of the length, so the box shows a short number.
  function slide(place, from = low, to = high) {
    const grain = 10 ** Math.floor(Math.log10((high - low) / 1000 || 1));
    const value = logarithmic ? rounded(unscale(place), 3) : rounded(Math.round(place / grain) * grain, 12);
    set(Math.min(Math.max(value, from), to));
  }

  range.oninput = () => slide(range.valueAsNumber);
  box.oninput = () => (typing = true);
  box.onchange = () => typing && box.reportValidity() && set(box.valueAsNumber);
  box.onblur = stopTyping;
  undo.onclick = () => set(start);
  range.onkeydown = box.onkeydown = (event) => {
    const movesCaret = event.target === box && ["ArrowLeft", "ArrowRight"].includes(event.key);
    if (event.key === "Escape") stopTyping();
    if (!(event.key in ARROWS) || movesCaret) return;
    event.preventDefault();
    const from = typing && box.checkValidity() ? box.valueAsNumber : current;
    const step = (event.shiftKey ? LARGE_STEP : SMALL_STEP) * (scale(high) - scale(low));
    slide(scale(from) + ARROWS[event.key] * step, Math.min(low, from), Math.max(high, from));
  };
  show(start);
  return { show, undo };
}

function addSliders(parent, setups, connection) {
  const rack = add(parent, "div", { className: "fx2d-sliders" });
  const sliders = setups.map((setup, i) => addSlider(rack, setup, (value) => connection.send("slider", i, value)));
  const gains = sliders.filter((_, i) => setups[i].gain);
  const restore = () => gains.forEach(({ undo }) => undo.click());
  if (gains.length) add(parent, "button", { textContent: "Restore gains", onclick: restore });
  return (values) => sliders.forEach(({ show }, i) => show(values[i]));
}
