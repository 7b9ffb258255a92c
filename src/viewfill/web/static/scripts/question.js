// Asking before something that the user may not mean.

import { $, element } from "./dom.js";

/** Resolves to the answer that was chosen, or to "" for none. The last answer is the one proposed. */
export function ask(question, ...answers) {
  const dialog = $("#question");
  const buttons = answers.map((answer) => element("button.raised", { value: answer }, answer));
  Object.assign(buttons.at(-1), { className: "primary", autofocus: true });
  $("p", dialog).textContent = question;
  $("form", dialog).replaceChildren(element("button", { value: "" }, "Cancel"), ...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
