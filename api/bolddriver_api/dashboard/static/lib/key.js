// The API key. It lasts as long as the tab, unless the person asks for more.

import { h } from "./dom.js";

const NAME = "bolddriver.key";
const forget = document.querySelector("#forget-key");
let asking = null;

export const storedKey = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

function store(key, storage) {
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
  storage?.setItem(NAME, key);
  forget.hidden = !key;
}

/** Resolves when a key has been entered. Requests that are refused together share one dialog. */
export function askForKey({ refused }) {
  store(null);
  asking ??= new Promise((resolve) => {
    const key = h("input", {
      type: "password",
      required: true,
      pattern: "\\s*[!-~]+\\s*",
      autocomplete: "off",
    });
    const remember = h("input", { type: "checkbox" });
    const onsubmit = (event) => {
      event.preventDefault();
      store(key.value.trim(), remember.checked ? localStorage : sessionStorage);
      dialog.remove();
      asking = null;
      resolve();
    };
    const dialog = h(
      "dialog.card",
      // Nothing works without a key, so Escape does not get rid of the question.
      { "aria-label": "API key", onclose: () => dialog.showModal() },
      h(
        "form.stack",
        { onsubmit },
        h("h2", "This service needs a key"),
        h("p.muted", "Whoever runs it can make one with", h("br"), h("code", "bolddriver keys create NAME")),
        refused && h("p.callout.bad", { role: "alert" }, "That key is not valid. Paste another one."),
        h("label.field", h("span", "API key"), key),
        h("label.inline", remember, "Remember it on this device"),
        h("button.primary", "Continue"),
      ),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}

forget.hidden = !storedKey();
forget.onclick = () => {
  store(null);
  location.reload();
};
