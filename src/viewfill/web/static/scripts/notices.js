// Short messages over the stage. News fades. An error stays until it is closed, its cause is gone, or the user goes on.

import { $, $$, element, icon, iconButton } from "./dom.js";
import { CANCELLED, UNREACHABLE, serverEvents } from "./server.js";
import { state, watchPart } from "./store.js";

const NEWS_MILLISECONDS = 5000;
const MOST_ERRORS = 3;

export function showNotices() {
  serverEvents.addEventListener("answer", () => $("#notices .unreachable")?.remove());
  watchPart(
    () => state.project?.saveTrouble ?? null,
    (trouble) => {
      $("#unsaved").hidden = !trouble;
      $("#unsaved").textContent = `Not saved: ${trouble}. Keep viewfill running, and it will save as soon as it can.`;
    },
  );
}

export function tell(message, symbol = "tick") {
  $("#notices .news")?.remove();
  const notice = element("div.notice.floating.news", {}, icon(symbol), message);
  $("#notices").append(notice);
  setTimeout(() => notice.remove(), NEWS_MILLISECONDS);
}

/** Returns the notice. */
export function warn(message) {
  const others = $$("#notices .error");
  const same = others.find((other) => other.textContent === message);
  if (same) return same;
  if (others.length >= MOST_ERRORS) others[0].remove();
  const close = iconButton("cross", "Close", () => notice.remove());
  const notice = element("div.notice.floating.error", { role: "alert" }, message, close);
  $("#notices").append(notice);
  return notice;
}

export function reportError(error) {
  if (error.status !== CANCELLED) warn(error.message).classList.toggle("unreachable", error.status === UNREACHABLE);
}

export function clearNotices() {
  for (const notice of $$("#notices :is(.news, .error)")) notice.remove();
}
