// Setting the camera up: its view, three gauges, and what to change.

import { call, poll } from "./api.js";
import { fill, h, sentence } from "./dom.js";

const GAUGES = { focus: "Focus", exposure: "Exposure", iris_size: "Iris size" };

const gauge = (label, { state, text, share }) =>
  h(`div.gauge.${state}`, {}, h("span", {}, label), h("strong", {}, text), h("progress", { value: share, ariaLabel: label }));

function changes(report) {
  if (!report.changes.length) return h("p.banner.good", {}, "Nothing to change");
  return report.changes.map((text) => h(`p.banner.${text === report.fault ? "bad" : "warn"}`, {}, sentence(text)));
}

export async function cameraPage(signal) {
  const preview = h("img", { alt: "The camera's view" });
  const size = h("p.quiet");
  const gauges = h("div");
  const advice = h("div.changes", { role: "status" });
  let shown;

  async function refresh() {
    const report = await call("GET", "camera");
    preview.hidden = !report.preview;
    if (report.preview) preview.src = `data:image/jpeg;base64,${report.preview}`;
    fill(size, report.frame ? `${report.width}×${report.height} pixels. Eyes found: ${report.eyes.length}` : "No picture");
    fill(gauges, Object.entries(GAUGES).map(([key, label]) => gauge(label, report[key])));
    if (shown !== (shown = report.changes.join())) fill(advice, changes(report));
  }

  await refresh();
  poll(signal, 80, refresh);
  return h("section.camera", {}, h("div.view", {}, preview), h("div", {}, gauges, size), advice);
}
