// The buttons in the header, the dock and the menus: what each does, and when it is available.

import { clamp } from "./camera.js";
import { toggleComparing, toggleSources } from "./comparison.js";
import { $, $$ } from "./dom.js";
import { clearHole, redo, undo } from "./edits.js";
import { download } from "./files.js";
import { closeProject, openDemo } from "./project.js";
import { isFilled, isPainted, photo, references, state, update, watch } from "./store.js";
import { cancelTask, fill, findPassersBy } from "./tasks.js";

/** While work is in progress, that is the latest thing to undo. */
export const undoOrCancel = () => (state.task ? cancelTask() : undo());

export function scaleBrush(factor) {
  const { min, max } = $("#brush-size");
  update({ brushSize: clamp(state.brushSize * factor, Number(min), Number(max)) });
}

const BUTTONS = {
  "#demo": { onclick: openDemo },
  "#new-project": { onclick: closeProject, isEnabled: () => !state.task && !state.arriving.length },
  "#undo": { onclick: undoOrCancel, isEnabled: () => state.project?.canUndo },
  "#redo": { onclick: redo, isEnabled: () => state.project?.canRedo },
  "#compare": { onclick: toggleComparing, isEnabled: isFilled, isPressed: () => state.comparing && isFilled() },
  "#sources": { onclick: toggleSources, isEnabled: isFilled, isPressed: () => state.showingSources && isFilled() },
  "#clear": { onclick: clearHole, isEnabled: isPainted },
  "#fill": { onclick: fill, isEnabled: () => !state.task && (isPainted() || isFilled()) },
  "#find-passers-by": { onclick: findPassersBy, isEnabled: () => !state.task && photo() && references().length },
  "#show-keys": { onclick: () => $("#keys").showModal() },
};

export function showToolbar() {
  for (const [selector, behaviour] of Object.entries(BUTTONS)) bind($(selector), behaviour);
  for (const button of $$("[data-tool]")) {
    const { tool } = button.dataset;
    bind(button, { onclick: () => update({ tool }), isPressed: () => state.tool === tool });
  }
  for (const button of $$("[data-output]")) {
    bind(button, { onclick: () => download(button.dataset.output), isEnabled: photo });
  }
  $("#brush-size").oninput = (event) => update({ brushSize: event.target.valueAsNumber });

  watch(() => {
    const isRepeat = isFilled() && !isPainted();
    $("#fill").textContent = isRepeat ? "Fill again" : "Fill";
    $("#fill").title = `${isRepeat ? "Do the last fill over, with your changes" : "Fill what is painted"} (Enter)`;
    $("#fill").className = isRepeat ? "raised" : "primary";
    $("#brush-size").value = state.brushSize;
  });
}

function bind(button, { onclick, isEnabled, isPressed }) {
  button.onclick = () => onclick();
  watch(() => {
    if (isEnabled) button.disabled = !isEnabled();
    if (isPressed) button.ariaPressed = isPressed();
  });
}
