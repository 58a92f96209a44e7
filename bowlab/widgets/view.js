// Keeps a view in step with its kernel. It follows plots/gestures.js.
const LARGEST_FILE = 10_000_000; // A larger message would close the connection to the kernel.
const PATIENCE = 400; // Milliseconds before a gesture that has no answer dims the view.

function render({ model, el }) {
  const root = Object.assign(document.createElement("div"), { className: model.get("classes") });
  // JupyterLab would take Enter and the arrows from a control, and read letters as commands.
  root.dataset.lmSuppressShortcuts = "true";
  root.addEventListener("keydown", (event) => {
    const runsOrSaves = event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Enter");
    if (!runsOrSaves && event.key !== "Escape") event.stopPropagation();
  });
  el.replaceChildren(root);

  // One gesture is out at a time. Of a slider's moves meanwhile, only the last is sent.
  const waiting = [];
  let out = null, timer;
  function send(action, values, element, buffers = []) {
    if (element?.type === "range" && waiting.at(-1)?.element === element) waiting.pop();
    waiting.push({ action, values, element, buffers });
    if (!out) next();
  }
  function next() {
    clearTimeout(timer);
    root.classList.remove("waiting");
    out = waiting.shift();
    root.ariaBusy = Boolean(out);
    if (!out) return;
    out.id = Math.random();
    model.send({ id: out.id, action: out.action, values: out.values }, undefined, out.buffers);
    timer = setTimeout(() => root.classList.add("waiting"), PATIENCE);
  }
  function draw() {
    const { html, answers } = model.get("drawing");
    if (out?.id === answers) next();
    morph(root, parse(html), Boolean(out));
    drawFigures(root, send);
  }

  async function open(file) {
    const input = root.querySelector("[data-drop]");
    if (!file || !input) return;
    const content = file.size <= LARGEST_FILE ? [await file.arrayBuffer()] : [];
    send(input.dataset.drop, [file.name], null, content);
  }
  root.addEventListener("change", ({ target }) => {
    if (target.type === "file") open(target.files[0]).then(() => (target.value = ""));
  });
  for (const type of ["dragenter", "dragover", "drop"]) {
    root.addEventListener(type, (event) => {
      event.preventDefault();
      event.stopPropagation();
      if (type === "drop") open(event.dataTransfer.files[0]);
    });
  }
  listen(root, send);
  addEventListener("bowlab-plotly", () => drawFigures(root, send), { once: true });
  model.on("change:drawing", draw);
  draw();
}

// A cell's output is only a still, so a saved notebook never names a widget that is gone. While
// the kernel has this widget, after a reload too, it takes the still's place.
function initialize({ model }) {
  const stills = document.getElementsByClassName(model.get("still"));
  const takeOver = () => {
    for (const still of [...stills]) {
      still.className = "";
      still.parentElement.classList.remove("jp-RenderedHTMLCommon");
      render({ model, el: still });
    }
  };
  const observer = new MutationObserver(takeOver);
  observer.observe(document.body, { childList: true, subtree: true });
  takeOver();
  return () => observer.disconnect();
}

export default { initialize, render };
