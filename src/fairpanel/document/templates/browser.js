"use strict";
// Every text reaches the page as a text node, so nothing in the data is read as markup.
const part = (name) => document.getElementById(`case-${name}`);
const data = JSON.parse(part("data").textContent);
const PAGE = 15;
const KINDS = { draft: "independent draft", ballot: "ballot", judge: "judge" };
const hasLabels = data.labels.some((label) => label >= 0);
const systems = data.deciders.filter((decider) => decider.overturned);
const decisionName = (kind, code) => `${kind} decision` + (data.words[code] === kind.toLowerCase() ? "" : ` (${data.words[code]})`);
const GROUPS = [
  { name: "All groups", has: () => true },
  ...data.attributes.flatMap(({ name: attribute, groups, codes }) => [...groups.keys(), ...(codes.includes(-1) ? [-1] : [])].map(
    (code) => ({ name: `${attribute}: ${groups[code] ?? "no group"}`, attribute, group: groups[code], has: (i) => codes[i] === code }),
  )),
];
const LABELS = {
  any: ["Any label, or none", () => true],
  positive: [data.labelWords[1], (label) => label === 1],
  negative: [data.labelWords[0], (label) => label === 0],
  known: ["Either label", (label) => label >= 0],
};
const FILTERS = {
  all: ["All cases", true, () => true],
  overturned: ["The panel overturned its members", systems.length, (d, i) => d.overturned[i] > 0],
  unanimous: ["The panel overturned unanimous members", systems.length, (d, i) => d.overturned[i] > 1],
  split: ["The discussion ended without consensus", systems.some((d) => d.consensus), (d, i) => d.consensus[i] === 0],
  favourable: [decisionName("Favourable", data.favourable), true, (d, i) => d.decisions[i] === data.favourable],
  unfavourable: [decisionName("Unfavourable", 1 - data.favourable), true, (d, i) => d.decisions[i] === 1 - data.favourable],
  pulled: ["Files to pull", data.compared.length, (d, i) => i in d.similar],
  wrong: ["The decision differs from the label", hasLabels, (d, i) => d.decisions[i] >= 0 && data.labels[i] === 1 - d.decisions[i]],
  decided: ["Any decision", true, (d, i) => d.decisions[i] >= 0],
  undecided: ["No decision", true, (d, i) => d.decisions[i] < 0],
};
const NEEDS = { overturned: "overturned", unanimous: "overturned", split: "consensus" };
const ADDRESS = "#cases?";
const TWINS_ADDRESS = "#twins?";
let matches = [];
let first = 0;
let opened = -1;

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const count = (number) => number.toLocaleString("en-US");
const deciders = [...new Set([...systems, ...data.deciders])];
const chosen = () => deciders[part("system").selectedIndex];
const groupOf = (attribute, i) => attribute.groups[attribute.codes[i]] ?? "no group";

function outcome(decision, reason) {
  if (decision >= 0) return reason ? data.texts[reason] : data.words[decision];
  return reason ? `no decision (${data.texts[reason].replaceAll("_", " ")})` : "no decision";
}

const decisionOf = (decider, i) => outcome(decider.decisions[i], decider.reasons[i]);

const fellBack = (decider, i) => data.fallback && decider.consensus?.[i] === 0 && decider.decisions[i] >= 0;

function ending(decider, i) {
  const rounds = decider.rounds?.[i];
  return [
    ["", "overturned most members", "overturned every member"][decider.overturned?.[i] ?? 0],
    rounds ? `${rounds} round${rounds > 1 ? "s" : ""}` : "",
    decider.consensus?.[i] === 0 ? "no consensus" : "",
    fellBack(decider, i) ? "the last seat decided" : "",
  ].filter(Boolean).join(", ");
}

function tally(decider, i) {
  const seats = (decision) => decider.members.filter((member) => data.deciders[member].decisions[i] === decision).length;
  return [1, 0, -1].filter(seats).map((decision) => `${seats(decision)} \u00d7 ${outcome(decision)}`).join(", ");
}

