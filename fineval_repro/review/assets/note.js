// The note of the item on screen. It is saved by itself, whether or not the item has a grade.

import { $, ask } from "./shared.js";

const PAUSE_MS = 600;

let item, onError, pause;
let saving = Promise.resolve();

export function showNote(shown, failed) {
  [item, onError] = [shown, failed];
  $("note").value = item?.note ?? "";
}

const isChanged = () => item && $("note").value !== item.note.replace(/\r\n?/g, "\n");
export const unsavedNote = () => (isChanged() ? $("note").value : "");

// One save at a time, since each must name the version that the last one made.
export function saveNote() {
  clearTimeout(pause);
  return (saving = saving.catch(() => {}).then(send));
}

async function send() {
  if (!isChanged()) return;
  const noted = item, note = $("note").value;
  const { version } = await ask(`items/${noted.position}/note`, { note, seen: noted.version });
  Object.assign(noted, { note, version });
  $("status").textContent = "Note saved";
}

const save = () => saveNote().catch(onError);
$("note").oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(save, PAUSE_MS);
};
$("note").onblur = save;
// The first comes before a reload asks for the item again. A phone may send only the second.
for (const leaving of ["beforeunload", "pagehide"]) addEventListener(leaving, save);
