// Modal dialogs.

import { firstClickOnly, h } from "./dom.js";

/** Gives whether `action` was chosen. The focus starts on the other button, so that a stray Enter does nothing. */
export function ask(title, content, action, tone = "busy") {
  const button = (selector, text, answer) => h(selector, { onclick: firstClickOnly(() => dialog.close(answer)), autofocus: !answer }, text);
  const buttons = [button("button", action ? "Cancel" : "Close", ""), action && button(`button.primary.${tone}`, action, "yes")];
  const dialog = h("dialog", { "aria-label": title }, h(".stack", {}, h("h2", {}, title), content, h(".bar", {}, buttons)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => (dialog.remove(), resolve(dialog.returnValue === "yes"))));
}

export const closeDialogs = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close(""));
