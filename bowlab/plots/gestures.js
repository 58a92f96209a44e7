// What a live view and a saved page share: showing Python's HTML, and reporting gestures on it.
// An element with data-action names a handler, and its data-value lists that handler's arguments.
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SHORTEST_DRAG = 6; // In pixels. Anything shorter is a click.
const PLAIN = "rgb(128, 128, 129)"; // Marks the text in a figure that has no colour of its own.
const isTyped = (element) => element.matches("input[type=text], input[type=number]");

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
    if (node.dataset.widget) return; // ipywidgets draws a control itself.
    if (node.dataset.figure && before.drawn) return (before.dataset.figure = node.dataset.figure);
    const sameWord = before.dataset.value === node.dataset.value;
    const typing = isTyped(before) && before.value !== before.defaultValue;
    if (typing && !sameWord) before.blur(); // This sends the name, for the word it was typed for.
    const value = node.value;
    for (const name of before.getAttributeNames()) {
      if (!node.hasAttribute(name) && name !== "open") before.removeAttribute(name);
    }
    for (const { name, value } of node.attributes) {
      if (before.getAttribute(name) !== value) before.setAttribute(name, value);
    }
    morph(before, node, sliding);
    const stillTyping = typing && sameWord && before === document.activeElement;
    const held = stillTyping || { range: sliding, file: true }[before.type];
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
    const themed = { paper_bgcolor: clear, plot_bgcolor: clear, font: { ...template.font, color: PLAIN } };
    for (const axis of ["xaxis", "yaxis"]) themed[axis] = { ...template[axis], ...grid };
    layout.template = { ...layout.template, layout: { ...template, ...themed } };
    const first = !box.drawn;
    if (first) box.replaceChildren();
    box.drawn = box.dataset.figure;
    const followTheme = () => {
      for (const { style } of box.querySelectorAll("text")) {
        if (style.fill === PLAIN) style.fill = "currentColor"; // Plotly itself refuses this colour.
      }
    };
    Plotly.react(box, data, layout, { displaylogo: false, showSendToCloud: false, ...config }).then(followTheme);
    if (!first) continue;
    box.on("plotly_afterplot", followTheme);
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
  const centreOf = (element) => {
    const box = element.getBoundingClientRect();
    return [box.x + box.width / 2, box.y + box.height / 2];
  };
  let dragged = false;

  root.addEventListener("click", (event) => {
    if (dragged) return;
    const button = event.target.closest("button[data-action]");
    const scene = event.target.closest(".scene");
    if (button) return report(button);
    if (scene?.dataset.action) return report(scene, ...placeIn(scene, event));
    const gap = (spot) => {
      const [x, y] = centreOf(spot);
      return Math.hypot(x - event.clientX, y - event.clientY);
    };
    const spots = [...(scene?.querySelectorAll(".spot") ?? [])];
    if (spots.length) report(spots.reduce((a, b) => (gap(b) < gap(a) ? b : a)));
  });
  root.addEventListener("input", ({ target }) => {
    if (target.matches("select[data-action], [type=range][data-action]")) report(target, Number(target.value));
  });
  const reportTyped = (box) => {
    if (!isTyped(box) || !box.dataset.action) return;
    if (box.type === "text") report(box, box.value);
    else if (box.value) report(box, Number(box.value));
    box.defaultValue = box.value; // It is sent, so Python's answer may now replace it.
  };
  root.addEventListener("change", ({ target }) => reportTyped(target));
  root.addEventListener("keydown", (event) => {
    const { step, value } = event.target.dataset;
    const isEdited = event.target.value !== event.target.defaultValue;
    if (event.key === "Enter" && !event.isComposing && isEdited) reportTyped(event.target);
    if (!step || !STEPS[event.key]) return;
    event.preventDefault();
    send(step, [...JSON.parse(value), ...STEPS[event.key]]);
  });

  // A drag draws a box. It reports its corners on a picture, and on a map the tiles whose centres
  // it covers, which are lit meanwhile.
  root.addEventListener("dragstart", (event) => event.preventDefault());
  root.addEventListener("pointerdown", (start) => {
    const area = start.target.closest("[data-drag]");
    dragged = false;
    if (!area || start.button) return;
    const band = Object.assign(document.createElement("div"), { className: "bowlab-band" });
    const finished = new AbortController();
    const on = (type, handler) => addEventListener(type, handler, { signal: finished.signal });
    const places = [...area.querySelectorAll(".tile")];
    let covered = [];
    const cover = (tiles) => {
      covered = tiles;
      for (const tile of places) tile.classList.toggle("covered", tiles.includes(tile));
    };
    const stretch = ({ clientX: x, clientY: y }) => {
      const [width, height] = [Math.abs(x - start.clientX), Math.abs(y - start.clientY)];
      const [left, top] = [Math.min(x, start.clientX), Math.min(y, start.clientY)];
      band.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
      dragged ||= Math.max(width, height) > SHORTEST_DRAG;
      if (!dragged) return;
      document.body.append(band);
      const inside = places.filter((tile) => {
        const [across, down] = centreOf(tile);
        return Math.abs(across - left - width / 2) <= width / 2 && Math.abs(down - top - height / 2) <= height / 2;
      });
      cover(inside.length ? inside : places.filter((tile) => tile.contains(start.target)));
    };
    const finish = () => (finished.abort(), band.remove(), cover([]), setTimeout(() => (dragged = false)));
    on("pointermove", stretch);
    on("pointercancel", finish);
    on("pointerup", (end) => {
      stretch(end);
      const more = area.matches(".scene")
        ? [...placeIn(area, start), ...placeIn(area, end)]
        : [covered.map((tile) => JSON.parse(tile.dataset.value).at(-1))];
      if (dragged) send(area.dataset.drag, [...JSON.parse(area.dataset.value), ...more]);
      finish();
    });
  });
}
