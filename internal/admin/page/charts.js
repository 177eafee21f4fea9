// Charts of one series of periods, drawn in SVG at the size of their element.

import { clock, compact, percent, sum } from "./format.js";

const margin = { top: 8, right: 4, bottom: 20, left: 38 };

// stackedBars draws layers, each a name and a value for every period.
export function stackedBars(svg, series, layers) {
  const tallest = Math.max(...series.periods.map((_, i) => sum(layers.map((layer) => layer.values[i]))));
  const { x, y, step, time } = frame(svg, series, roundUp(tallest), compact, tallest === 0 && "No votes in this period");
  series.periods.forEach((_, i) => {
    let base = 0;
    for (const { name, values } of layers.filter((layer) => layer.values[i] > 0)) {
      const top = base + values[i];
      const box = { x: x(i) - step * 0.4, y: y(top), width: step * 0.8, height: y(base) - y(top) };
      draw(draw(svg, "rect", { ...box, "data-series": name }), "title", {}, `${time(i)}: ${values[i]} ${name}`);
      base = top;
    }
  });
}

// shareLine draws values from 0 to 1, with a gap wherever one is null.
export function shareLine(svg, series, name, values) {
  const { x, y, time } = frame(svg, series, 1, percent, values.every((value) => value === null) && "No answers were counted");
  const line = draw(svg, "path", { "data-series": name });
  let path = "";
  values.forEach((value, i) => {
    if (value === null) return;
    path += `${i > 0 && values[i - 1] !== null ? "L" : "M"}${x(i)} ${y(value)}`;
    const dot = draw(svg, "circle", { cx: x(i), cy: y(value), r: 2.2, "data-series": name });
    draw(dot, "title", {}, `${time(i)}: ${percent(value)}`);
  });
  line.setAttribute("d", path);
}

// frame clears svg, draws its axes and returns their scales. If there is nothing
// to show, empty says why.
function frame(svg, series, top, format, empty) {
  const { width, height } = svg.getBoundingClientRect();
  const count = series.periods.length;
  const step = (width - margin.left - margin.right) / count;
  const x = (i) => margin.left + (i + 0.5) * step;
  const y = (value) => margin.top + (1 - value / top) * (height - margin.top - margin.bottom);
  const start = (i) => Date.parse(series.start) + i * series.step_seconds * 1000;

  svg.replaceChildren();
  for (const value of empty ? [0] : [0, top / 2, top]) {
    draw(svg, "line", { x1: margin.left, x2: width - margin.right, y1: y(value), y2: y(value) });
    draw(svg, "text", { x: margin.left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value));
  }
  for (let i = 0; i < count; i++) {
    const onTick = (start(i) / 1000 / series.step_seconds) % 12 === 0;
    if (onTick && x(i) < width - 18) {
      draw(svg, "text", { x: x(i), y: height - 4, "text-anchor": "middle" }, clock(start(i), "short"));
    }
  }
  if (empty) {
    draw(svg, "text", { x: x(count / 2), y: height / 2, "text-anchor": "middle", class: "nothing" }, empty);
  }
  return { x, y, step, time: (i) => clock(start(i)) };
}

// roundUp returns a top for the axis whose half is a round, whole number too.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 2, 3, 4, 6, 8, 10].map((n) => n * power).find((top) => top >= value && top % 2 === 0);
}

function draw(parent, tag, attributes, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}
