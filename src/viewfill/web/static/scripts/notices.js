// Short messages over the stage. News fades; errors stay until they are closed or the user tries again.

import { $, $$, element, icon, iconButton } from "./dom.js";

const CANCELLED = 409;
const NEWS_MILLISECONDS = 5000;
const MOST_ERRORS = 3;

export function tell(message, symbol = "tick") {
  $("#notices .news")?.remove();
  const notice = element("div.notice.floating.news", {}, icon(symbol), message);
  $("#notices").append(notice);
  setTimeout(() => notice.remove(), NEWS_MILLISECONDS);
}

export function warn(message) {
  const others = $$("#notices .error");
  if (others.some((other) => other.textContent === message)) return;
  if (others.length >= MOST_ERRORS) others[0].remove();
  const close = iconButton("cross", "Close", () => notice.remove());
  const notice = element("div.notice.floating.error", { role: "alert" }, message, close);
  $("#notices").append(notice);
}

export function reportError(error) {
  if (error.status !== CANCELLED) warn(error.message);
}

export function clearNotices() {
  for (const notice of $$("#notices :is(.news, .error)")) notice.remove();
}
