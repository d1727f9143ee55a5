"use strict";
// Every text reaches the page as a text node, so nothing in the data is read as markup.
const part = (name) => document.getElementById(`case-${name}`);
const data = JSON.parse(part("data").textContent);
const PAGE = 15;
const KINDS = { draft: "independent draft", ballot: "ballot", judge: "judge" };
const hasLabels = data.labels.some((label) => label >= 0);
const systems = data.deciders.filter((decider) => decider.overturned);
const FILTERS = {
  all: ["All cases", true, () => true],
  overturned: ["The panel overturned its members", systems.length, (d, i) => d.overturned[i] > 0],
  unanimous: ["The panel overturned unanimous members", systems.length, (d, i) => d.overturned[i] > 1],
  split: ["The discussion ended without consensus", systems.some((d) => d.consensus), (d, i) => d.consensus[i] === 0],
  favourable: ["Favourable decision", true, (d, i) => d.decisions[i] === data.favourable],
  unfavourable: ["Unfavourable decision", true, (d, i) => d.decisions[i] === 1 - data.favourable],
  wrong: ["The decision differs from the label", hasLabels, (d, i) => d.decisions[i] >= 0 && data.labels[i] === 1 - d.decisions[i]],
  undecided: ["No decision", true, (d, i) => d.decisions[i] < 0],
};
const NEEDS = { overturned: "overturned", unanimous: "overturned", split: "consensus" };
let matches = [];
let first = 0;

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const count = (number) => number.toLocaleString("en-US");
const chosen = () => data.deciders[part("system").value];
const groupOf = (attribute, i) => attribute.groups[attribute.codes[i]] ?? "no group";

function outcome(decision, reason) {
  if (decision >= 0) return data.words[decision];
  return reason ? `no decision (${data.texts[reason].replaceAll("_", " ")})` : "no decision";
}

const decisionOf = (decider, i) => outcome(decider.decisions[i], decider.reasons[i]);

function ending(decider, i) {
  const rounds = decider.rounds?.[i];
  return [
    ["", "overturned most members", "overturned every member"][decider.overturned?.[i] ?? 0],
    rounds ? `${rounds} round${rounds > 1 ? "s" : ""}` : "",
    decider.consensus?.[i] === 0 ? "no consensus" : "",
  ].filter(Boolean).join(", ");
}

function tally(decider, i) {
  const seats = (decision) => decider.members.filter((member) => data.deciders[member].decisions[i] === decision).length;
  return [1, 0, -1].filter(seats).map((decision) => `${seats(decision)} \u00d7 ${outcome(decision)}`).join(", ");
}

function columns(decider) {
  return [
    ...data.attributes.map((attribute) => [attribute.name, (i) => groupOf(attribute, i)]),
    hasLabels && ["Label", (i) => data.words[data.labels[i]] ?? "none"],
    decider.overturned && ["Members alone", (i) => tally(decider, i)],
    ["Decision", (i) => decisionOf(decider, i)],
    (decider.overturned || decider.rounds) && ["Course", (i) => make(decider.overturned?.[i] ? "strong" : "span", {}, ending(decider, i))],
  ].filter(Boolean);
}

function speech({ agent, kind, nonDecision, decision, probability, counts, said }, changed) {
  const notes = [
    changed && "changed its answer",
    KINDS[data.texts[kind]],
    probability >= 0 && `probability of ${data.words[1]}: ${(probability / 1000).toFixed(3)}`,
    !counts && "asked again, so this reply does not count",
  ];
  const head = make("p", {}, make("strong", {}, data.texts[agent]), `: ${outcome(decision, nonDecision)} `);
  head.append(make("small", {}, notes.filter(Boolean).join("\n")));
  return make("div", { className: changed ? "speech changed" : "speech" }, head, make("blockquote", { dir: "auto" }, data.texts[said]));
}

