// The settings in the menus, remembered between visits. One left blank is not sent, so the server's default holds.

import { $, $$ } from "./dom.js";

const valueProperty = (input) => (input.type === "checkbox" ? "checked" : "value");

export function setting(name) {
  const input = $(`[data-setting="${name}"]`);
  return input[valueProperty(input)];
}

/** Tick a setting on the user's behalf, for this visit. */
export const switchOn = (name) => ($(`[data-setting="${name}"]`).checked = true);

/** Those of these settings that the user has set. */
export const chosen = (...names) =>
  Object.fromEntries(names.map((name) => [name, setting(name)]).filter(([, value]) => value));

export function rememberSettings() {
  for (const input of $$("[data-setting]")) {
    const key = `setting.${input.dataset.setting}`;
    if (key in localStorage) input[valueProperty(input)] = JSON.parse(localStorage[key]);
    input.addEventListener("change", () => (localStorage[key] = JSON.stringify(input[valueProperty(input)])));
  }
}
