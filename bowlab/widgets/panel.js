// Shows HTML from Python, and reports clicks, arrow keys and chosen files.
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LARGEST_FILE = 10_000_000; // A larger message would close the connection to the kernel.

function render({ model, el }) {
  el.dataset.lmSuppressShortcuts = "true"; // Or JupyterLab would take Enter and the arrows.
  const controls = () => [...el.querySelectorAll("[data-action]")];

  function draw() {
    const focused = controls().indexOf(document.activeElement);
    el.innerHTML = model.get("html");
    controls()[focused]?.focus({ preventScroll: true });
  }

  el.addEventListener("click", (event) => {
    const target = event.target.closest("[data-action]");
    if (!target) return;
    const { action, value, meanwhile } = target.dataset;
    const box = target.getBoundingClientRect();
    const place = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    model.send({ action, value: value ?? place });
    if (meanwhile) target.textContent = meanwhile;
  });
  el.addEventListener("keydown", (event) => {
    if (event.target.dataset.action !== "spot" || !STEPS[event.key]) return;
    event.preventDefault();
    model.send({ action: "step", value: STEPS[event.key] });
  });
  el.addEventListener("change", async ({ target: { files: [file] } }) => {
    if (!file) return;
    const content = file.size <= LARGEST_FILE ? [await file.arrayBuffer()] : [];
    model.send({ action: "file", value: file.name }, undefined, content);
  });
  model.on("change:html", draw);
  draw();
}

export default { render };
