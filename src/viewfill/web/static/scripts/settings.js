// The settings in the menus. They belong to the project.

import { $, $$ } from "./dom.js";
import { configure } from "./edits.js";
import { warn } from "./notices.js";
import { state, watchPart } from "./store.js";

export function showSettings() {
  for (const input of $$("[data-setting]")) {
    const saved = () => state.project?.settings[input.dataset.setting] ?? "";
    const showSaved = () => (input[input.type === "checkbox" ? "checked" : "value"] = saved());
    watchPart(() => [state.project?.id, saved()], showSaved);
    input.onchange = async () => {
      if (input.validity.valid) await configure({ [input.dataset.setting]: valueOf(input) });
      else warn(`“${$("span", input.labels[0]).textContent}” takes a whole number from ${input.min} to ${input.max}.`);
      if (!input.validity.valid || document.activeElement !== input) showSaved();
    };
  }
}

/** A blank is the default. */
function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.value === "") return null;
  return input.type === "number" ? input.valueAsNumber : input.value;
}
