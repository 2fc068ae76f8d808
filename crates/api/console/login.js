// The login form.

import { post } from "./api.js";
import { field, fill, h, notice } from "./dom.js";

export const brand = () => h(".brand", {}, h("img", { src: "icon.svg", alt: "" }), "Brine");

/** Ends once someone has logged in. */
export function logIn(systems, message) {
  const [problem, button] = [notice(), h("button.primary", {}, "Log in")];
  const username = h("input", { name: "username", autocomplete: "username", autocapitalize: "off", required: true });
  const password = h("input", { name: "password", type: "password", autocomplete: "current-password", required: true });
  const eauth = h("select", { name: "eauth" }, systems.map((name) => h("option", {}, name)));
  const fields = [field("User", username), field("Password", password), systems.length > 1 && field("System", eauth)];
  const form = h("form.card.stack", { "aria-label": "Log in" }, brand(), problem, fields, button);
  problem.say(systems.length ? message : "Nobody can log in, since the master's settings have no external_auth.");
  document.title = "Log in · Brine";
  fill(document.body, h("main.login", {}, form));
  username.focus();
  return new Promise((resolve) => {
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      button.disabled = true;
      try {
        resolve(await post("../login", { username: username.value, password: password.value, eauth: eauth.value }));
      } catch (error) {
        problem.say(error.refusal === "unauthenticated" ? "That user and password were not accepted." : error.message);
        button.disabled = false;
        password.select();
      }
    });
  });
}
