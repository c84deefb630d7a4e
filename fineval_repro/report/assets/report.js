// The table of cases. All data goes into the page as text nodes, never as markup.
"use strict";

const PAGE_SIZE = 25;
const MOST_PRINTED = 1000;
const MOST_SEGMENTS_LISTED = 2000;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const placeOfMeasure = new Map(data.measures.map(([name], place) => [name, place]));
const measure = (call, name) => call.values[placeOfMeasure.get(name)];

const cases = data.cases.map(([id, segments, question, asOf, expected, evidence]) => (
  { id, segments, question, asOf, expected, evidence, calls: [] }
));
data.calls.forEach(([verdict, values, cited, error, by], place) => {
  const [answer, reason, excerpts, trace = [], grades = []] = data.answers[place] ?? [];
  const { calls } = cases[Math.floor(place / (data.targets.length * data.repeats))];
  const target = Math.floor(calls.length / data.repeats);
  const repeat = (calls.length % data.repeats) + 1;
  calls.push({ target, repeat, verdict, values, cited, error, by, answer, reason, excerpts, trace, grades });
});

const VERDICTS = {
  "Passed": (call) => measure(call, data.headline) === 1,
  "Not passed": (call) => measure(call, data.headline) === 0,
  "Correct": (call) => call.verdict === "correct",
  "Incorrect": (call) => call.verdict === "incorrect",
  "Refused": (call) => call.verdict === "refused",
  "Error": (call) => call.verdict === "error",
  "Sourced but wrong": (call) => measure(call, "sourced_but_wrong") === 1,
  "Uncertain": (call) => measure(call, "uncertain") === 1,
  "Time leak": (call) => measure(call, "time_leaks") === 1,
  "Verdicts differ": (call, { calls }) => calls.some((other) => other.verdict !== call.verdict),
};

const GRADERS = { person: "people", model: "a model", imported: "another harness" };

const view = { matches: cases, start: 0, open: null };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

function searchText(item) {
  item.text ??= [
    item.id, item.question, ...item.expected,
    ...item.segments.map((place) => data.segments[place][1]),
    ...item.calls.flatMap((call) => [call.answer, ...call.cited.map(([place]) => data.documents[place])]),
  ].join("\n").toLowerCase();
  return item.text;
}

const isShown = (target) => byId("target").value === "" || target === Number(byId("target").value);

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter((word) => word);
  const segment = byId("segment").value;
  const hasVerdict = VERDICTS[byId("verdict").value];
  const targets = data.targets.map((_, target) => isShown(target));
  view.matches = cases.filter((item) =>
    (segment === "" || item.segments.includes(Number(segment))) &&
    (!hasVerdict || item.calls.some((call) => targets[call.target] && hasVerdict(call, item))) &&
    words.every((word) => searchText(item).includes(word)));
  view.start = 0;
  draw();
}

function badge(call) {
  const passed = measure(call, data.headline);
  const [tone, sign] = call.verdict === "error" ? ["warn", "!"] : passed ? ["good", "✓"] : passed === 0 ? ["bad", "✗"] : ["", "–"];
  const mark = call.by ? `, by ${GRADERS[call.by]}` : measure(call, "uncertain") ? "?" : "";
  return element("span", `badge ${tone}`, `${sign} ${call.verdict}${mark}`);
}

function formatted(value, unit) {
  if (unit === "rate" && (value === 0 || value === 1)) return value ? "yes" : "no";
  if (unit === "rate" || unit === "share") return `${Math.round(value * 100)}%`;
  const number = value.toLocaleString("en", { maximumFractionDigits: 6 });
  return unit === "usd" ? `$${number}` : unit === "ms" ? `${number} ms` : number;
}

function folded(heading, text) {
  if (!text) return element("li", "", heading);
  return element("li", "", element("details", "", element("summary", "", heading), element("blockquote", "prose", text)));
}

const source = (name, page) => `${name ?? "(not in the corpus)"}${page ? `, page ${page}` : ""}`;
const asText = (value) => (value === null || typeof value === "string" ? value : JSON.stringify(value));

function callCard(call) {
  const name = data.targets[call.target] + (data.repeats > 1 ? `, repeat ${call.repeat}` : "");
  const cited = call.cited.map(([place, page], rank) => folded(source(data.documents[place], page), call.excerpts?.[rank]));
  const steps = call.trace.map(([tool, given, result]) => folded(`${tool} ${asText(given)}`, asText(result)));
  const facts = data.measures.flatMap(([, title, unit], place) => call.values[place] === null ? [] :
    [element("dt", "", title), element("dd", "", formatted(call.values[place], unit))]);
  return element("div", "card call",
    element("h3", "", name, badge(call)),
    call.error && element("p", "notice", `Failed: ${call.error}`),
    call.answer && element("p", "answer prose", call.answer),
    call.reason && element("p", "muted prose", `Scorer: ${call.reason}`),
    ...call.grades.map(([by, choice, note]) => element("p", "prose", `${by}: ${choice}${note ? `. ${note}` : ""}`)),
    cited.length && element("ol", "", ...cited),
    steps.length && element("p", "muted", "Tools:"),
    steps.length && element("ol", "", ...steps),
    element("dl", "", ...facts));
}

