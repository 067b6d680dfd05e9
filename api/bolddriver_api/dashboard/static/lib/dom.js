// Builds and updates the page's elements. The dashboard uses these functions in place of a framework.
//
// Elements are never parsed from strings, so text from a person's table cannot become markup.

/**
 * Builds an element from a tag with classes, its properties and its children: h("a.button", { href }, "Go").
 *
 * The properties are optional. Children may be nested in arrays, and null or false ones are left out.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-") || name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, children);
}

/** Replaces an element's children, and returns the element. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/**
 * Replaces an element's child elements, but keeps those that are unchanged, with focus and selection.
 *
 * A <details> that the person has opened stays open, even if what it holds has changed.
 */
export function refresh(element, ...children) {
  const before = [...element.children];
  const wanted = children.flat(Infinity).filter(Boolean);
  const folds = (parent) => [...(parent?.querySelectorAll("details") ?? [])];
  wanted.forEach((child, n) => folds(child).forEach((fold, m) => (fold.open ||= folds(before[n])[m]?.open)));
  arrange(
    element,
    wanted.map((child) => {
      const same = before.findIndex((old) => old.isEqualNode(child));
      return same < 0 ? child : before.splice(same, 1)[0];
    }),
  );
}

/** Gives the element exactly these children in this order, and moves as few as it can. */
export function arrange(element, children) {
  const staying = new Set(children);
  for (const child of [...element.children]) if (!staying.has(child)) child.remove();
  let next = element.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else element.insertBefore(child, next);
  }
}

/** Shows a message about something that the person was not watching. It stays until it is clicked. */
export function toast(content, tone = ".bad") {
  const close = h("button.quiet.small", { "aria-label": "Dismiss" }, "×");
  const note = h(`div.callout${tone}`, { onclick: () => note.remove() }, h("p", content), close);
  const toasts = document.querySelector("#toasts");
  [...toasts.children].find((earlier) => earlier.isEqualNode(note))?.remove();
  toasts.append(note);
}

/** Takes away the toasts of errors: all of them, or those that say that the service does not answer. */
export function withdrawErrors(kind = ".error") {
  for (const note of document.querySelectorAll(`#toasts > ${kind}`)) note.remove();
}

/**
 * Shows the error of work that nothing waits for. An abort from leaving the page is not shown.
 *
 * An error is true only of its page and its moment, so it goes when the person leaves or presses a button.
 */
export function report(error) {
  if (error.name !== "AbortError") toast(error.message, error.isOutage ? ".bad.error.outage" : ".bad.error");
}

/**
 * Runs `action` for a press of this button, unless an earlier press is still being served.
 *
 * Meanwhile the button says that it is disabled. The `disabled` attribute would also take its focus away.
 */
export async function press(element, action) {
  if (element.ariaBusy) return;
  element.ariaBusy = element.ariaDisabled = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = element.ariaDisabled = null;
  }
}

/** Makes a button that runs `action` and shows any error. It ignores clicks while the action runs. */
export function button(label, action, kind = "") {
  const onclick = () =>
    press(element, () => {
      withdrawErrors();
      return action();
    }).catch(report);
  const element = h(`button${kind}`, { type: "button", onclick }, label);
  return element;
}

/** Makes a labelled menu. `choose` is called with the position of the name that the person picks. */
export function chooser(label, names, chosen, choose) {
  const options = names.map((name, position) => h("option", { selected: position === chosen }, name));
  const onchange = (event) => choose(event.target.selectedIndex);
  return h("label.inline", h("span", label), h("select", { onchange, "aria-label": label }, options));
}
