// The plot, with its readouts on a line of their own above the curves.
const PLOT = { height: 190, top: 20, bottom: 34, right: 8, letter: 7 };
const CURVES = ["fx2d-target", "fx2d-actual"];

function addPlot(parent, signals, connection) {
  const bar = add(parent, "div", { className: "fx2d-bar" });
  const choice = add(bar, "select", { ariaLabel: "Plotted value", onchange: () => connection.send("plot", choice.value) });
  signals.forEach((name) => choice.add(new Option(name, name)));
  add(bar, "button", { textContent: "Fit", title: "Scale the plot to its curves", onclick: () => connection.send("fit") });
  const legend = add(bar, "span", { className: "fx2d-readouts" });
  const readouts = CURVES.map((className) => add(legend, "span", { className }));
  const svg = addSvg(parent, "svg", { class: "fx2d-plot", height: PLOT.height });
  let last;

  function draw() {
    if (!last) return;
    const [{ x, y }, samples] = last;
    const left = 8 + PLOT.letter * Math.max(4, ...y.ticks.map(([, label]) => label.length));
    const [right, top, bottom] = [Math.max(svg.clientWidth - PLOT.right, left), PLOT.top, PLOT.height - PLOT.bottom];
    const across = (time) => left + ((time - x.low) / (x.high - x.low)) * (right - left);
    const up = (value) => bottom - ((value - y.low) / (y.high - y.low)) * (bottom - top);
    svg.replaceChildren();
    for (const [time, label] of x.ticks) {
      addSvg(svg, "line", { x1: across(time), x2: across(time), y1: top, y2: bottom });
      addSvg(svg, "text", { x: across(time), y: bottom + 14, "text-anchor": "middle" }, label);
    }
    for (const [value, label] of y.ticks) {
      addSvg(svg, "line", { x1: left, x2: right, y1: up(value), y2: up(value) });
      addSvg(svg, "text", { class: "fx2d-tick", x: left - 5, y: up(value) + 4, "text-anchor": "end" }, label);
    }
    addSvg(svg, "rect", { x: left, y: top, width: right - left, height: bottom - top });
    addSvg(svg, "text", { x: 0, y: 12 }, y.title);
    addSvg(svg, "text", { x: (left + right) / 2, y: bottom + 29, "text-anchor": "middle" }, x.title);
    CURVES.forEach((name, curve) => {
      const points = [];
      for (let i = 0; i < samples.length; i += 3) points.push(across(samples[i]), up(samples[i + 1 + curve]));
      addSvg(svg, "polyline", { class: name, points: points.map((number) => number.toFixed(1)).join(" ") });
    });
  }

  return {
    draw,
    show(plot, samples, settled) {
      if (settled && choice.value !== plot.name && !choice.matches(":focus")) choice.value = plot.name;
      readouts.forEach((readout, curve) => setText(readout, plot.readouts[curve]));
      last = [plot, samples];
      draw();
    },
  };
}
