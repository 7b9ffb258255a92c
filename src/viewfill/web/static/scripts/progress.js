// A bar for each thing that the user is waiting for.

import { $ } from "./dom.js";
import { isBusy, state, watch } from "./store.js";
import { cancelTask } from "./tasks.js";

export function showProgress() {
  $("#progress button").onclick = cancelTask;
  $("#downloading button").onclick = () => state.download?.cancel();
  watch(() => {
    const { task, preparation } = state.status ?? {};
    show($("#progress"), isBusy() && (task ?? { step: "starting", fraction: 0 }));
    show($("#preparing"), preparation);
    show($("#downloading"), state.download);
    $("#photo-pane").classList.toggle("working", isBusy());
  });
}

/** Work with no `fraction` gets a bar that only shows it to be alive. */
function show(notice, work) {
  notice.hidden = !work;
  if (!work) return;
  $("span", notice).textContent = work.step;
  if ("fraction" in work) $("progress", notice).value = Math.max(work.fraction, 0.05); // an empty bar looks stuck
}
