// Requests to the server, and its refusals as errors in plain words.

export const UNREACHABLE = 0;
export const GONE = 404;
export const CANCELLED = 409;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Announces "answer" after every request that the server answers. */
export const serverEvents = new EventTarget();

/** Move a token from the link into storage, out of the address bar and the history. */
export function adoptToken() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (!link.has("token")) return;
  localStorage.token = link.get("token");
  link.delete("token");
  history.replaceState(null, "", `#${link}`);
}

/** `body` is a file, or anything else to send as JSON. */
export async function request(method, path, body, signal) {
  const headers = localStorage.token ? { Authorization: `Bearer ${localStorage.token}` } : {};
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(`editor/projects${path}`, { method, headers, body, signal });
  } catch {
    if (signal?.aborted) throw new Refusal("Cancelled.", CANCELLED);
    throw new Refusal("viewfill does not answer. Is it still running in its terminal?", UNREACHABLE);
  }
  serverEvents.dispatchEvent(new Event("answer"));
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: "viewfill is overloaded. Try again in a moment." }));
  throw new Refusal(problem.detail, response.status);
}

export const requestJson = async (...parts) => (await request(...parts)).json();
export const requestBlob = async (path) => (await request("GET", path)).blob();
