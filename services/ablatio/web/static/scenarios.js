"use strict";
// The scenario editor. A scenario is {id, title, messages}; most have one message.

const SCENARIOS_AT_ONCE = 50;
let scenariosShown = SCENARIOS_AT_ONCE;

function isBlank(scenario) {
  return !scenario.title && scenario.messages.every(({ content }) => !content);
}

/** Rules name scenarios by id, so an id stays with its scenario. One that is taken is replaced. */
function addScenarios(scenarios) {
  const taken = new Set(draft.scenarios.map(({ id }) => id));
  for (const scenario of scenarios) {
    let { id } = scenario;
    for (let number = taken.size + 1; !id || taken.has(id); number++) id = `T${number}`;
    taken.add(id);
    draft.scenarios.push({ ...scenario, id });
  }
}

function scenariosChanged(focusAt) {
  renderScenarios(focusAt);
  const box = document.querySelectorAll("#scenarios .item")[focusAt]?.querySelectorAll("textarea");
  (box?.[box.length - 1] ?? document.getElementById("add-scenario")).focus();
  changed();
}

function scenarioItem(scenario, at) {
  const name = `Scenario ${at + 1}`;
  const path = `scenarios[${at}]`;
  const { messages } = scenario;
  const input = (selector, key, placeholder) =>
    bound(el(selector, { "aria-label": `${name}, ${key}`, "data-field": `${path}.${key}`, placeholder }), scenario, key);
  const turn = (message, number) => {
    const alone = messages.length === 1;
    const box = el("textarea", {
      rows: 1,
      "aria-label": alone ? `${name}, message` : `${name}, turn ${number + 1}, ${message.role}`,
      "data-field": alone ? `${path}.input` : `${path}.messages[${number}]`,
      placeholder: alone && "What a user says",
    });
    bound(box, message, "content");
    return alone ? box : el("label.field", {}, message.role === "user" ? "User" : "Assistant", box);
  };
  const action = (label, change) =>
    button(label, () => {
      change();
      scenariosChanged(at);
    });
  const addTurn = () => messages.push({ role: "assistant", content: "" }, { role: "user", content: "" });
  const dropTurn = () => {
    do messages.pop();
    while (messages.length > 1 && messages.at(-1).role !== "user");
  };
  return el(
    "div.item",
    { role: "group", "aria-label": name, "data-field": path },
    el(
      "div.row",
      {},
      input("input.id.slim", "id"),
      input("input.grow.slim", "title", "Title (optional)"),
      el(
        "span.tools",
        {},
        action("Add a turn", addTurn),
        messages.length > 1 && action("Drop the last turn", dropTurn),
        action("Remove", () => draft.scenarios.splice(at, 1)),
      ),
    ),
    messages.map(turn),
  );
}

/** `needed` is the position of a scenario that must be among those shown. */
function renderScenarios(needed = 0) {
  scenariosShown = Math.max(scenariosShown, needed + 1);
  const hidden = draft.scenarios.length - scenariosShown;
  const showMore = () => renderScenarios(scenariosShown + SCENARIOS_AT_ONCE - 1);
  fill(
    document.getElementById("scenarios"),
    draft.scenarios.slice(0, scenariosShown).map(scenarioItem),
    hidden > 0 && button(`Show more (${count(hidden, "scenario")} left)`, showMore),
  );
}

document.getElementById("add-scenario").onclick = () => {
  addScenarios([{ title: "", messages: [{ role: "user", content: "" }] }]);
  scenariosChanged(draft.scenarios.length - 1);
};
renderScenarios();
