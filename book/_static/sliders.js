// Draws the frames that instability.figures.sliders computed. Nothing is calculated here.
function startSlider(root) {
  const { stops, views, layout } = JSON.parse(root.querySelector("script").textContent);
  const range = root.querySelector("input");
  const menu = root.querySelector("select");

  function draw() {
    const view = views[menu ? menu.selectedIndex : 0];
    const frame = view.frames[range.valueAsNumber];
    const ink = "#222832";
    const axis = (given) => ({ ...structuredClone(given), gridcolor: "#e6e6e6", zeroline: false, automargin: true });
    const traces = view.traces.map((trace, i) => ({
      ...trace,
      ...frame.changes[i],
      marker: { ...trace.marker, line: { color: ink, width: 0.6 } },
    }));
    root.querySelector("output").textContent = stops[range.valueAsNumber];
    range.setAttribute("aria-valuetext", stops[range.valueAsNumber]);
    root.querySelector(".ins-readout").textContent = frame.readout;
    Plotly.react(
      root.querySelector(".ins-chart"),
      traces,
      {
        xaxis: axis(layout.xaxis),
        yaxis: axis(layout.yaxis),
        height: 380,
        margin: { l: 55, r: 10, t: 10, b: 45 },
        legend: { orientation: "h", yanchor: "bottom", y: 1.02 },
        font: { color: ink },
        paper_bgcolor: "rgba(0,0,0,0)",
        plot_bgcolor: "rgba(0,0,0,0)",
      },
      { displayModeBar: false, responsive: true },
    );
  }

  root.querySelector(".ins-controls").addEventListener("input", draw);
  draw();
}

document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".ins-slider").forEach(startSlider));
