// Draws the screen that the server sends, and sends back what the grader chooses.

import { $, ask, element, markdown } from "./shared.js";
import { saveNote, showNote, unsavedNote } from "./note.js";
import { openCitation, showSources } from "./source.js";

const PASSES = {
  grade: {
    title: "Pass one",
    hides: "Key shown, citations hidden",
    ask: "Is the answer right?",
    guidance: "Compare the answer with the key. Judge what it commits to, not its wording. Choose Declined if it says that it cannot answer.",
  },
  disputes: {
    title: "Disputes",
    hides: "Key and earlier grades shown",
    ask: "Is the answer right?",
    guidance: "People graded this answer differently. Your choice decides, and their grades are kept.",
  },
  model: {
    title: "A model's grades",
    hides: "Key and earlier grades shown",
    ask: "Is the answer right?",
    guidance: "Judge the answer against the key, not the model's grade. Your choice decides, and the model's is kept.",
  },
  review: {
    title: "Pass two",
    hides: "Citations shown, key hidden",
    ask: "Would you accept this?",
    guidance: "Check the answer against its sources as you would at work, and take as long as you would there. Accept it if you would pass it on.",
  },
  preference: {
    title: "Side by side",
    hides: "Blind, with sides drawn at random",
    ask: "Which is better?",
    guidance: "Choose the answer that serves the question better. Length and side mean nothing. Choose Tie if they are as good, or as bad, as each other.",
  },
};
// Key, sign and tone.
const CHOICES = {
  correct: ["1", "✓", "good"], incorrect: ["2", "✗", "bad"], refused: ["3", "⊘", "warn"],
  accept: ["1", "✓", "good"], reject: ["2", "✗", "bad"],
  first: ["1"], second: ["2"], tie: ["3"],
};
const CONTROL_KEYS = {
  arrowleft: "back", arrowright: "forward", s: "skip", u: "undo", n: "note", "?": "open-help",
  "[": "page-back", "]": "page-on", v: "switch-view", z: "zoom", c: "next-citation", "/": "search",
};

// Nobody reads an answer in less time than this, so a choice that comes sooner was meant for the last one.
const READING_MS = 400;

let screen, reading;
let waiting = false;
const counted = (number) => number.toLocaleString("en");

// Keys are dropped while this waits. The body is made late, since saving the note moves the item's version.
async function go(path, makeBody, status = "") {
  if (waiting) return;
  waiting = true;
  try {
    await saveNote();
    draw(await ask(path, makeBody?.()));
    $("status").textContent = status;
  } catch (error) {
    await recover(error, Boolean(makeBody || unsavedNote()));
  }
  waiting = false;
}

// A tab that is behind shows what stands now, and keeps what was typed in it beside the stored note.
async function recover(error, wasSaving) {
  const now = error.isBehind && (await ask(screen.item ? `items/${screen.item.position}` : "next").catch(() => null));
  if (now) {
    const typed = unsavedNote();
    draw(now);
    if (typed) $("note").value = typed.includes(now.item.note) ? typed : `${now.item.note}\n${typed}`;
  }
  fail(error, wasSaving);
}

function fail(error, wasSaving) {
  $("error").textContent = `${wasSaving ? "Not saved. " : ""}${error.message}`;
  $("error").hidden = false;
}

function draw(next) {
  screen = next;
  const { item } = screen, pass = PASSES[screen.settle ?? screen.mode];
  document.body.dataset.mode = screen.mode;
  document.title = `${pass.title} · ${counted(screen.done)} of ${counted(screen.total)}`;
  $("pass").textContent = pass.title;
  for (const id of ["hides", "ask", "guidance"]) $(id).textContent = pass[id];
  $("grader").textContent = screen.grader;
  $("count").textContent = `${counted(screen.done)} of ${counted(screen.total)} done`;
  Object.assign($("bar"), { max: screen.total, value: screen.done });
  Object.assign($("warning"), { textContent: screen.warning, hidden: !screen.warning });
  $("error").hidden = true;
  $("item").hidden = $("decide").hidden = !item;
  $("finished").hidden = Boolean(item);
  $("back").disabled = item?.position === 0;
  $("forward").disabled = !item || item.position === screen.total - 1;
  $("skip").disabled = !item;
  $("undo").disabled = !screen.can_undo;
  history.replaceState(null, "", item ? `#${item.position + 1}` : location.pathname);
  showNote(item, (error) => waiting || recover(error, true));
  if (item) drawItem(item);
}

function allowChoiceSoon() {
  clearTimeout(reading);
  reading = setTimeout(() => $("choices").classList.remove("unread"), READING_MS);
}

function drawItem(item) {
  const badges = [item.case_id, ...item.companies, item.as_of && `as of ${item.as_of}`].filter(Boolean);
  const given = item.choices.find(([choice]) => choice === item.chosen);
  $("facts").replaceChildren(
    element("span", "label", `Item ${counted(item.position + 1)}`),
    ...badges.map((fact) => element("span", "badge", fact)),
    ...(given ? [element("span", "badge given", `You chose: ${given[1]}`)] : []),
  );
  $("question").textContent = item.question;
  const turns = item.history.flatMap(([role, text]) => [element("p", "label", role), markdown(text)]);
  $("history").replaceChildren(...(turns.length ? [folded("Conversation so far", ...turns)] : []));
  $("context").replaceChildren(...(item.context ? [folded("Context given with the question", markdown(item.context))] : []));
  $("key-changed").hidden = !item.key_changed;
  const headings = item.answers.length === 2 ? ["Answer A", "Answer B"] : ["Answer"];
  $("cards").replaceChildren(
    ...(item.key ? [keyCard(item.key)] : []),
    ...item.answers.map((answer, n) => answerCard(headings[n], answer, item.twins)),
    ...(item.earlier?.length ? [earlierCard(item.earlier)] : []),
    ...(item.filings?.length ? [filingsCard(item.filings, item.answers[0].citations.length)] : []),
  );
  $("choices").replaceChildren(...item.choices.map(([choice, label]) => choiceButton(choice, label)));
  allowChoiceSoon();
  $("source").hidden = screen.mode !== "review";
  if (screen.mode === "review") showSources(item);
  $("item").scrollTop = $("case").scrollTop = 0;
  $("case").focus({ preventScroll: true });
}

