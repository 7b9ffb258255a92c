// The slow work, such as filling and finding passers-by. The user can go on painting meanwhile.

import { editsDone } from "./edits.js";
import { clearNotices, reportError, tell, warn } from "./notices.js";
import { projectPath, refresh, send } from "./project.js";
import { request } from "./server.js";
import { doubtfulRegions, isBusy, isFilled, isPainted, photo, sightings, state, update, watch } from "./store.js";

let running = Promise.resolve();
let isFillAsked = false; // during other work, and so for when that ends

/** Resolves when this page's work has ended, and any that was waiting for it. */
export async function taskDone() {
  while (state.isWorking) await running;
}

/** Fill what is painted; or with nothing painted, do the last fill over. Resolves to true if that succeeds. */
export async function fill() {
  if (isBusy()) {
    isFillAsked = true;
    return false;
  }
  if (!isPainted() && !isFilled() && !(await editsDone().then(isPainted))) return false;
  return runFill(() => send("POST", `/fill?again=${!isPainted()}`));
}

export function fillIfAutomatic() {
  if (state.project?.settings.auto_fill && isPainted()) fill();
}

/** Fill these regions of earlier fills anew. */
export const refill = (ids) => runFill(() => send("POST", "/regions/refill", { ids }));

export async function runFill(work) {
  const isDone = await run(work);
  if (isDone && isFilled() && !isBusy()) tell([photo().fills.at(-1).summary, doubts()].filter(Boolean).join(". "));
  return isDone;
}

export async function findPassersBy() {
  if (!(await run(() => send("POST", "/passers-by")))) return;
  if (!sightings().length) tell("No passers-by found. More references make them easier to see.", "walker");
  const failure = state.project?.recognitionFailure;
  if (failure) warn(`The search went by geometry alone, which misses more. ${failure}`);
}

export function cancelTask() {
  isFillAsked = false;
  if (isBusy()) request("DELETE", projectPath("/task")).catch(reportError);
}

export function followTasks() {
  watch(() => {
    if (!isFillAsked || isBusy()) return;
    isFillAsked = false;
    if (isPainted()) fill();
  });
}

/** Resolves to true if the work succeeds. */
export function run(work) {
  if (isBusy()) return Promise.resolve(false);
  clearNotices();
  running = editsDone()
    .then(work)
    .then(() => true, failed)
    .finally(async () => {
      if (state.project) await refresh().catch(() => update({ status: null })); // the last status may still name it
      update({ isWorking: false });
    });
  update({ isWorking: true });
  return running;
}

function failed(error) {
  isFillAsked = false;
  reportError(error);
  return false;
}

function doubts() {
  const count = doubtfulRegions().length;
  return count && `${count === 1 ? "1 fill is" : `${count} fills are`} doubtful: press Review`;
}