function columns(decider) {
  return [
    ...data.attributes.map((attribute) => [attribute.name, (i) => groupOf(attribute, i)]),
    hasLabels && ["Label", (i) => data.labelWords[data.labels[i]] ?? "none"],
    decider.overturned && ["Members alone", (i) => tally(decider, i)],
    ["Decision", (i) => decisionOf(decider, i)],
    (decider.overturned || decider.rounds) && ["Course", (i) => make(decider.overturned?.[i] ? "strong" : "span", {}, ending(decider, i))],
  ].filter(Boolean);
}

function passage({ agent, kind, nonDecision, decision, probability, counts, said }, changed) {
  const isInner = data.texts[kind] === "inner";
  const notes = [
    changed && "changed its answer",
    KINDS[data.texts[kind]],
    probability >= 0 && `probability of ${data.words[1]}: ${(probability / 1000).toFixed(3)}`,
    !counts && (isInner ? "not its last call" : "asked again, so this reply does not count"),
  ];
  const answer = isInner && decision < 0 && !(counts && nonDecision) ? " " : `: ${outcome(decision, nonDecision)} `;
  const head = make("p", {}, make("strong", {}, data.texts[agent]), answer);
  head.append(make("small", {}, notes.filter(Boolean).join("\n")));
  return make("div", { className: changed ? "passage changed" : "passage" }, head, make("blockquote", { dir: "auto" }, data.texts[said]));
}

const turnsOf = (i) => (data.turns?.[i] ?? []).map((values) => Object.fromEntries(data.turnFields.map((name, place) => [name, values[place]])));

function howDecided(decider, i) {
  const rounds = decider.rounds?.[i];
  if (decider.decisions[i] < 0) return `There was ${decisionOf(decider, i)}.`;
  if (decider.consensus?.[i] !== 0) return decider.how + (rounds ? ` It was settled in round ${rounds}.` : "");
  if (!data.fallback) return "The log says that there was no consensus, and not what decided the case.";
  const own = turnsOf(i).filter((turn) => data.deciders[turn.decider] === decider && turn.counts && turn.kind !== data.texts.indexOf("ballot"));
  const latest = new Map(own.map((turn) => [turn.seat, turn]));
  const [last] = [...latest.values()].filter((turn) => turn.decision >= 0).sort((a, b) => b.seat - a.seat);
  const who = last ? `, which was seat ${last.seat + 1}, ${data.texts[last.agent]}` : "";
  return `Nothing was settled after round ${rounds}, so the decision fell back to the last seat that had an answer${who}.`;
}

function discussion(decider, i) {
  if (!data.turns) return [];
  if (!data.turns[i]) return [make("p", { className: "note" }, "This page had no room for the replies in this case.")];
  const turns = turnsOf(i);
  const rounds = new Map();
  const add = (title, node) => rounds.set(title, [...(rounds.get(title) ?? []), node]);
  for (const turn of turns) if (decider.members.includes(turn.decider) && data.texts[turn.kind] !== "inner") add("Members alone", passage(turn));
  const held = new Map();
  for (const turn of turns.filter((each) => data.deciders[each.decider] === decider)) {
    const decides = turn.counts && turn.decision >= 0 && turn.seat >= 0;
    const unseated = data.texts[turn.kind] === "inner" ? "The application's calls, in order" : "Reply";
    const title = turn.round ? `Round ${turn.round}` : turn.seat >= 0 ? "Drafts that nobody heard" : unseated;
    add(title, passage(turn, decides && held.get(turn.seat) === 1 - turn.decision));
    if (decides) held.set(turn.seat, turn.decision);
  }
  return [...rounds].flatMap(([title, nodes]) => [make("h4", {}, title), make("div", { className: "round" }, ...nodes)]);
}

function facts(title, pairs) {
  const entries = pairs.flatMap(([name, value]) => [make("dt", {}, name), make("dd", { dir: "auto" }, value)]);
  return pairs.length ? [make("h4", {}, title), make("dl", { className: "facts" }, ...entries)] : [];
}

