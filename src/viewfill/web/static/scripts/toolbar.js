// The buttons in the header, the dock and the menus: what each does, and when it is available.

import { clamp } from "./camera.js";
import { toggleComparing, toggleSources } from "./comparison.js";
import { $, $$ } from "./dom.js";
import { download } from "./downloads.js";
import { clearHole, redo, undo } from "./edits.js";
import { closeProject, openDemo } from "./project.js";
import { endReview, stepReview } from "./review.js";
import { chooseTool, markPeople } from "./selection.js";
import { doubtfulRegions, isBusy, isFilled, isPainted, photo, references, regions } from "./store.js";
import { reviewed, state, update, watch } from "./store.js";
import { cancelTask, fill, findPassersBy } from "./tasks.js";

/** While work is in progress, that is the latest thing to undo. */
export const undoOrCancel = () => (isBusy() ? cancelTask() : undo());

export function scaleBrush(factor) {
  const { min, max } = $("#brush-size");
  update({ brushSize: clamp(state.brushSize * factor, Number(min), Number(max)) });
}

const canRecognise = () => photo() && state.project.recognises;

const BUTTONS = {
  "#demo": { onclick: openDemo },
  "#new-project": { onclick: closeProject, isEnabled: () => !state.isWorking && !state.arriving.length },
  "#undo": { onclick: undoOrCancel, isEnabled: () => state.project?.canUndo },
  "#redo": { onclick: redo, isEnabled: () => state.project?.canRedo },
  "#compare": { onclick: toggleComparing, isEnabled: isFilled, isPressed: () => state.comparing && isFilled() },
  "#sources": { onclick: toggleSources, isEnabled: isFilled, isPressed: () => state.showingSources && isFilled() },
  "#clear": { onclick: clearHole, isEnabled: isPainted },
  "#fill": { onclick: fill, isEnabled: () => (isBusy() ? isPainted() : isPainted() || isFilled()) },
  "#find-passers-by": { onclick: findPassersBy, isEnabled: () => !isBusy() && photo() && references().length },
  "#mark-people": { onclick: markPeople, isEnabled: () => !isBusy() && canRecognise() },
  "#review": {
    onclick: () => (reviewed() ? endReview() : stepReview(1)),
    isEnabled: () => regions().length,
    isPressed: () => Boolean(reviewed()),
  },
  "#show-keys": { onclick: () => $("#keys").showModal() },
};

export function showToolbar() {
  for (const [selector, behaviour] of Object.entries(BUTTONS)) bind($(selector), behaviour);
  for (const button of $$("[data-tool]")) {
    const { tool } = button.dataset;
    const isEnabled = tool === "select" && canRecognise;
    bind(button, { onclick: () => chooseTool(tool), isEnabled, isPressed: () => state.tool === tool });
  }
  for (const button of $$("[data-output]")) {
    const { output } = button.dataset;
    const isEnabled = () => photo() && !state.download && (output === "picture" || isFilled() || isPainted());
    bind(button, { onclick: () => download(output), isEnabled });
  }
  $("#brush-size").oninput = (event) => update({ brushSize: event.target.valueAsNumber });

  watch(() => {
    const isRepeat = isFilled() && !isPainted();
    $("#fill").textContent = isRepeat ? "Fill again" : "Fill";
    $("#fill").title = `${isRepeat ? "Do the last fill over, with your changes" : "Fill what is painted"} (Enter)`;
    $("#fill").className = isRepeat ? "raised" : "primary";
    $("#brush-size").value = state.brushSize;
    $("#dock .size").hidden = state.tool === "select";
    $("#mark-people").hidden = state.tool !== "select";
    $("#review .count").textContent = doubtfulRegions().length || "";
  });
}

function bind(button, { onclick, isEnabled, isPressed }) {
  button.onclick = () => onclick();
  watch(() => {
    if (isEnabled) button.disabled = !isEnabled();
    if (isPressed) button.ariaPressed = isPressed();
  });
}
