// Which project the page shows, and keeping the page's copy of it up to date.

import { clearNotices, reportError, tell } from "./notices.js";
import { adoptToken, requestJson } from "./server.js";
import { photo, references, state, update } from "./store.js";

let creating = null;
let aligning = false;

export const projectPath = (path = "") => `/${state.project.id}${path}`;

/** Send a request about the project, and show the project that comes back. `changes` go in with it, in one step. */
export async function send(method, path, body, changes = () => ({})) {
  const project = await requestJson(method, projectPath(path), body);
  const isNewest = project.id === state.project?.id && project.revision >= state.project.revision;
  update({ ...(isNewest && { project }), ...changes() });
  alignReferences();
}

/** Open the project that the link names, or else the one that was open last. */
export async function openFromLink() {
  adoptToken();
  const named = new URLSearchParams(location.hash.slice(1)).get("project");
  const id = named ?? localStorage.project;
  try {
    show(id ? await requestJson("GET", `/${encodeURIComponent(id)}`) : null);
  } catch (error) {
    if (error.status === 404) show(null);
    else update({ project: null });
    if (named || error.status !== 404) reportError(error);
  }
}

export async function ensureProject() {
  if (state.project) return;
  creating ??= requestJson("POST", "").then(show).finally(() => (creating = null));
  await creating;
}

export async function openDemo() {
  try {
    show(await requestJson("POST", "?demo=true"));
    tell("The road sign is painted already. Press Fill to remove it.", "brush");
  } catch (error) {
    reportError(error);
  }
}

/** The browser's Back button returns to the project that was open. */
export function closeProject() {
  history.pushState(null, "", location.pathname);
  show(null);
}

function show(project) {
  localStorage.project = project?.id ?? "";
  history.replaceState(null, "", project ? `#project=${project.id}` : location.pathname);
  clearNotices();
  update({ project, unsent: [], guiding: null, unpaired: null, comparing: false, showingSources: false });
  alignReferences();
}

async function alignReferences() {
  if (aligning) return;
  aligning = true;
  try {
    while (photo() && references().some((reference) => reference.status === "waiting")) await send("POST", "/align");
  } catch (error) {
    reportError(error);
  } finally {
    aligning = false;
  }
}