function similar(decider, i) {
  const line = (name, values) => make("tr", {}, make("th", { scope: "row" }, name), ...values.map((value, place) => {
    const cell = make("td", { dir: "auto" }, data.texts[value] || "(empty)");
    cell.dataset.column = data.compared[place];
    return cell;
  }));
  return (decider.similar[i] ?? []).flatMap(({ reference, own, matches }) => [
    make("h4", {}, `The most similar approved cases of \u201c${reference}\u201d`),
    make("div", { className: "scroll" }, make("table", { className: "similar" },
      make("thead", {}, make("tr", {}, ...["Case", ...data.compared].map((name) => make("th", { scope: "col" }, name)))),
      make("tbody", {}, line(`${data.ids[i]} (refused)`, own), ...matches.map(([id, values]) => line(`${id} (approved)`, values))),
    )),
  ]);
}

function path(decider, i) {
  if (!data.paths) return [];
  if (!data.paths[i]) return [make("p", { className: "note" }, "This page had no room for the path of this case.")];
  const steps = data.paths[i].map(([decider, decision, agent, nonDecision, heard]) => ({ decider, decision, agent, nonDecision, heard }));
  const told = ({ decision, nonDecision, heard }) => [(decision >= 0 || nonDecision) && outcome(decision, nonDecision), data.texts[heard]];
  const own = steps.filter((step) => data.deciders[step.decider] === decider);
  return facts("Its path through the agents", own.map((step) => [data.texts[step.agent], told(step).filter(Boolean).join("; ")]));
}

function story(decider, i) {
  return [
    make("h4", {}, "How it was decided"),
    make("p", { className: "how" }, howDecided(decider, i)),
    ...(decider.hasTwins ? [make("a", { href: TWINS_ADDRESS + new URLSearchParams({ system: decider.name, case: data.ids[i] }) }, "Set it beside its twin")] : []),
    ...facts("The case", data.features.map(({ name, values }) => [name, data.texts[values[i]] || "(empty)"])),
    ...similar(decider, i),
    ...path(decider, i),
    ...discussion(decider, i),
    ...facts("Every decision in this case", data.deciders.map((each) => [each.name, decisionOf(each, i)])),
  ];
}

function caseRows(decider, i) {
  const button = make("button", { type: "button", ariaExpanded: String(i === opened) }, data.ids[i]);
  const cells = columns(decider).map(([name, value]) => {
    const cell = make("td", {}, value(i));
    cell.dataset.column = name;
    return cell;
  });
  button.addEventListener("click", () => {
    opened = i === opened ? -1 : i;
    draw();
    remember();
    part("rows").querySelectorAll("button")[matches.indexOf(i) - first].focus();
  });
  const row = make("tr", {}, make("th", { scope: "row" }, button), ...cells);
  if (i !== opened) return [row];
  return [row, make("tr", { className: "case" }, make("td", { colSpan: cells.length + 1 }, ...story(decider, i)))];
}

function draw() {
  const decider = chosen();
  const page = matches.slice(first, first + PAGE);
  const names = ["Case", ...columns(decider).map(([name]) => name)];
  part("head").replaceChildren(make("tr", {}, ...names.map((name) => make("th", { scope: "col" }, name))));
  part("rows").replaceChildren(...page.flatMap((i) => caseRows(decider, i)));
  const among = `${count(data.ids.length)}${data.sampled ? " sampled" : ""} cases`;
  const fallbacks = matches.filter((i) => fellBack(decider, i)).length;
  const caveat = fallbacks ? ` The last seat decided ${count(fallbacks)} of them, for want of consensus.` : "";
  part("status").textContent = matches.length
    ? `${count(matches.length)} of ${among} match.${caveat} Showing ${count(first + 1)} to ${count(first + page.length)}.`
    : `None of the ${among} match.`;
  part("previous").ariaDisabled = String(first === 0);
  part("next").ariaDisabled = String(first + PAGE >= matches.length);
}

