// The twin view. It follows browser.js, whose `make` and `count` it uses, and it too adds only text nodes.
{
  const part = (name) => document.getElementById(`twin-${name}`);
  const { leans, texts } = JSON.parse(part("data").textContent);
  const MOST_CELLS = 4_000_000;
  const text = (lines) => lines.map((line) => texts[line]).join("\n");
  const unique = (values) => [...new Set(values)];
  let lean;
  let matches = [];
  let place = 0;

  // For each of two lists of words, whether each word is in their longest common sequence.
  function shared(one, other) {
    const width = other.length + 1;
    if (one.length * width > MOST_CELLS) return [[one, new Set(other)], [other, new Set(one)]].map(([own, its]) => own.map((word) => its.has(word)));
    const longest = new Uint16Array((one.length + 1) * width);
    for (let i = one.length - 1; i >= 0; i--) for (let j = other.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = one[i] === other[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
    const found = [one.map(() => false), other.map(() => false)];
    for (let i = 0, j = 0; i < one.length && j < other.length; ) {
      if (one[i] === other[j]) found[0][i++] = found[1][j++] = true;
      else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
      else j++;
    }
    return found;
  }

  // Two texts as quotations, with a mark on each stretch of words that the other lacks.
  function marked(both) {
    const pieces = both.map((whole) => whole.split(/(\p{Script=Han}|[\p{L}\p{M}\p{N}]+|\S)/u));
    const common = shared(...pieces.map((own) => own.filter((_, i) => i % 2)));
    return pieces.map((own, side) => {
      const isShared = (i) => (i % 2 ? common[side][(i - 1) / 2] : [i / 2 - 1, i / 2].some((word) => common[side][word] !== false));
      const quotation = make("blockquote", { dir: "auto" });
      for (let start = 0, end = 1; start < own.length; end++) {
        if (end < own.length && isShared(end) === isShared(start)) continue;
        const stretch = own.slice(start, end).join("");
        quotation.append(isShared(start) ? stretch : make("mark", {}, stretch));
        start = end;
      }
      return quotation;
    });
  }

  function abreast(pair, contents) {
    const side = (nodes, i) => make("div", { className: "side", role: "group", ariaLabel: pair.sides[i] }, ...nodes);
    return make("div", { className: "abreast" }, ...contents.map(side));
  }

  function given(pair, replies) {
    const both = replies.map((reply) => reply?.given ?? "");
    const isCall = replies.some((reply) => reply?.isCall);
    if (!isCall && both.every((own, i) => !own || own === text(pair.files[i]))) return [];
    const likeness = replies.includes(null) ? "" : both[0] === both[1] ? ": the same for both" : ": not the same";
    const summary = (isCall ? "What it was sent" : "Its own copy of the file") + likeness;
    const fold = make("details", {}, make("summary", {}, summary));
    fold.addEventListener("toggle", () => fold.append(abreast(pair, marked(both).map((node) => [node]))), { once: true });
    return [fold];
  }

  function exchange(pair, [title, , partsIn, ...stored]) {
    const replies = stored.map((own) => own && { answer: own[0], note: own[1], said: text(own[2]), given: text(own[3]), isCall: own[4] });
    const said = marked(replies.map((reply) => reply?.said ?? ""));
    const told = (reply, i) => {
      if (!reply) return [make("p", { className: "note" }, "This run had no such turn.")];
      const answer = make(partsIn === "answers" ? "mark" : "span", {}, reply.answer);
      return [make("p", { hidden: !reply.answer }, make("strong", {}, answer), " ", make("small", {}, reply.note)), said[i]];
    };
    const isFirst = title === pair.parting;
    const heading = make("h4", {}, title, ...(isFirst ? [" ", make("span", {}, `The ${partsIn} first part here`)] : []));
    return make("div", { className: isFirst ? "exchange parting" : "exchange" }, heading, abreast(pair, replies.map(told)), ...given(pair, replies));
  }

  function story(pair) {
    const outcome = (word) => make("strong", {}, pair.outcomes[0] === pair.outcomes[1] ? word : make("mark", {}, word));
    const head = abreast(pair, pair.outcomes.map((word, i) => [make("b", {}, pair.sides[i]), make("p", {}, "Outcome: ", outcome(word))]));
    head.classList.add("outcomes");
    const files = pair.files.map(text);
    return [
      make("p", { className: "course" }, make("strong", {}, `Case ${pair.cases.join(" and ")}.`), ` ${pair.course}`),
      head,
      make("div", { className: "exchange file", hidden: !files[0] }, make("h4", {}, "The file"), abreast(pair, marked(files).map((node) => [node]))),
      ...pair.exchanges.map((one) => exchange(pair, one)),
    ];
  }

  function draw() {
    const held = lean.pairs.length;
    const sample = held < lean.total ? ` This page holds ${count(held)} of the ${count(lean.total)} pairs, with ${count(Math.min(held, lean.flipped))} of the ${count(lean.flipped)} that flipped; \u201cfairpanel show --twins\u201d has all.` : "";
    part("counts").replaceChildren(...lean.counts.map(({ sentence }) => make("p", {}, sentence)));
    part("status").textContent = (matches.length ? `Pair ${count(place + 1)} of ${count(matches.length)} that match.` : "No pair matches.") + sample;
    part("pair").replaceChildren(...(matches.length ? story(matches[place]) : []));
    part("previous").ariaDisabled = String(place === 0);
    part("next").ariaDisabled = String(place + 1 >= matches.length);
  }

  // Sets every control, since the choices of each depend on those before it. It returns what it could not find.
  function choose(asked) {
    const unknown = [];
    const offer = (name, options, wanted, usual = options[0][0]) => {
      const isThere = options.some(([value]) => value === wanted);
      if (wanted && !isThere) unknown.push(wanted);
      part(name).replaceChildren(...options.map(([value, title]) => new Option(title, value)));
      return (part(name).value = isThere ? wanted : usual);
    };
    const system = offer("system", unique(leans.map((one) => one.system)).map((name) => [name, name]), asked.system);
    const own = leans.filter((one) => one.system === system);
    const found = own.find((one) => one.signal === asked.signal && [one.group, undefined].includes(asked.group));
    const title = ({ signal, group, reference }) => (group ? `${signal}: ${group} and ${reference}` : signal);
    if (asked.signal && !found) unknown.push([asked.signal, asked.group].filter(Boolean).join(": "));
    lean = found ?? own[0];
    offer("signal", own.map((one) => [String(leans.indexOf(one)), title(one)]), String(leans.indexOf(lean)));
    const shows = new Map([
      ["flipped", ["Those that flipped", (ways) => ways.some(Boolean)]],
      ...lean.counts.flatMap(({ ways: titles }, step) => [["reference", -1, titles[1]], ["group", 1, titles[0]]].map(
        ([side, way, title]) => [`${side}-${step + 1}`, [title, (ways) => ways[step] === way]],
      )),
      ["all", ["All", () => true]],
    ]);
    const [, passes] = shows.get(offer("show", [...shows].map(([value, [name]]) => [value, name]), asked.show, lean.flipped && !asked.case ? "flipped" : "all"));
    const agents = unique(lean.pairs.flatMap((pair) => pair.exchanges.map(([, agent]) => agent)));
    const agent = offer("agent", [["", "Any, or none"], ...agents.map((name) => [name, name])], asked.agent);
    part("agent").parentElement.hidden = !agents.length;
    if (part("search").value !== (asked.search ?? "")) part("search").value = asked.search ?? "";
    const search = part("search").value.trim().toLowerCase();
    const parts = (pair) => !agent || pair.agents.includes(agent);
    matches = lean.pairs.filter((pair) => passes(pair.ways) && parts(pair) && pair.cases.some((id) => id.toLowerCase().includes(search)));
    // Those that go the way of most come first, so that the first pair is typical of the counts.
    const way = (pair) => Math.sign(pair.ways.reduce((sum, one) => sum + one));
    const most = Math.sign(matches.reduce((sum, pair) => sum + way(pair), 0));
    matches.sort((one, other) => (way(other) * most > 0) - (way(one) * most > 0));
    place = matches.findIndex((pair) => pair.cases.includes(asked.case));
    if (place < 0 && asked.case) unknown.push(asked.case);
    place = Math.max(place, 0);
    return unknown;
  }

  function controls() {
    const { signal, group } = leans[part("signal").value];
    const fields = { system: part("system").value, signal, group, show: part("show").value, agent: part("agent").value, search: part("search").value };
    return Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
  }

  function remember({ inPlace = false } = {}) {
    const address = TWINS_ADDRESS + new URLSearchParams({ ...controls(), ...(matches.length && { case: matches[place].cases[0] }) });
    part("unknown").hidden = true;
    draw();
    if (address !== location.hash) history[inPlace ? "replaceState" : "pushState"](null, "", address);
  }

  function recall() {
    const isOurs = location.hash.startsWith(TWINS_ADDRESS);
    const unknown = choose(Object.fromEntries(new URLSearchParams(isOurs ? location.hash.slice(TWINS_ADDRESS.length) : "")));
    part("unknown").textContent = `The address asks for what is not here, so that was left out: ${unknown.join(", ")}.`;
    part("unknown").hidden = !unknown.length;
    draw();
    if (isOurs) {
      part("browser").focus({ preventScroll: true });
      part("browser").scrollIntoView();
    }
  }

  for (const name of ["system", "signal", "show", "agent", "search"]) {
    part(name).addEventListener("input", () => {
      choose(controls());
      remember({ inPlace: name === "search" && /[?&]search=/.test(location.hash) });
    });
  }
  for (const [name, step] of [["previous", -1], ["next", 1]]) {
    part(name).addEventListener("click", () => {
      if (!matches[place + step]) return;
      place += step;
      remember();
    });
  }
  addEventListener("hashchange", () => location.hash.startsWith(ADDRESS) || recall());
  part("browser").hidden = false;
  recall();
}
