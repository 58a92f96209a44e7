// Keeps a view in step with its kernel. It follows plots/gestures.js.
const LARGEST_FILE = 10_000_000; // A larger message would close the connection to the kernel.
const PATIENCE = 400; // Milliseconds before a gesture that has no answer dims the view.
const ENDED = `<div class="notice" role="status">This view has lost its kernel. Run the cell again.</div>`;

// Show another widget inside an element. Lumino's widgets start listening when they are attached.
async function mount(manager, id, element) {
  const view = await manager.create_view(await manager.get_model(id));
  view.luminoWidget.processMessage({ type: "before-attach" });
  element.replaceChildren(view.el);
  view.luminoWidget.processMessage({ type: "after-attach" });
  return view;
}

// Plotly blocks the page for a second or more as it starts, so it waits for the views' first paint.
// It also waits while a widget is being opened, as anywidget gives up on one after two seconds.
async function loadPlotly(manager, id) {
  const textContent = (await manager.get_model(id)).get("value");
  do await new Promise((resume) => setTimeout(resume, 200));
  while (window.bowlabOpening);
  if (!window.Plotly) document.head.append(Object.assign(document.createElement("script"), { textContent }));
}

function render({ model, el }) {
  const manager = model.widget_manager;
  const root = Object.assign(document.createElement("div"), { className: model.get("_classes") });
  const ended = Object.assign(document.createElement("div"), { className: "bowlab", innerHTML: ENDED });
  el.replaceChildren(root);

  // JupyterLab would take Enter and the arrows from a control, and read letters as commands.
  root.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey || event.key === "Escape")) event.stopPropagation();
  });
  // The keys that run and save go straight to the notebook, as ipywidgets' text boxes keep them.
  const passOn = (event) => {
    const commands = event.ctrlKey || event.metaKey;
    const runs = event.key === "Enter" && (commands || event.shiftKey || event.altKey);
    if (!runs && !(commands && event.key === "s")) return;
    event.stopPropagation();
    const holder = el.closest("[tabindex]") ?? el;
    if (runs) holder.focus({ preventScroll: true }); // This also sends what was being typed.
    if (!holder.dispatchEvent(new KeyboardEvent("keydown", event))) event.preventDefault();
  };
  root.addEventListener("keydown", passOn, { capture: true });

  // One gesture is out at a time. Of a slider's moves meanwhile, only the last is sent.
  const waiting = [];
  let out = null, timer;
  function send(action, values, element, buffers = []) {
    if (element?.type === "range" && waiting.at(-1)?.element === element) waiting.pop();
    waiting.push({ action, values, element, buffers });
    if (!out) next();
  }
  function next() {
    out = waiting.shift();
    if (out) out.id = Math.random();
    if (out) model.send({ id: out.id, action: out.action, values: out.values }, undefined, out.buffers);
    setBusy(Boolean(out));
  }
  function setBusy(busy) {
    clearTimeout(timer);
    root.classList.remove("waiting");
    root.ariaBusy = busy;
    if (busy) timer = setTimeout(() => root.classList.add("waiting"), PATIENCE);
  }

  const controls = [];
  function draw() {
    const { html, answers, plotly } = model.get("drawing");
    if (!out || out.id === answers) next();
    morph(root, parse(html), Boolean(out));
    drawFigures(root, send);
    if (plotly && !window.Plotly) {
      window.bowlabPlotly ??= loadPlotly(manager, plotly);
      window.bowlabPlotly.then(() => drawFigures(root, send));
    }
    for (const slot of root.querySelectorAll("[data-widget]")) {
      slot.control ??= mount(manager, slot.dataset.widget, slot).then((view) => {
        view.listenTo(view.model, "change:value change:index", () => setBusy(true));
        controls.push(view);
      });
    }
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

  // ipywidgets tells of a restart. JupyterLab's kernel also tells of a crash or a shutdown.
  function end() {
    setBusy(false);
    root.inert = true;
    root.before(ended);
  }
  const whole = manager.get_model(model.get("drawing").view);
  const checkComm = async () => (await whole).comm_live || end();
  const checkStatus = (kernel, status) => ["autorestarting", "dead"].includes(status) && end();
  const { statusChanged, disposed } = manager.kernel ?? {};
  statusChanged?.connect(checkStatus);
  disposed?.connect(end);
  model.on("comm_live_update", checkComm);

  listen(root, send);
  model.on("change:drawing", draw);
  draw();
  checkComm();
  return () => {
    statusChanged?.disconnect(checkStatus);
    disposed?.disconnect(end);
    for (const view of controls) view.remove();
  };
}

// A saved notebook holds only stills. After a reload, the widgets that the kernel still has take
// their places. A still's second class is the id of its widget.
function initialize({ model }) {
  const stills = document.getElementsByClassName("bowlab-still");
  const takeOver = () => {
    for (const still of [...stills]) {
      const id = still.classList[1];
      if (!model.widget_manager.has_model(id)) continue;
      still.className = "";
      still.parentElement.classList.remove("jp-RenderedHTMLCommon");
      mount(model.widget_manager, id, still);
    }
  };
  const observer = new MutationObserver(takeOver);
  observer.observe(document.body, { childList: true, subtree: true });
  takeOver();

  // JupyterLab passes on no more messages for a new widget until that widget is ready.
  const messages = model.widget_manager.kernel?.iopubMessage;
  const watch = (kernel, { header }) => (window.bowlabOpening = header.msg_type === "comm_open");
  messages?.connect(watch);
  return () => {
    observer.disconnect();
    messages?.disconnect(watch);
    window.bowlabOpening = false;
  };
}

export default { initialize, render };
