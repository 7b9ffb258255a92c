// The first page's list of the projects on disk.

import { $, element, iconButton, lazyImage } from "./dom.js";
import { reportError } from "./notices.js";
import { knownProjects } from "./project.js";
import { ask } from "./question.js";
import { request, requestBlob, requestJson } from "./server.js";
import { state, watchPart } from "./store.js";

export function showRecent() {
  const isOnFirstPage = () => state.project === null;
  watchPart(isOnFirstPage, (isShown) => (isShown ? list() : ($("#recent").hidden = true)));
  addEventListener("focus", () => isOnFirstPage() && list());
}

let listed = "";

async function list() {
  try {
    const { folder, projects } = await requestJson("POST", "/listing", { ids: knownProjects() });
    $("#recent").hidden = !projects.length;
    $("#recent p").textContent = folder
      ? `Kept in ${folder} until you delete them.`
      : "These are the ones opened in this browser. For all of them, start viewfill ui with --token.";
    if (listed !== (listed = JSON.stringify(projects))) $("#recent ul").replaceChildren(...projects.map(row));
  } catch (error) {
    reportError(error);
  }
}

function row(project) {
  const { id, name, trouble } = project;
  const about = element("span.about", {}, element("span.name", {}, name), element("small", {}, trouble ?? facts(project)));
  const cover = lazyImage(() => requestBlob(`/${id}/thumbnail`));
  const link = element("a", { href: `#project=${id}` }, cover, about);
  return element("li", {}, link, iconButton("bin", `Delete ${name}`, () => remove(project)));
}

function facts({ pictures, fills, changed, bytes }) {
  const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const when = new Date(changed * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const saved = changed ? [when, `${(bytes / 1e6).toFixed(1)} MB`] : ["not saved"];
  return [counted(pictures, "picture"), counted(fills, "fill"), ...saved].join(" · ");
}

async function remove({ id, name }) {
  if (!(await ask(`Delete “${name}”, with its fills and history? Your own files are not touched.`, "Delete"))) return;
  await request("DELETE", `/${id}`).then(list, reportError);
}
