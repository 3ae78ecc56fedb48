"use strict";
// The replies behind a count such as "9 of 9", with those that were counted marked.

/** Fills a count's <details>, scenario by scenario. */
async function showCount(details) {
  const box = details.querySelector(".panel") ?? details.appendChild(el("div.panel"));
  fill(box, el("p.muted", {}, "Loading…"));
  try {
    const panel = await load(details.dataset.counts);
    const byScenario = Map.groupBy(panel.counts[details.dataset.position], (call) => call.scenario);
    const groups = Array.from(byScenario, async ([scenario, calls]) => {
      const replies = await Promise.all(calls.map((call) => countedReply(panel, call)));
      return el("div.pair", {}, await scenarioLines(scenario), el("div.sides", {}, replies));
    });
    fill(box, await Promise.all(groups));
  } catch (error) {
    fill(box, el("p.problem", { role: "alert" }, error.message));
  }
}

async function countedReply(panel, { condition, scenario, repeat, hit }) {
  const output = (await outputsOf(panel, condition, scenario)).find((output) => output.repeat === repeat);
  return el(
    hit ? "div.side.hit" : "div.side",
    {},
    el("b", {}, hit ? "✓ Counted" : "Not counted"),
    output
      ? outputView(output, output.text, [condition, `repeat ${repeat}`])
      : el("p.muted", {}, "This report doesn't hold the output."),
  );
}
