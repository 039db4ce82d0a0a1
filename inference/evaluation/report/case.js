// One case in full.

const data = JSON.parse(document.getElementById("data").textContent);
const field = Object.fromEntries(data.fields.map((name, at) => [name, at]));

function unpacked(row) {
  const shown = Object.fromEntries(data.fields.map((name, at) => [name, row[at]]));
  const [salient = [], changed, layers, probes = []] = shown.clear ?? [];
  const times = data.frames[shown.frames];
  return {
    ...shown, salient, changed, layers, probes,
    video: data.videos[shown.video],
    frames: times?.count ? Array.from({ length: times.count }, (_, at) => times.first + at * times.step) : times,
    pictures: (data.strips[shown.strip] ?? []).map(([time, jpeg]) => [time, data.jpegs[jpeg]]),
  };
}

function outcomeWord(outcome) {
  return element("b", { className: outcome }, data.names.outcome[outcome]);
}

function optionList(shown) {
  const items = shown.options.map((option, at) => element("li", { className: at === shown.choice ? "chosen" : "" },
    option,
    at === shown.key && element("b", { className: "right" }, "key"),
    at === shown.distractor && element("b", { className: "shortcut" }, "shortcut"),
    at === shown.choice && element("b", {}, "← chosen")));
  return element("ol", { type: "A" }, items);
}

function facts(named) {
  const pairs = Object.entries(named).filter(([, value]) => value);
  return element("dl", { className: "facts" },
    pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function distanceTable({ layers, probes }) {
  const rows = probes.map(([probe, distances, gates]) => element("tr", {},
    element("td", {}, `From the ${probe} probe`),
    distances.map((each, at) => element("td", { className: +gates[at] ? "fired" : "" }, each?.toFixed(3) ?? "-"))));
  return element("div", { className: "wide" }, element("table", {},
    element("tr", {}, ["Distance by layer (shaded: gate fired)", ...layers].map((each) => element("th", {}, `${each}`))),
    rows));
}

function caseInFull(row) {
  const shown = unpacked(row), line = timeline(shown);
  const sampled = (count) => shown.frames ? ` (${count || "no"} frame${count > 1 ? "s" : ""})` : "";
  const cause = shown.cause && shown.cause !== "unknown" && ` · ${data.names.cause[shown.cause]}.`;
  return element("div", {},
    element("p", { className: "quiet" }, [shown.id, data.names.type[shown.type], shown.video].join(" · ")),
    element("h3", { dir: "auto" }, shown.question),
    element("p", {}, outcomeWord(shown.outcome), cause, shown.changed && " CLEAR changed this answer."),
    shown.options && optionList(shown),
    facts({ Reply: shown.reply && element("pre", {}, shown.reply), ...shown.more }),
    line,
    facts({
      Evidence: shown.evidence.map((span) => spanText(span) + sampled(span[3])).join(", "),
      "Shortcut clip": shown.clip && spanText(shown.clip),
      "Predicted clues": shown.clues.map(spanText).join(", "),
    }),
    filmStrip(shown, line),
    shown.probes.length > 0 && distanceTable(shown));
}
