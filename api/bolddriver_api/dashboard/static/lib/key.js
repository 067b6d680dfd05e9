// Keeps the API key, and asks for one when the service needs it.
//
// The key lasts as long as the tab, unless the person asks for it to be remembered. The page is loaded afresh
// whenever the key changes, so nothing of one owner's is left for the next to see.

import { h } from "./dom.js";

const NAME = "bolddriver.key";
const stored = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

export const key = stored();

function store(next, storage) {
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
  storage?.setItem(NAME, next);
}

/** Removes the page, and asks for a key. Requests that are refused together share one dialog. */
export function askForKey() {
  if (document.querySelector("dialog")) return;
  store(null);
  document.title = "bolddriver";
  document.querySelector("main").remove();
  document.querySelector("#toasts").replaceChildren();
  forget.hidden = true;

  const typed = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "off",
  });
  const remember = h("input", { type: "checkbox" });
  const onsubmit = (event) => {
    event.preventDefault();
    store(typed.value.trim(), remember.checked ? localStorage : sessionStorage);
    location.reload();
  };
  const dialog = h(
    "dialog.card",
    // Nothing works without a key, so Escape does not get rid of the question.
    { "aria-label": "API key", onclose: () => dialog.showModal() },
    h(
      "form.stack",
      { onsubmit },
      h("h2", "This service needs a key"),
      h("p.muted", "Whoever runs it can make one with", h("br"), h("code", "bolddriver keys create OWNER")),
      key && h("p.callout.bad", { role: "alert" }, "That key is not valid. Paste another one."),
      h("label.field", h("span", "API key"), typed),
      h("label.inline", remember, "Remember it on this device"),
      h("button.primary", "Continue"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

const forget = document.querySelector("#forget-key");
forget.hidden = !key;
forget.onclick = () => {
  store(null);
  location.reload();
};

// Another tab may change the key, also while the browser keeps this page for its Back button.
for (const event of ["storage", "pageshow"])
  addEventListener(event, () => stored() !== key && location.reload());
