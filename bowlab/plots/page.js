// Switches between the states that Python drew. It follows gestures.js.
const root = document.querySelector(".bowlab");

// The number of each control's choice, after one has moved and those that follow it start again.
function choose(controls, moved, index) {
  const changed = [moved];
  for (const control of controls) {
    const [name, , inputs] = control;
    if (name === moved) control[1] = index;
    if (inputs.some((input) => changed.includes(input))) {
      control[1] = 0;
      changed.push(name);
    }
  }
  return controls.map(([, choice]) => choice);
}

async function start() {
  const text = atob(MOVES);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { moves, controls } = await new Response(stream).json();
  const key = (action, values) => action + JSON.stringify(values);
  const panesOf = new Map(
    moves.map(([[action, values], panes]) => [key(action, JSON.parse(values)), panes]),
  );

  function send(action, values, source) {
    if (source?.closest(".matrix")) {
      root.querySelector(".matrix .chosen")?.classList.remove("chosen");
      source.classList.add("chosen");
    }
    if (controls) values = choose(controls, ...values);
    for (const [id, html] of Object.entries(panesOf.get(key(action, values)) ?? {})) {
      const pane = document.getElementById(id);
      morph(pane, parse(html));
      if (pane.matches("aside > *")) root.classList.add("opened");
    }
    drawFigures(root, send);
  }
  listen(root, send);
  drawFigures(root, send);
  const close = () => root.classList.remove("opened");
  root.querySelector(".close")?.addEventListener("click", close);
  addEventListener("keydown", ({ key }) => key === "Escape" && close());
  root.classList.add("ready");
}

start();
