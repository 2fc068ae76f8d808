// The address holds what a page shows, so that it can be shared. Nothing in one is ever run.

import { query } from "./api.js";

export const link = (path, parameters = {}) => `#/${path}${query(parameters)}`;

export const go = (address) => void (location.hash = address);

export function here() {
  const [path, ...rest] = location.hash.replace(/^#\/?/, "").split("?");
  const [page, item] = path.split("/");
  return { path, page, item, parameters: Object.fromEntries(new URLSearchParams(rest.join("?"))) };
}

/** Changes some parameters, without a new entry in the browser's history. */
export function remember(changes) {
  const { path, parameters } = here();
  history.replaceState(null, "", link(path, { ...parameters, ...changes }));
}
