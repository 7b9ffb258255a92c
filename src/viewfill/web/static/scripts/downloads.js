// Files out. A download holds what the screen shows.

import { element } from "./dom.js";
import { editsDone } from "./edits.js";
import { clearNotices, reportError, tell, warn } from "./notices.js";
import { projectPath, refresh } from "./project.js";
import { ask } from "./question.js";
import { endReview } from "./review.js";
import { request } from "./server.js";
import { isPainted, photo, state, update } from "./store.js";
import { fill, taskDone } from "./tasks.js";

const FILL_FIRST = "Fill and download";

/** `output` is "picture", "layer", "layers" or "mask". */
export async function download(output) {
  if (!photo() || state.download) return;
  const controller = new AbortController();
  const work = { step: "preparing the download", cancel: () => controller.abort() };
  try {
    update({ download: work });
    await editsDone();
    await taskDone();
    await refresh();
    if (output !== "mask" && isPainted()) {
      update({ download: null });
      if (!(await settlePaint())) return;
      update({ download: work });
    }
    endReview(); // a view that was only being tried is not part of the file
    clearNotices();
    await save(await request("GET", pathOf(output), undefined, controller.signal));
  } catch (error) {
    reportError(error);
  } finally {
    update({ download: null });
  }
}

/** Resolves to whether to go on. */
async function settlePaint() {
  const question = "What is painted has not been filled, so it is still in the picture.";
  const answer = await ask(question, "Download as it is", FILL_FIRST);
  return answer === FILL_FIRST ? fill() : Boolean(answer);
}

function pathOf(output) {
  const { format, strip_metadata } = state.project.settings;
  const query = new URLSearchParams({ output, strip_metadata, ...(output === "picture" && format && { format }) });
  return projectPath(`/pictures/${photo().id}/download/${photo().fills.at(-1)?.id ?? 0}?${query}`);
}

async function save(response) {
  const header = (name) => decodeURIComponent(response.headers.get(name) ?? "");
  const name = header("Content-Disposition").replace(/^.*?UTF-8''/, "");
  const link = element("a", { href: URL.createObjectURL(await response.blob()), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000); // the browser may still be asking where to save it
  tell(`Downloaded ${name}`);
  if (header("X-Viewfill-Warnings")) warn(header("X-Viewfill-Warnings"));
}
