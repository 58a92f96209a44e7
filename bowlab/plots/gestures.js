// What a live view and a saved page share: showing Python's HTML, and reporting gestures on it.
// An element with data-action names a handler, and its data-value lists that handler's arguments.
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SHORTEST_DRAG = 6; // In pixels. Anything shorter is a click.

// Change only what differs, so that focus, a drag and a click in progress all survive.
function morph(old, next, sliding) {
  const nodes = [...next.childNodes];
  while (old.childNodes.length > nodes.length) old.lastChild.remove();
  nodes.forEach((node, place) => {
    const before = old.childNodes[place];
    if (!before) return old.append(node);
    const alike = node.nodeType === Node.ELEMENT_NODE && before.nodeName === node.nodeName;
    if (!alike || "figure" in before.dataset !== "figure" in node.dataset) {
      return before.isEqualNode(node) || before.replaceWith(node);
    }
    if (node.dataset.figure && before.drawn) return (before.dataset.figure = node.dataset.figure);
    const sameWord = before.dataset.value === node.dataset.value;
    const typing = before.type === "text" && before.value !== before.defaultValue;
    if (typing && !sameWord) before.blur(); // This sends the name, for the word it was typed for.
    const value = node.value;
    for (const name of before.getAttributeNames()) {
      if (!node.hasAttribute(name) && name !== "open") before.removeAttribute(name);
    }
    for (const { name, value } of node.attributes) {
      if (before.getAttribute(name) !== value) before.setAttribute(name, value);
    }
    morph(before, node, sliding);
    const held = { range: sliding, text: typing && sameWord && before === document.activeElement, file: true }[before.type];
    if (before.matches("input, select") && !held) before.value = value;
  });
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// Plotly takes the place of a figure's stand-in, as soon as the library has arrived.
function drawFigures(root, send) {
  if (!window.Plotly) return;
  for (const box of root.querySelectorAll("[data-figure]")) {
    if (box.drawn === box.dataset.figure) continue;
    const { data, layout, config } = JSON.parse(box.dataset.figure);
    const clear = "rgba(0,0,0,0)";
    const grid = { gridcolor: "rgba(128,128,128,0.25)", zerolinecolor: "rgba(128,128,128,0.4)" };
    const template = layout.template?.layout ?? {};
    const themed = { paper_bgcolor: clear, plot_bgcolor: clear };
    for (const axis of ["xaxis", "yaxis"]) themed[axis] = { ...template[axis], ...grid };
    layout.template = { ...layout.template, layout: { ...template, ...themed } };
    const first = !box.drawn;
    if (first) box.replaceChildren();
    box.drawn = box.dataset.figure;
    Plotly.react(box, data, layout, { displaylogo: false, showSendToCloud: false, ...config });
    if (!first) continue;
    new ResizeObserver(() => box.offsetWidth && Plotly.Plots.resize(box)).observe(box);
    box.on("plotly_click", ({ points }) => box.dataset.x && send(box.dataset.x, [points[0].x]));
  }
}

function listen(root, send) {
  const report = (element, ...more) =>
    send(element.dataset.action, [...JSON.parse(element.dataset.value), ...more], element);
  const placeIn = (element, { clientX, clientY }) => {
    const box = element.getBoundingClientRect();
    const shares = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    return shares.map((share) => Math.min(Math.max(share, 0), 1));
  };
  let dragged = false;

  root.addEventListener("click", (event) => {
    if (dragged) return;
    const button = event.target.closest("button[data-action]");
    const scene = event.target.closest(".scene");
    if (button) return report(button);
    if (scene?.dataset.action) return report(scene, ...placeIn(scene, event));
    const gap = (spot) => {
      const box = spot.getBoundingClientRect();
      return Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY);
    };
    const spots = [...(scene?.querySelectorAll(".spot") ?? [])];
    if (spots.length) report(spots.reduce((a, b) => (gap(b) < gap(a) ? b : a)));
  });
  root.addEventListener("input", ({ target }) => {
    if (target.matches("select, [type=range]")) report(target, Number(target.value));
  });
  root.addEventListener("change", ({ target }) => target.type === "text" && report(target, target.value));
  root.addEventListener("keydown", (event) => {
    const { step, value } = event.target.dataset;
    const entered = event.key === "Enter" && !event.isComposing && event.target.type === "text";
    if (entered) report(event.target, event.target.value);
    if (!step || !STEPS[event.key]) return;
    event.preventDefault();
    send(step, [...JSON.parse(value), ...STEPS[event.key]]);
  });

  // A drag draws a box. It reports its corners on a picture, and its tiles on a map.
  root.addEventListener("dragstart", (event) => event.preventDefault());
  root.addEventListener("pointerdown", (start) => {
    const area = start.target.closest("[data-drag]");
    dragged = false;
    if (!area || start.button) return;
    const band = Object.assign(document.createElement("div"), { className: "bowlab-band" });
    const finished = new AbortController();
    const on = (type, handler) => addEventListener(type, handler, { signal: finished.signal });
    const stretch = ({ clientX: x, clientY: y }) => {
      const [width, height] = [Math.abs(x - start.clientX), Math.abs(y - start.clientY)];
      const [left, top] = [Math.min(x, start.clientX), Math.min(y, start.clientY)];
      band.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
      dragged ||= Math.max(width, height) > SHORTEST_DRAG;
      if (dragged) document.body.append(band);
    };
    const finish = () => (finished.abort(), band.remove(), setTimeout(() => (dragged = false)));
    on("pointermove", stretch);
    on("pointercancel", finish);
    on("pointerup", (end) => {
      stretch(end);
      const box = band.getBoundingClientRect();
      const touched = [...area.querySelectorAll(".tile")].filter((tile) => {
        const { left, right, top, bottom } = tile.getBoundingClientRect();
        return left < box.right && box.left < right && top < box.bottom && box.top < bottom;
      });
      const more = area.matches(".scene")
        ? [...placeIn(area, start), ...placeIn(area, end)]
        : [touched.map((tile) => JSON.parse(tile.dataset.value).at(-1))];
      if (dragged) send(area.dataset.drag, [...JSON.parse(area.dataset.value), ...more]);
      finish();
    });
  });
}
