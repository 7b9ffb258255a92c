// Files in, by dropping, pasting or picking.

import { $, $$ } from "./dom.js";
import { loadMask } from "./edits.js";
import { clearNotices, reportError, tell, warn } from "./notices.js";
import { ensureProject, sendFile } from "./project.js";
import { photo, state, update } from "./store.js";

export function acceptFiles() {
  for (const button of $$("[data-pick]")) button.onclick = () => $(`#${button.dataset.pick}-picker`).click();
  onPicked($("#pictures-picker"), addPictures);
  onPicked($("#mask-picker"), ([file]) => loadMask(file));
  addEventListener("paste", (event) => receive(event.clipboardData));

  const highlight = (isOn) => document.body.classList.toggle("dropping", isOn);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    receive(event.dataTransfer);
  });

  // All else is on the server already.
  addEventListener("beforeunload", (event) => {
    if (state.arriving.length || state.unsent.length) event.preventDefault();
  });
}

function onPicked(input, handle) {
  input.onchange = () => {
    if (input.files.length) handle([...input.files]);
    input.value = ""; // so that the same file can be picked again
  };
}

/** A folder stands for the pictures in it. The items can be asked for only until the event is over. */
async function receive(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  if (!items.length) return;
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? picturesIn(entry) : item.getAsFile();
  });
  try {
    const files = (await Promise.all(found)).flat();
    if (files.length) await addPictures(files);
    else warn("There are no pictures in that folder.");
  } catch {
    warn("That folder cannot be read. Pick the pictures in it with “Choose photos”.");
  }
}

/** By name; or if it has none of its own, those of the folders in it. */
async function picturesIn(folder) {
  const [reader, entries] = [folder.createReader(), []];
  const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch; (batch = await nextBatch()).length; ) entries.push(...batch);
  const shown = entries.filter(({ name }) => !name.startsWith("."));
  shown.sort((first, second) => first.name.localeCompare(second.name, undefined, { numeric: true }));

  const suffixes = $("#pictures-picker").accept.split(",");
  const pictures = shown.filter(({ isFile, name }) => isFile && suffixes.some((end) => name.toLowerCase().endsWith(end)));
  if (pictures.length) return Promise.all(pictures.map((entry) => new Promise((...ends) => entry.file(...ends))));
  return (await Promise.all(shown.filter((entry) => entry.isDirectory).map(picturesIn))).flat();
}

/** One at a time and in order, because the first becomes the photo. */
async function addPictures(files) {
  const isFirst = !photo() || state.project.isDemo;
  clearNotices();
  update({ arriving: [...state.arriving, ...files] });
  for (const file of files) {
    if (!state.arriving.includes(file)) continue;
    let done = [file];
    try {
      await ensureProject();
      const most = state.project.mostReferences;
      if (state.project.references.length >= most) {
        done = files.slice(files.indexOf(file));
        throw new Error(`A photo takes at most ${most} references, so ${file.name} and any after it are left out.`);
      }
      await sendFile("/pictures", file);
    } catch (error) {
      reportError(error);
    }
    update({ arriving: state.arriving.filter((other) => !done.includes(other)) });
  }
  if (isFirst && photo()) tell("Click or paint what you want gone, then press Fill.", "select");
  if (state.project?.references.length && !photo()) warn("A clip can only be a reference. Add a photo too.");
}
