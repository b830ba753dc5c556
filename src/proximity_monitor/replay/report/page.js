"use strict";
// Draws the page's figures, and keeps the time axes of its charts together.

const figures = JSON.parse(document.getElementById("figures").textContent);
const quiet = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };

// The rest wait until they are scrolled to, so that a page of many structures opens quickly.
const DRAWN_AT_ONCE = 16;

const charts = [];
let shownTime = null;

function showTime(range, source) {
  shownTime = range;
  for (const chart of charts) {
    if (chart !== source) Plotly.update(chart, {}, { "xaxis.range": [...range] });
  }
}

function resetZoom() {
  shownTime = null;
  for (const chart of charts) {
    const layout = { "xaxis.range": [...chart.wholeTime] };
    if (!chart.layout.yaxis.fixedrange) layout["yaxis.autorange"] = true;
    Plotly.update(chart, {}, layout);
  }
}

async function drawChart(chart) {
  const { data, layout } = figures.charts[chart.dataset.chart];
  chart.wholeTime = [...layout.xaxis.range];
  if (shownTime) layout.xaxis.range = [...shownTime];
  await Plotly.newPlot(chart, data, layout, quiet);
  charts.push(chart);
  const caption = chart.parentElement.querySelector("output");
  chart.on("plotly_hover", ({ points }) => (caption.textContent = points[0].customdata ?? ""));
  chart.on("plotly_unhover", () => (caption.textContent = ""));
  chart.on("plotly_doubleclick", resetZoom);
  chart.on("plotly_relayout", (change) => {
    if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) {
      showTime(chart.layout.xaxis.range, chart);
    }
  });
}

async function drawTimeline() {
  const waiting = new IntersectionObserver((entries) => {
    for (const entry of entries.filter((each) => each.isIntersecting)) {
      waiting.unobserve(entry.target);
      drawChart(entry.target);
    }
  }, { rootMargin: "600px" });
  const all = [...document.querySelectorAll("[data-chart]")];
  all.slice(DRAWN_AT_ONCE).forEach((chart) => waiting.observe(chart));
  await Promise.all(all.slice(0, DRAWN_AT_ONCE).map(drawChart));

  document.getElementById("reset-zoom").addEventListener("click", resetZoom);
  for (const link of document.querySelectorAll("[data-time]")) {
    const time = Number(link.dataset.time);
    link.addEventListener("click", () => showTime([time - 1, time + 1]));
  }
}

async function drawScene() {
  const view = document.getElementById("view");
  if (!view) return;
  if (!document.createElement("canvas").getContext("webgl")) {
    view.textContent = "The 3D view needs WebGL, which is turned off in this browser.";
    return;
  }
  const { data, layout, cameras } = figures.scene;
  await Plotly.newPlot(view, data, layout, { ...quiet, scrollZoom: true });

  for (const button of document.querySelectorAll("[data-camera]")) {
    button.addEventListener("click", () => {
      Plotly.relayout(view, { "scene.camera": structuredClone(cameras[button.dataset.camera]) });
    });
  }
  for (const choice of document.querySelectorAll("[data-traces]")) {
    choice.addEventListener("change", () => {
      const opacity = Number(choice.value);
      Plotly.restyle(view, { opacity, visible: opacity > 0 }, JSON.parse(choice.dataset.traces));
    });
  }
}

Promise.all([drawTimeline(), drawScene()]).then(() => document.body.classList.add("drawn"));
