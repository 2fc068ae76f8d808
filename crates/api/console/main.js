// Starts the console, and goes between the login form and the pages.

import { get, post } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { setClock } from "./format.js";
import { logIn } from "./login.js";
import { restoreTheme, work } from "./shell.js";

const RETRY_MS = 2000;

/** Gives the reason if there was a one-time login and it failed. */
async function redeemTicket() {
  const ticket = location.hash.match(/^#ticket=(.*)/)?.[1];
  if (!ticket) return null;
  history.replaceState(null, "", "#/fleet");
  return post("api/ticket", { ticket }).then(() => null, (error) => error.message);
}

async function awaitSession() {
  for (;;) {
    try {
      return await get("session");
    } catch (error) {
      fill(document.body, h("main.login", { role: "alert" }, empty(error.message, "Trying again…")));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

restoreTheme();
for (let message = await redeemTicket(); ; ) {
  const session = await awaitSession();
  if (session.user) {
    setClock(session.now);
    message = await work(session);
  } else {
    await logIn(session.systems, message);
    message = "The login was accepted, but the browser did not keep its cookie.";
  }
}
