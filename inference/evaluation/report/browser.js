// Finding cases. Only the rows in sight are drawn, however many there are.

const ROW_HEIGHT = 52, VIDEOS_OFFERED = 200, CHOICES = ["outcome", "cause", "type"];
const [filters, list, count, pane, offered] = ["filters", "list", "count", "case", "videos"]
  .map((id) => document.getElementById(id));
const lowerVideos = data.videos.map((video) => video.toLowerCase());
let found = [], selected = 0, texts;

function searchText(row) {
  return [row[field.id], row[field.question], row[field.reply], row[field.options], Object.values(row[field.more])]
    .flat().join("\n").toLowerCase();
}

function isChanged(row) {
  return row[field.clear]?.[1];
}

/** A whole name picks that video. Anything else picks those whose names hold it. */
function wantedVideos() {
  const typed = filters.video.value.trim(), exact = data.videos.indexOf(typed), lower = typed.toLowerCase();
  const holding = lowerVideos.map((video) => video.includes(lower));
  const names = data.videos.filter((_, at) => holding[at]).slice(0, VIDEOS_OFFERED);
  offered.replaceChildren(...names.map((name) => new Option(name)));
  return exact < 0 ? holding : holding.map((_, at) => at === exact);
}

function filter() {
  const words = filters.search.value.toLowerCase().split(/\s+/).filter(Boolean), videos = wantedVideos();
  const choices = CHOICES.map((name) => [field[name], filters[name].value]).filter(([, value]) => value);
  const changedOnly = filters.changed.checked;
  if (words.length) texts ??= data.cases.map(searchText);
  found = data.cases.filter((row, at) => videos[row[field.video]]
    && choices.every(([place, value]) => row[place] === value)
    && (!changedOnly || isChanged(row))
    && words.every((word) => texts[at].includes(word)));
  count.textContent = `${found.length.toLocaleString("en")} of ${data.cases.length.toLocaleString("en")} cases`;
  list.firstChild.style.height = `${found.length * ROW_HEIGHT}px`;
  select(0);
}

function drawRows() {
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - 5);
  const rows = found.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 10).map((row, offset) => {
    const at = first + offset;
    return element("div",
      {
        id: `row${at}`, role: "option", ariaSelected: at === selected, ariaPosInSet: at + 1, ariaSetSize: found.length,
        style: `top: ${at * ROW_HEIGHT}px`, onclick: () => choose(at),
      },
      element("div", {}, row[field.question]),
      element("div", { className: "quiet" },
        outcomeWord(row[field.outcome]), ` · ${row[field.id]} · ${data.videos[row[field.video]]}`));
  });
  list.firstChild.replaceChildren(...rows);
}

function select(at) {
  selected = Math.max(0, Math.min(found.length - 1, at));
  const top = selected * ROW_HEIGHT;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
  list.setAttribute("aria-activedescendant", `row${selected}`);
  drawRows();
  pane.replaceChildren(found.length ? caseInFull(found[selected]) : element("p", {}, "No case fits these filters."));
  pane.scrollTop = 0;
}

/** The address then names the case, so that it can be passed on. */
function choose(at) {
  select(at);
  if (found.length) history.replaceState(null, "", `#${new URLSearchParams({ case: found[selected][field.id] })}`);
}

function followAddress() {
  const id = new URLSearchParams(location.hash.slice(1)).get("case");
  if (id === null) return;
  filters.reset();
  filters.search.value = data.cases.some((row) => row[field.id] === id) ? "" : id;
  filter();
  select(found.findIndex((row) => row[field.id] === id));
  document.getElementById("cases").scrollIntoView();
}

for (const name of CHOICES) {
  const counts = {};
  for (const row of data.cases) counts[row[field[name]]] = (counts[row[field[name]]] ?? 0) + 1;
  for (const [value, text] of Object.entries(data.names[name])) {
    if (counts[value]) filters[name].add(new Option(`${text} (${counts[value].toLocaleString("en")})`, value));
  }
}
for (const link of document.querySelectorAll("[data-cause]")) {
  link.onclick = () => {
    filters.reset();
    filters.cause.value = link.dataset.cause;
    filter();
  };
}
filters.changed.parentNode.hidden = !data.cases.some(isChanged);
filters.oninput = filter;
filters.onsubmit = (event) => event.preventDefault();
list.onscroll = window.onresize = drawRows;
list.onkeydown = (event) => {
  const page = Math.floor(list.clientHeight / ROW_HEIGHT), all = found.length;
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: all, Home: -all }[event.key];
  if (!step) return;
  event.preventDefault();
  choose(selected + step);
};
window.onhashchange = followAddress;
filter();
followAddress();
