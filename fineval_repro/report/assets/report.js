// The table of cases. All data goes into the page as text nodes, never as markup.
"use strict";

const PAGE_SIZE = 25;
const MOST_PRINTED = 1000;
const MOST_SEGMENTS_LISTED = 2000;
const MOST_TARGET_COLUMNS = 4;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const placeOfMeasure = new Map(data.measures.map(([name], place) => [name, place]));
const measure = (call, name) => call.values[placeOfMeasure.get(name)];

const cases = data.cases.map(([id, segments, question, asOf, expected, evidence], place) => (
  { id, place, segments, question, asOf, expected, evidence, calls: [] }
));
data.calls.forEach(([verdict, values, cited, error, by], place) => {
  const { calls } = cases[Math.floor(place / (data.targets.length * data.repeats))];
  const target = Math.floor(calls.length / data.repeats);
  const repeat = (calls.length % data.repeats) + 1;
  calls.push({ place, target, repeat, verdict, values, cited, error, by });
});
const preferences = new Map(data.preferences);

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

// `target` and `segment` are places in the data, or -1 for all.
const view = { search: "", target: -1, segment: -1, verdict: "", matches: cases, start: 0, open: null };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

// For what may be long: it scrolls, so the keyboard must reach it.
function longText(tag, className, ...children) {
  return Object.assign(element(tag, `${className} prose`, ...children), { tabIndex: 0 });
}

const isShown = (target) => view.target < 0 || target === view.target;
const shownCalls = (item) => item.calls.filter((call) => isShown(call.target));
const labelsOf = (item) => item.segments.map((place) => data.segments[place][1]).filter((value) => value !== null);

function searchText(item) {
  if (item.searched?.target !== view.target) {
    const said = shownCalls(item).flatMap((call) => [
      data.answers[call.place]?.[0], ...call.cited.map(([place]) => data.documents[place]),
    ]);
    const text = [item.id, item.question, item.expected, ...labelsOf(item), ...said].join("\n").toLowerCase();
    item.searched = { target: view.target, text };
  }
  return item.searched.text;
}

function filter() {
  const words = view.search.toLowerCase().split(/\s+/).filter((word) => word);
  const hasVerdict = VERDICTS[view.verdict];
  view.matches = cases.filter((item) =>
    (view.segment < 0 || item.segments.includes(view.segment)) &&
    (!hasVerdict || item.calls.some((call) => isShown(call.target) && hasVerdict(call, item))) &&
    words.every((word) => searchText(item).includes(word)));
  view.start = Math.floor(Math.max(view.matches.indexOf(view.open), 0) / PAGE_SIZE) * PAGE_SIZE;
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
  return element("li", "", element("details", "", element("summary", "", heading), longText("blockquote", "", text)));
}

const source = (name, page) => `${name ?? "(not in the corpus)"}${page ? `, page ${page}` : ""}`;
const asText = (value) => (value === null || typeof value === "string" ? value : JSON.stringify(value));

const remark = ([by, choice, note]) => element("p", "prose", `${by}: ${choice}${note ? `. ${note}` : ""}`);

function callCard(call) {
  const [answer, reason, excerpts, trace = [], grades = []] = data.answers[call.place] ?? [];
  const name = data.targets[call.target] + (data.repeats > 1 ? `, repeat ${call.repeat}` : "");
  const cited = call.cited.map(([place, page], rank) => folded(source(data.documents[place], page), excerpts?.[rank]));
  const steps = trace.map(([tool, given, result]) => folded(`${tool} ${asText(given)}`, asText(result)));
  const facts = data.measures.flatMap(([, title, unit], place) => call.values[place] === null ? [] :
    [element("dt", "", title), element("dd", "", formatted(call.values[place], unit))]);
  return element("div", "card call",
    element("h3", "", name, badge(call)),
    call.error && element("p", "notice", `Failed: ${call.error}`),
    answer && longText("p", "answer", answer),
    reason && element("p", "muted prose", `Scorer: ${reason}`),
    ...grades.map(remark),
    cited.length && element("ol", "", ...cited),
    steps.length && element("p", "muted", "Tools:"),
    steps.length && element("ol", "", ...steps),
    element("dl", "", ...facts));
}

function detailsRow(item, columns) {
  const cell = element("td", "",
    ...(data.given[item.place] ?? []).map(([what, text]) => longText("p", "answer", element("b", "", `${what}: `), text)),
    item.expected && element("p", "prose", element("b", "", "Expected: "), item.expected),
    ...item.evidence.map(([name, page, snippet]) =>
      element("p", "prose", element("b", "", "Source: "), source(name, page), snippet && `\n${snippet}`)),
    ...(preferences.get(item.place) ?? []).map(remark),
    element("div", "calls", ...shownCalls(item).map(callCard)));
  cell.colSpan = columns;
  return element("tr", "details", cell);
}

// How many calls had each verdict, where there are too many targets for a column each.
function tally(calls) {
  const alike = new Map();
  for (const made of calls.map(badge)) alike.set(made.textContent, [...(alike.get(made.textContent) ?? []), made]);
  return [...alike.values()].sort((a, b) => b.length - a.length).map((badges) => {
    badges[0].append(` × ${badges.length}`);
    return badges[0];
  });
}