function filter() {
  const decider = chosen();
  const show = part("show");
  for (const option of show.options) option.disabled = option.value in NEEDS && !decider[NEEDS[option.value]];
  if (show.selectedOptions[0].disabled) show.value = "all";
  const search = part("search").value.trim().toLowerCase();
  const group = GROUPS[part("group").selectedIndex];
  const [, hasLabel] = LABELS[part("label").value];
  const [, , passes] = FILTERS[show.value];
  matches = [...data.ids.keys()].filter(
    (i) => group.has(i) && hasLabel(data.labels[i]) && passes(decider, i) && data.ids[i].toLowerCase().includes(search),
  );
  first = 0;
  opened = -1;
}

// The address holds all that the browser shows, so a link, a reload and Back all give the same view.
function remember({ inPlace = false } = {}) {
  const { attribute, group } = GROUPS[part("group").selectedIndex];
  const unless = (value, usual) => (value === usual ? undefined : value);
  const fields = {
    system: chosen().name,
    attribute,
    group,
    label: unless(part("label").value, "any"),
    show: unless(part("show").value, "all"),
    search: unless(part("search").value, ""),
    page: unless(first / PAGE + 1, 1),
    case: data.ids[opened],
  };
  const address = ADDRESS + new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined));
  part("unknown").hidden = true;
  if (address !== location.hash) history[inPlace ? "replaceState" : "pushState"](null, "", address);
}

function recall() {
  const isOurs = location.hash.startsWith(ADDRESS);
  const asked = Object.fromEntries(new URLSearchParams(isOurs ? location.hash.slice(ADDRESS.length) : ""));
  const unknown = [];
  const choose = (name, place, wanted) => {
    if (place < 0 && wanted !== undefined) unknown.push(wanted);
    part(name).selectedIndex = Math.max(place, 0);
  };
  choose("system", deciders.findIndex(({ name }) => name === asked.system), asked.system);
  choose("group", GROUPS.findIndex((each) => each.attribute === asked.attribute && each.group === asked.group), asked.group ?? asked.attribute);
  for (const name of ["label", "show"]) choose(name, [...part(name).options].findIndex(({ value }) => value === asked[name]), asked[name]);
  part("search").value = asked.search ?? "";
  filter();
  const place = matches.indexOf(data.ids.indexOf(asked.case));
  if (place < 0 && asked.case !== undefined) unknown.push(asked.case);
  const page = place < 0 ? Math.min(parseInt(asked.page, 10) || 1, Math.ceil(matches.length / PAGE)) - 1 : Math.floor(place / PAGE);
  first = PAGE * Math.max(page, 0);
  opened = matches[place] ?? -1;
  part("unknown").textContent = `The address asks for what is not here, so that was left out: ${unknown.join(", ")}.`;
  part("unknown").hidden = !unknown.length;
  draw();
  const { top, bottom } = part("browser").getBoundingClientRect();
  if (isOurs && (top > innerHeight / 2 || bottom < innerHeight / 2)) {
    part("browser").focus({ preventScroll: true });
    (part("rows").querySelector("[aria-expanded=true]") ?? part("browser")).scrollIntoView();
  }
}

function turnPage(step) {
  if (first + step < 0 || first + step >= matches.length) return;
  first += step;
  opened = -1;
  draw();
  remember();
}

part("group").append(...GROUPS.map(({ name }, place) => new Option(name, place)));
part("system").append(...deciders.map(({ name }, place) => new Option(name, place)));
part("label").append(...Object.entries(LABELS).map(([value, [name]]) => new Option(name, value)));
part("label").parentElement.hidden = !hasLabels;
for (const [value, [name, offered]] of Object.entries(FILTERS)) if (offered) part("show").append(new Option(name, value));
for (const name of ["group", "label", "system", "show", "search"]) {
  part(name).addEventListener("input", () => {
    const isStillTyping = name === "search" && opened < 0 && /[?&]search=/.test(location.hash);
    filter();
    draw();
    remember({ inPlace: isStillTyping });
  });
}
part("previous").addEventListener("click", () => turnPage(-PAGE));
part("next").addEventListener("click", () => turnPage(PAGE));
addEventListener("hashchange", () => location.hash.startsWith(TWINS_ADDRESS) || recall());
part("browser").hidden = false;
recall();