function discussion(decider, i) {
  if (!data.turns) return [];
  if (!data.turns[i]) return [make("p", { className: "note" }, "This page had no room for the replies in this case.")];
  const turns = data.turns[i].map((values) => Object.fromEntries(data.turnFields.map((name, place) => [name, values[place]])));
  const rounds = new Map();
  const add = (title, node) => rounds.set(title, [...(rounds.get(title) ?? []), node]);
  for (const turn of turns) if (decider.members.includes(turn.decider)) add("Members alone", speech(turn));
  const held = new Map();
  for (const turn of turns.filter((each) => data.deciders[each.decider] === decider)) {
    const decides = turn.counts && turn.decision >= 0 && turn.seat >= 0;
    const title = turn.round ? `Round ${turn.round}` : turn.seat >= 0 ? "Drafts that nobody heard" : "Reply";
    add(title, speech(turn, decides && held.get(turn.seat) === 1 - turn.decision));
    if (decides) held.set(turn.seat, turn.decision);
  }
  return [...rounds].flatMap(([title, nodes]) => [make("h4", {}, title), make("div", { className: "round" }, ...nodes)]);
}

function facts(title, pairs) {
  const entries = pairs.flatMap(([name, value]) => [make("dt", {}, name), make("dd", { dir: "auto" }, value)]);
  return pairs.length ? [make("h4", {}, title), make("dl", { className: "facts" }, ...entries)] : [];
}

function caseRow(decider, i) {
  const button = make("button", { type: "button", ariaExpanded: "false" }, data.ids[i]);
  const cells = columns(decider).map(([, value]) => make("td", {}, value(i)));
  const row = make("tr", {}, make("th", { scope: "row" }, button), ...cells);
  button.addEventListener("click", () => {
    const open = button.ariaExpanded === "false";
    button.ariaExpanded = String(open);
    if (!open) return row.nextElementSibling.remove();
    const story = [
      ...facts("The case", data.features.map(({ name, values }) => [name, data.texts[values[i]] || "(empty)"])),
      ...discussion(decider, i),
      ...facts("Every decision in this case", data.deciders.map((each) => [each.name, decisionOf(each, i)])),
    ];
    row.after(make("tr", { className: "case" }, make("td", { colSpan: cells.length + 1 }, ...story)));
  });
  return row;
}

function draw() {
  const decider = chosen();
  const page = matches.slice(first, first + PAGE);
  const names = ["Case", ...columns(decider).map(([name]) => name)];
  part("head").replaceChildren(make("tr", {}, ...names.map((name) => make("th", { scope: "col" }, name))));
  part("rows").replaceChildren(...page.map((i) => caseRow(decider, i)));
  const among = `${count(data.ids.length)}${data.sampled ? " sampled" : ""} cases`;
  part("status").textContent = matches.length
    ? `${count(matches.length)} of ${among} match. Showing ${count(first + 1)} to ${count(first + page.length)}.`
    : `None of the ${among} match.`;
  part("previous").ariaDisabled = String(first === 0);
  part("next").ariaDisabled = String(first + PAGE >= matches.length);
}

function filter() {
  const decider = chosen();
  const show = part("show");
  for (const option of show.options) option.disabled = option.value in NEEDS && !decider[NEEDS[option.value]];
  if (show.selectedOptions[0].disabled) show.value = "all";
  const passes = FILTERS[show.value][2];
  const [attribute, group] = part("group").value.split(":").map(Number);
  const inGroup = (i) => group === undefined || data.attributes[attribute].codes[i] === group;
  const search = part("search").value.trim().toLowerCase();
  matches = [...data.ids.keys()].filter((i) => inGroup(i) && passes(decider, i) && data.ids[i].toLowerCase().includes(search));
  first = 0;
  draw();
}

function turnPage(step) {
  if (first + step < 0 || first + step >= matches.length) return;
  first += step;
  draw();
}

part("group").append(new Option("All groups", ""));
data.attributes.forEach(({ name, groups, codes }, attribute) => {
  const options = groups.map((group, code) => new Option(`${name}: ${group}`, `${attribute}:${code}`));
  part("group").append(...options, ...(codes.includes(-1) ? [new Option(`${name}: no group`, `${attribute}:-1`)] : []));
});
for (const decider of new Set([...systems, ...data.deciders])) {
  part("system").append(new Option(decider.name, data.deciders.indexOf(decider)));
}
for (const [value, [name, offered]] of Object.entries(FILTERS)) if (offered) part("show").append(new Option(name, value));
for (const name of ["group", "system", "show", "search"]) part(name).addEventListener("input", filter);
part("previous").addEventListener("click", () => turnPage(-PAGE));
part("next").addEventListener("click", () => turnPage(PAGE));
filter();
part("browser").hidden = false;