function detailsRow(item, columns) {
  const cell = element("td", "",
    item.expected.length && element("p", "prose", element("b", "", "Expected: "), item.expected.join("\n")),
    ...item.evidence.map(([name, page, snippet]) =>
      element("p", "prose", element("b", "", "Source: "), source(name, page), snippet && `\n${snippet}`)),
    element("div", "calls", ...item.calls.filter((call) => isShown(call.target)).map(callCard)));
  cell.colSpan = columns;
  return element("tr", "details", cell);
}

function caseRows(item, targets) {
  const isOpen = item === view.open;
  const link = element("a", "", item.id);
  link.href = `#case=${encodeURIComponent(item.id)}`;
  link.ariaExpanded = isOpen;
  const labels = item.segments.map((place) => data.segments[place][1]);
  const heading = element("th", "", link,
    item.question && element("p", "prose", item.question),
    element("p", "labels", [...labels, ...(item.asOf ? [`as of ${item.asOf}`] : [])].join(" · ")));
  heading.scope = "row";
  const row = element("tr", isOpen ? "case open" : "case", heading,
    ...targets.map((target) => element("td", "", ...item.calls.filter((call) => call.target === target).map(badge))));
  row.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || String(getSelection())) return;
    event.preventDefault();
    view.open = isOpen ? null : item;
    history.replaceState(null, "", isOpen ? "#cases" : link.hash);
    draw();
    byId("case-table").querySelectorAll(".case a")[view.matches.indexOf(item) - view.start].focus();
  });
  return isOpen ? [row, detailsRow(item, targets.length + 1)] : [row];
}

function draw(size = PAGE_SIZE) {
  const { matches, start } = view;
  const shown = matches.slice(start, start + size);
  const targets = [...data.targets.keys()].filter(isShown);
  const titles = ["Case", ...targets.map((target) => data.targets[target])];
  byId("case-table").replaceChildren(
    element("thead", "", element("tr", "", ...titles.map((title) => element("th", "", title)))),
    element("tbody", "", ...shown.flatMap((item) => caseRows(item, targets))));
  const range = matches.length > size ? `, showing ${start + 1} to ${start + shown.length}` : "";
  const total = `${matches.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} cases`;
  byId("count").textContent = `${total}${range}. A question mark is on a verdict that the scorer is not certain of.`;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + size >= matches.length;
}

function turnPage(step) {
  view.start += step * PAGE_SIZE;
  draw();
  byId("cases").scrollIntoView();
}

// An address ends in #case=ID, or in #label=NAME&value=VALUE for a segment.
function followLink() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (!asked.has("case") && !asked.has("label")) return;
  const segment = data.segments.findIndex(([label, value]) => label === asked.get("label") && value === asked.get("value"));
  for (const id of ["search", "target", "verdict"]) byId(id).value = "";
  byId("segment").value = segment < 0 ? "" : segment;
  filter();
  const place = view.matches.findIndex((item) => item.id === asked.get("case"));
  view.open = view.matches[place] ?? null;
  view.start = Math.floor(Math.max(place, 0) / PAGE_SIZE) * PAGE_SIZE;
  draw();
  (byId("case-table").querySelector(".open") ?? byId("cases")).scrollIntoView();
}

function fillFilters() {
  data.targets.forEach((name, place) => byId("target").add(new Option(name, place)));
  data.segments.slice(0, MOST_SEGMENTS_LISTED)
    .map((segment, place) => new Option(segment.join(": "), place))
    .sort((a, b) => a.text.localeCompare(b.text))
    .forEach((option) => byId("segment").add(option));
  for (const [name, hasVerdict] of Object.entries(VERDICTS)) {
    if (cases.some((item) => item.calls.some((call) => hasVerdict(call, item)))) byId("verdict").add(new Option(name));
  }
}

fillFilters();
draw();
followLink();
for (const id of ["search", "target", "segment", "verdict"]) byId(id).addEventListener("input", filter);
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
addEventListener("hashchange", followLink);
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  view.start = 0;
  draw(MOST_PRINTED);
});
addEventListener("afterprint", () => draw());
