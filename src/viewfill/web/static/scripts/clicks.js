// A press that was meant for one thing must not act on another that has come to lie under the pointer.

import { $ } from "./dom.js";

const DOUBLE_CLICK_MILLISECONDS = 500;
const DOUBLE_CLICK_SLACK = { touch: 24, pen: 8, mouse: 4 }; // CSS pixels

const controlOf = (event) => event.target.closest?.("button, a");

/** Whether `event` is the second press of a double click that began with `first`. */
export function repeats(event, first) {
  if (!first || event.timeStamp - first.timeStamp > DOUBLE_CLICK_MILLISECONDS) return false;
  return Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) <= DOUBLE_CLICK_SLACK[event.pointerType];
}

export function ignoreStrayClicks() {
  let last = null; // the press before: {event, control, label}
  let isStray = false;

  const onPress = (event) => {
    const control = controlOf(event);
    const hasChanged = last?.control && (last.control !== control || last.label !== control.textContent);
    const closesMenu = $(":popover-open") && event.target.matches("canvas");
    isStray = Boolean(closesMenu || (hasChanged && repeats(event, last.event)));
    if (isStray) event.stopPropagation();
    else last = { event, control, label: control?.textContent };
  };
  const onClick = (event) => {
    // A finger's click goes to whatever is there when it lifts, such as the pin that it has just placed.
    const isMisdirected = controlOf(event) && last?.event.target.matches("canvas");
    if (!event.detail || !(isStray || isMisdirected)) return; // the keyboard's clicks have no detail
    event.stopPropagation();
    event.preventDefault();
  };
  addEventListener("pointerdown", onPress, { capture: true });
  addEventListener("click", onClick, { capture: true });
}
