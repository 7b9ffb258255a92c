// The slow work, filling and finding passers-by, with its progress. The user can go on painting meanwhile.

import { $ } from "./dom.js";
import { editsDone } from "./edits.js";
import { clearNotices, reportError, tell } from "./notices.js";
import { projectPath, send } from "./project.js";
import { request, requestJson } from "./server.js";
import { chosen, setting, switchOn } from "./settings.js";
import { isFilled, isPainted, photo, state, update, watch } from "./store.js";

const POLL_MILLISECONDS = 200;

let running = Promise.resolve();

/** Resolves when the work in progress, if any, has ended. */
export const taskDone = () => running;

/** Fill what is painted; or with nothing painted, do the last fill over. */
export async function fill() {
  if (state.task || !(isPainted() || isFilled())) return;
  const settings = chosen("effort", "grow", "with_shadow", "crowded");
  const work = () => send("POST", "/fill", { again: !isPainted(), ...settings });
  if (!(await run(work))) return;
  if (isFilled()) tell(photo().fills.at(-1).summary);
  fillIfAutomatic(); // whatever was painted meanwhile
}

export function fillIfAutomatic() {
  if (setting("autoFill") && isPainted()) fill();
}

export async function findPassersBy() {
  if (state.task || !(await run(() => send("POST", "/passers-by", chosen("effort"))))) return;
  if (photo()?.passersBy.length === 0) tell("No passers-by found. More references make them easier to see.", "walker");
  if (photo()?.isCrowded) switchOn("crowded"); // as in `clean`
}

export function cancelTask() {
  if (state.task) request("DELETE", projectPath("/task")).catch(reportError);
}

export function showProgress() {
  $("#cancel").onclick = cancelTask;
  watch(() => {
    $("#progress").hidden = !state.task;
    $("#progress span").textContent = state.task?.step;
    $("#progress progress").value = Math.max(state.task?.fraction ?? 0, 0.05); // an empty bar looks stuck
    $("#photo-pane").classList.toggle("working", Boolean(state.task));
  });
}

/** Follow work that was begun before the page was loaded. */
export function resumeTask() {
  if (!state.project?.busy || state.task) return;
  run(async () => {
    while (await requestJson("GET", projectPath("/task"))) await pause();
    await send("GET", "");
  });
}

/** Resolves to true if the work succeeds. */
function run(work) {
  clearNotices();
  running = editsDone()
    .then(work)
    .then(() => true, reportError)
    .finally(() => update({ task: null }));
  update({ task: { step: "starting", fraction: 0 } });
  followProgress(running);
  return running;
}

async function followProgress(work) {
  const isCurrent = () => work === running && state.task && state.project;
  for (await pause(); isCurrent(); await pause()) {
    const task = await requestJson("GET", projectPath("/task")).catch(() => null); // the work's own request reports
    if (task && isCurrent()) update({ task });
  }
}

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
