// Files in, by dropping, pasting or picking; and files out.

import { $, $$, element } from "./dom.js";
import { editsDone, loadMask } from "./edits.js";
import { clearNotices, reportError, tell, warn } from "./notices.js";
import { ensureProject, projectPath, send } from "./project.js";
import { request } from "./server.js";
import { chosen } from "./settings.js";
import { photo, state, update } from "./store.js";
import { taskDone } from "./tasks.js";

export function acceptFiles() {
  for (const button of $$("[data-pick]")) button.onclick = () => $(`#${button.dataset.pick}-picker`).click();
  onPicked($("#pictures-picker"), addPictures);
  onPicked($("#mask-picker"), ([file]) => loadMask(file));
  addEventListener("paste", (event) => addPictures([...event.clipboardData.files]));

  const highlight = (isOn) => document.body.classList.toggle("dropping", isOn);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    addPictures([...event.dataTransfer.files]);
  });

  // All else is on the server already.
  addEventListener("beforeunload", (event) => {
    if (state.arriving.length || state.unsent.length) event.preventDefault();
  });
}

/** `output` is "picture", "layer" or "mask". */
export async function download(output) {
  if (!photo()) return;
  await Promise.all([editsDone(), taskDone()]);
  const query = new URLSearchParams({ output, ...(output === "picture" && chosen("format", "strip_metadata")) });
  try {
    const response = await request("GET", projectPath(`/download?${query}`));
    const header = (name) => decodeURIComponent(response.headers.get(name) ?? "");
    const name = header("Content-Disposition").replace(/^.*?UTF-8''/, "");
    const link = element("a", { href: URL.createObjectURL(await response.blob()), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000); // the browser may still be asking where to save it
    tell(`Downloaded ${name}`);
    if (header("X-Viewfill-Warnings")) warn(header("X-Viewfill-Warnings"));
  } catch (error) {
    reportError(error);
  }
}

function onPicked(input, handle) {
  input.onchange = () => {
    if (input.files.length) handle([...input.files]);
    input.value = ""; // so that the same file can be picked again
  };
}

/** One at a time and in order, because the first becomes the photo. */
async function addPictures(files) {
  if (!files.length) return;
  const isFirst = !photo();
  clearNotices();
  update({ arriving: [...state.arriving, ...files] });
  for (const file of files) {
    try {
      await ensureProject();
      await send("POST", `/pictures?name=${encodeURIComponent(file.name)}`, file);
    } catch (error) {
      reportError(error);
    }
    update({ arriving: state.arriving.filter((other) => other !== file) });
  }
  if (isFirst && photo()) tell("Paint over what you want gone, then press Fill.", "brush");
  if (state.project?.references.length && !photo()) warn("A clip can only be a reference. Add a photo too.");
}