function folded(heading, ...children) {
  const body = Object.assign(element("div", "scrolls", ...children), { tabIndex: 0, role: "region", ariaLabel: heading });
  return Object.assign(element("details", "card", element("summary", "label", heading), body), { open: true });
}

function earlierCard(grades) {
  const labels = Object.fromEntries(screen.item.choices), kinds = { person: "", model: " (a model)", imported: " (another harness)" };
  const rows = grades.flatMap(({ name, by, verdict, note, settles }) => [
    element("dt", "", element("span", `badge ${CHOICES[verdict][2]}`, labels[verdict]), ` ${name}${kinds[by]}`, settles && ", to settle it"),
    element("dd", "prose", note),
  ]);
  return element("section", "card earlier", element("h3", "label", "Earlier grades"), element("dl", "", ...rows));
}

function filingsCard(filings, first) {
  return element(
    "section", "card",
    element("h3", "label", "This case's filings"),
    element("p", "muted", "The answer cites none of them."),
    ...filings.map((filing, n) => citationBox(filing, first + n)),
  );
}

function keyCard(lines) {
  const rows = lines.flatMap(([heading, values]) => [
    element("dt", "muted", heading),
    ...values.map((value) => element("dd", "prose", value)),
  ]);
  return element("section", "card key", element("h3", "label", "Key"), element("dl", "", ...rows));
}

function answerCard(heading, { text, citations }, twins) {
  return element(
    "section", "card answer",
    element("h3", "label", heading),
    text === null ? element("p", "muted", "Passages only.") : markdown(text),
    twins > 1 && element("p", "muted aside", `This very answer was given ${twins} times. Your grade counts for each.`),
    citations?.length && citationList(citations, screen.mode === "review" || text === null),
  );
}

function citationList(citations, open) {
  const heading = element("summary", "label", `Citations (${citations.length})`);
  return Object.assign(element("details", "", heading, ...citations.map(citationBox)), { open });
}

function citationBox({ document_id, page, last_page, excerpt }, index) {
  const pages = page && (last_page > page ? `, pages ${page}–${last_page}` : `, page ${page}`);
  const opens = screen.mode === "review";
  const box = element(
    opens ? "button" : "div", "citation",
    element("strong", "", `${index + 1}. ${document_id ?? "Not in the corpus"}`, pages),
    excerpt && element("span", "excerpt", excerpt),
  );
  if (opens) box.onclick = () => {
    openCitation(index);
    $("source").scrollIntoView({ block: "nearest" });
  };
  return box;
}

function choiceButton(choice, label) {
  const [key, sign, tone = ""] = CHOICES[choice];
  const icon = sign && element("span", "sign", sign);
  if (icon) icon.ariaHidden = true;
  const button = element("button", `choice ${tone}`, icon, label, element("kbd", "", key));
  const { position, chosen } = screen.item;
  button.dataset.key = key;
  button.setAttribute("aria-pressed", choice === chosen);
  button.onclick = ({ detail }) => {
    // The second of two clicks or key presses would land on the next answer.
    if (detail > 1 || $("choices").classList.contains("unread")) return;
    $("choices").classList.add("unread");
    allowChoiceSoon();
    const body = () => ({ choice, note: $("note").value, seen: screen.item.version });
    go(`items/${position}`, body, `Saved: ${label} (item ${counted(position + 1)})`);
  };
  return button;
}

$("back").onclick = () => go(`items/${(screen.item?.position ?? screen.total) - 1}`);
$("forward").onclick = () => go(`items/${screen.item.position + 1}`);
$("skip").onclick = () => go(`next?after=${screen.item.position}`);
$("undo").onclick = () => go("undo", () => ({ seen: screen.steps }), "Undone");
$("open-help").onclick = () => $("help").showModal();
$("close-help").onclick = () => $("help").close();

document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea, input")) {
    if (event.key === "Escape") $("case").focus({ preventScroll: true });
    return;
  }
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (!screen || isShortcut || event.repeat || $("help").open) return;
  const key = event.key.toLowerCase();
  // A wide table or a zoomed page needs the arrows to scroll.
  if (key.startsWith("arrow") && event.target.matches("table, pre, #sheet") && event.target.scrollWidth > event.target.clientWidth) return;
  const control = $(CONTROL_KEYS[key]) ?? [...$("choices").children].find((button) => button.dataset.key === key);
  if (!control?.checkVisibility({ visibilityProperty: true })) return;
  event.preventDefault();
  if (control.matches("button")) control.click();
  else control.focus();
});

// A reload stays on its item.
await go(/^#[1-9]\d*$/.test(location.hash) ? `items/${location.hash.slice(1) - 1}` : "next");
if (!screen) go("next");
