// Menus are popovers. This places them by their buttons, and closes them once something is chosen.

import { $$ } from "./dom.js";

const GAP = 8;

export function prepareMenus() {
  for (const button of $$("[popovertarget]")) {
    button.onclick = (event) => {
      event.preventDefault(); // or it would show for a frame before it is placed
      if (button.popoverTargetElement.togglePopover()) place(button.popoverTargetElement, button);
    };
  }
  for (const menu of $$(".menu")) menu.onclick = (event) => event.target.closest("button") && menu.hidePopover();
}

export function openMenu(menu, button) {
  menu.showPopover();
  place(menu, button);
  menu.querySelector("button").focus();
}

function place(menu, button) {
  const { right, bottom } = button.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = menu;
  // In CSS, so that it stays on the screen if that is turned.
  menu.style.left = `clamp(${GAP}px, ${right - width}px, 100vw - ${width + GAP}px)`;
  menu.style.top = `clamp(${GAP}px, ${bottom + GAP / 2}px, 100dvh - ${height + GAP}px)`;
}
