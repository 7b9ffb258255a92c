// Which project the page shows, and keeping the page's copy of it up to date, whoever changes it.

import { clearNotices, reportError, tell } from "./notices.js";
import { GONE, adoptToken, requestJson } from "./server.js";
import { FRESH_VIEW, isBusy, photo, references, state, update } from "./store.js";

const MEGABYTE = 1e6;
const TICK_MILLISECONDS = 200;
const IDLE_TICKS = 5; // between two looks at the server, while nothing is going on

let creating = null;
let aligning = false;

export const projectPath = (path = "") => `/${state.project.id}${path}`;

/** The ids of the projects that this browser has opened. */
export const knownProjects = () => JSON.parse(localStorage.projects ?? "[]");

/** Send a request about the project, and show the project that comes back. `changes` go in with it, in one step. */
export async function send(method, path, body, changes = () => ({})) {
  const project = await requestJson(method, projectPath(path), body);
  const isNewer = project.id === state.project?.id && supersedes(project.revision);
  update({ ...(isNewer && { project }), ...changes() });
  alignReferences();
}

/** If these checks were left to the upload, the browser would say only that the connection broke. */
export async function sendFile(path, file) {
  const { mostBytes } = state.project;
  if (file.size > mostBytes) {
    const [size, limit] = [file.size, mostBytes].map((bytes) => Math.ceil(bytes / MEGABYTE));
    throw new Error(`${file.name}: ${size} MB is over the limit of ${limit} MB a file. Trim it, or scale it down.`);
  }
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(`${file.name}: the browser cannot read it. It may have been moved, or not be a file.`);
  }
  await send("POST", `${path}?name=${encodeURIComponent(file.name)}`, file);
}

/** Ask what the server is doing, and fetch the project if it has changed, as it does when another tab edits it. */
export async function refresh() {
  const { id } = state.project;
  const { revision, ...status } = await requestJson("GET", projectPath("/status"));
  if (id !== state.project?.id) return;
  // An edit of this page's own is about to bring the project anyway, and would show twice meanwhile.
  if (supersedes(revision) && !state.unsent.length) await send("GET", "");
  if (id === state.project?.id && JSON.stringify(status) !== JSON.stringify(state.status)) update({ status });
}

export async function followProject() {
  const look = () => state.project && !document.hidden && refresh().catch(lost(state.project));
  addEventListener("focus", look);
  document.addEventListener("visibilitychange", look);
  for (let tick = 0; ; tick++) {
    if (isBusy() || state.status?.preparation || !state.status || tick % IDLE_TICKS === 0) await look();
    await new Promise((resolve) => setTimeout(resolve, TICK_MILLISECONDS));
  }
}

/** Open the project that the link names, or else the first page. */
export async function openFromLink() {
  adoptToken();
  const id = new URLSearchParams(location.hash.slice(1)).get("project");
  try {
    show(id && (await requestJson("GET", `/${encodeURIComponent(id)}`)));
  } catch (error) {
    update({ project: null });
    reportError(error);
  }
}

/** The project for the user's own pictures: the one that is open, unless that is the demo. */
export async function ensureProject() {
  if (state.project && !state.project.isDemo) return;
  if (state.project) history.pushState(null, "");
  await create("");
}

export async function openDemo() {
  try {
    await create("?demo=true");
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

const create = (query) => (creating ??= requestJson("POST", query).then(show).finally(() => (creating = null)));

function show(project) {
  if (project) localStorage.projects = JSON.stringify([...new Set([...knownProjects(), project.id])]);
  history.replaceState(null, "", project ? `#project=${project.id}` : location.pathname);
  clearNotices();
  update({ ...FRESH_VIEW, project: project || null });
  alignReferences();
}

/** Each time that the server opens a project, it counts the changes anew. */
function supersedes({ opening, changes }) {
  const shown = state.project.revision;
  return opening !== shown.opening || changes > shown.changes;
}

const lost = (project) => (error) => {
  if (project.id !== state.project?.id) return;
  if (error.status === GONE) show(null);
  reportError(error);
};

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
