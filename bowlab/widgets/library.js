// Plotly takes a second to start, so it waits until the views have had their first paint.
function initialize({ model }) {
  setTimeout(async () => {
    const script = new Blob([model.get("source")], { type: "text/javascript" });
    if (!window.Plotly) await import(URL.createObjectURL(script));
    dispatchEvent(new Event("bowlab-plotly"));
  }, 200);
}

export default { initialize };
