// Pass two's pane: the cited page, with the excerpt marked.

import { $, ask, element } from "./shared.js";

const FINDINGS = {
  whole: ["good", "✓ Excerpt marked"],
  part: ["warn", "△ Only part of the excerpt is on this page"],
  none: ["warn", "✗ The excerpt is not on this page"],
};

let item, index, page;
let prefersText = false;
let requests = 0;

export function showSources(shown) {
  item = shown;
  openCitation(0);
}

export function openCitation(number) {
  index = number;
  document.querySelectorAll("button.citation").forEach((button, n) => button.setAttribute("aria-pressed", n === index));
  const citations = sources(), citation = citations[index];
  $("next-citation").hidden = citations.length < 2;
  $("next-citation").replaceChildren(`Source ${index + 1} of ${citations.length} `, element("kbd", "", "C"));
  $("search").value = "";
  $("document").textContent = citation?.document_id ?? "No source";
  $("about").textContent = citation?.about ?? "";
  if (citation?.document_id) return openPage("");
  requests++;
  say(citation ? "This citation names no document of the corpus." : "This answer cites nothing.");
}

async function openPage(number, search = "") {
  const request = ++requests;
  // Another item's page must never stand beside this answer.
  if (number === "") say("Opening…");
  try {
    const loaded = await ask(`${path()}?${new URLSearchParams({ page: number, search })}`);
    if (request !== requests) return;
    page = loaded;
    draw();
  } catch (error) {
    if (request === requests) say(error.message);
  }
}

const sources = () => [...item.answers[0].citations, ...item.filings];
const path = () => `items/${item.position}/sources/${index}`;

function say(message) {
  $("source").classList.add("empty");
  $("sheet").replaceChildren(element("p", "muted message", message));
}

function draw() {
  const asPicture = page.boxes && !prefersText;
  $("source").classList.remove("empty");
  $("page-number").value = page.page;
  $("page-number").max = page.pages;
  $("pages").textContent = `of ${page.pages.toLocaleString("en")}`;
  $("page-back").disabled = page.page === 1;
  $("page-on").disabled = page.page === page.pages;
  $("to-cited").hidden = !page.search && (!page.cited || page.cited === page.page || page.cited > page.pages);
  $("zoom").hidden = !asPicture;
  $("zoom").ariaPressed = false;
  $("switch-view").hidden = !page.boxes;
  $("switch-view").replaceChildren(asPicture ? "Show text " : "Show PDF ", element("kbd", "", "V"));
  const [tone, words] = finding();
  $("found").className = `badge ${tone}`;
  $("found").textContent = words;
  $("sheet").replaceChildren(asPicture ? picture() : text());
  scrollToMark();
}

function finding() {
  if (page.search) return page.found === "whole" ? ["", "Your words are marked"] : ["warn", "✗ Your words are not in this document"];
  if (page.cited > page.pages) return ["warn", `✗ It cites page ${page.cited}, which does not exist`];
  return FINDINGS[page.found] ?? ["", index < item.answers[0].citations.length ? "No excerpt was given" : "Not cited by the answer"];
}

function text() {
  const parts = page.parts.map((part, n) => (n % 2 ? element("mark", "", part) : part));
  return page.parts.join("").trim() ? element("div", "prose text", ...parts) : element("p", "muted message", "This page has no text.");
}

function picture() {
  const image = Object.assign(new Image(), { src: `${path()}/${page.page}.png`, alt: `Page ${page.page} of the PDF` });
  image.onerror = () => image.isConnected && $("sheet").replaceChildren(text());
  image.onload = () => image.isConnected && scrollToMark();
  const marks = page.boxes.map((box) => {
    const mark = element("mark", "");
    ["left", "top", "width", "height"].forEach((side, n) => (mark.style[side] = `${box[n] * 100}%`));
    return mark;
  });
  const frame = element("div", "picture", image, ...marks);
  frame.onclick = ({ clientX, clientY }) => zoom(frame, clientX, clientY);
  return frame;
}

// The point at x and y stays where it is.
function zoom(frame, x, y) {
  const before = frame.getBoundingClientRect();
  $("zoom").ariaPressed = frame.classList.toggle("zoomed");
  const after = frame.getBoundingClientRect(), scale = after.width / before.width;
  $("sheet").scrollBy(after.left + (x - before.left) * scale - x, after.top + (y - before.top) * scale - y);
}

function scrollToMark() {
  const sheet = $("sheet"), mark = sheet.querySelector("mark");
  sheet.scrollTop = 0;
  if (mark) sheet.scrollTop = mark.getBoundingClientRect().top - sheet.getBoundingClientRect().top - sheet.clientHeight / 3;
}

$("page-back").onclick = () => openPage(page.page - 1);
$("page-on").onclick = () => openPage(page.page + 1);
$("to-cited").onclick = () => openCitation(index);
$("next-citation").onclick = () => openCitation((index + 1) % sources().length);
$("search").onkeydown = ({ key, target }) => {
  if (key === "Enter") openPage(page.page, target.value);
};
$("page-number").onchange = ({ target }) => {
  openPage(target.value);
  target.blur();
};
$("zoom").onclick = () => {
  const frame = $("sheet").querySelector(".picture");
  if (!frame) return;
  const { left, top } = (frame.querySelector("mark") ?? $("sheet")).getBoundingClientRect();
  zoom(frame, left, top);
  $("sheet").focus({ preventScroll: true });
};
$("switch-view").onclick = () => {
  prefersText = !prefersText;
  draw();
};
