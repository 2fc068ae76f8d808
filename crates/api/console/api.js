// Requests to the API, with the session's cookie.

/** Says `expired` when the session has ended, and `reached` or `unreachable` after each request. */
export const trouble = new EventTarget();

/** Strings are matched only to be passed over. The rest is what Python writes and JavaScript cannot read exactly. */
const UNREADABLE = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|(?<![\d.])-?\d{16,}(?![\d.eE])/g;

export const parse = (text) => JSON.parse(text.replace(UNREADABLE, (it) => (it[0] === '"' ? it : `"${it}"`)));

export function query(parameters) {
  const text = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return text && `?${text}`;
}

function unreachable() {
  trouble.dispatchEvent(new Event("unreachable"));
  return Object.assign(new Error("The master cannot be reached."), { isUnreachable: true });
}

async function send(path, options) {
  let response, text;
  try {
    response = await fetch(path, options);
    text = await response.text();
  } catch (error) {
    throw error.name === "AbortError" ? error : unreachable();
  }
  if ([502, 503, 504].includes(response.status)) throw unreachable();
  trouble.dispatchEvent(new Event("reached"));
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const body = isJson ? parse(text) : { return: `The server answered with status ${response.status}.` };
  if (response.ok && isJson) return body.return;
  if (body.refusal === "unauthenticated") trouble.dispatchEvent(new Event("expired"));
  throw Object.assign(new Error(body.return), { refusal: body.refusal });
}

export const get = (path, parameters = {}, signal) =>
  send(`api/${path}${query(parameters)}`, { headers: { Accept: "application/json" }, signal });

/** `path` is relative to the console. */
export function post(path, body) {
  const headers = { Accept: "application/json", "Content-Type": "application/json" };
  return send(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/** Why a client cannot be used, if it cannot. */
export function disabled(session, client, what) {
  if (session.clients.includes(client)) return null;
  return `${what} is not enabled. Add ${client} to netapi_enable_clients in the master's settings.`;
}