// The columns after the case's own, each as a title and what it shows of a case.
function verdictColumns() {
  const targets = [...data.targets.keys()].filter(isShown);
  if (targets.length > MOST_TARGET_COLUMNS) return [[`Verdicts of ${targets.length} targets`, (item) => tally(item.calls)]];
  return targets.map((target) => [data.targets[target], (item) => item.calls.filter((call) => call.target === target).map(badge)]);
}

function caseRows(item, columns) {
  const isOpen = item === view.open;
  const link = element("a", "", item.id);
  link.href = address(item);
  link.ariaExpanded = isOpen;
  const heading = element("th", "", link,
    item.question && element("p", "prose", item.question),
    element("p", "labels", [...labelsOf(item), ...(item.asOf ? [`as of ${item.asOf}`] : [])].join(" · ")));
  heading.scope = "row";
  const row = element("tr", isOpen ? "case open" : "case", heading,
    ...columns.map(([, badges]) => element("td", "", ...badges(item))));
  row.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || String(getSelection())) return;
    event.preventDefault();
    view.open = isOpen ? null : item;
    history.replaceState(null, "", address(view.open));
    draw();
    byId("case-table").querySelectorAll(".case a")[view.matches.indexOf(item) - view.start].focus();
  });
  return isOpen ? [row, detailsRow(item, columns.length + 1)] : [row];
}

function draw(size = PAGE_SIZE) {
  const { matches, start } = view;
  const shown = matches.slice(start, start + size);
  const columns = verdictColumns();
  const titles = ["Case", ...columns.map(([title]) => title)];
  byId("case-table").replaceChildren(
    element("thead", "", element("tr", "", ...titles.map((title) => element("th", "", title)))),
    element("tbody", "", ...shown.flatMap((item) => caseRows(item, columns))));
  const range = matches.length > size ? `, showing ${start + 1} to ${start + shown.length}` : "";
  const total = `${matches.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")} cases`;
  byId("count").textContent = `${total}${range}. A question mark is on a verdict that the scorer is not certain of.`;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + size >= matches.length;
}

function turnPage(step) {
  view.start += step * PAGE_SIZE;
  draw();
  byId("case-table").querySelector(".case a").focus({ preventScroll: true });
  byId("cases").scrollIntoView();
}

// The filters and the open case, by name. A label with an empty value is the pool of its rare values.
function address(open) {
  const [label, value] = data.segments[view.segment] ?? [];
  const named = { search: view.search, target: data.targets[view.target], label, value, verdict: view.verdict, case: open?.id };
  return `#${String(new URLSearchParams(Object.entries(named).filter(([, text]) => text))) || "cases"}`;
}

function followAddress() {
  if (location.hash && !location.hash.includes("=")) return draw(); // A link to a section keeps the filters.
  const asked = new URLSearchParams(location.hash.slice(1));
  view.search = asked.get("search") ?? "";
  view.target = data.targets.indexOf(asked.get("target"));
  view.segment = data.segments.findIndex(([label, value]) => label === asked.get("label") && value === (asked.get("value") || null));
  view.verdict = Object.hasOwn(VERDICTS, asked.get("verdict")) ? asked.get("verdict") : "";
  view.open = cases.find((item) => item.id === asked.get("case")) ?? null;
  byId("search").value = view.search;
  choose("target", view.target);
  choose("segment", view.segment, view.segment < 0 || segmentName(view.segment));
  choose("verdict", view.verdict, view.verdict);
  filter();
  if (!location.hash) return;
  const open = byId("case-table").querySelector(".open");
  (open?.querySelector("a") ?? byId("segment")).focus({ preventScroll: true });
  (open ?? byId("cases")).scrollIntoView();
}

// An address may name what its list leaves out.
function choose(id, value, name) {
  if (![...byId(id).options].some((option) => option.value === String(value))) byId(id).add(new Option(name, value));
  byId(id).value = value;
}

function followControls() {
  for (const id of ["search", "verdict"]) view[id] = byId(id).value;
  for (const id of ["target", "segment"]) view[id] = Number(byId(id).value);
  view.open = null;
  filter();
  history.replaceState(null, "", address(null));
}

const segmentName = (place) => `${data.segments[place][0]}: ${data.segments[place][1] ?? "(rarer values)"}`;

function fillFilters() {
  data.targets.forEach((name, place) => byId("target").add(new Option(name, place)));
  data.segments.slice(0, MOST_SEGMENTS_LISTED)
    .map((_, place) => new Option(segmentName(place), place))
    .sort((a, b) => a.text.localeCompare(b.text))
    .forEach((option) => byId("segment").add(option));
  for (const [name, hasVerdict] of Object.entries(VERDICTS)) {
    if (cases.some((item) => item.calls.some((call) => hasVerdict(call, item)))) byId("verdict").add(new Option(name));
  }
}

fillFilters();
followAddress();
for (const id of ["search", "target", "segment", "verdict"]) byId(id).addEventListener("input", followControls);
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  view.start = 0;
  draw(MOST_PRINTED);
});
addEventListener("afterprint", () => draw());
