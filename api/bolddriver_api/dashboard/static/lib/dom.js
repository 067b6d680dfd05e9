// Elements are built, never parsed from strings, so people's text stays text.

/** h("a.button", { href }, "Go"). Properties are optional, and children may be nested, null or false. */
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

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Like `fill` for elements, but those that look as before stay, and with them focus and selection. */
export function refresh(element, ...children) {
  const before = [...element.children];
  const wanted = children.flat(Infinity).filter(Boolean);
  arrange(
    element,
    wanted.map((child) => {
      const same = before.findIndex((old) => old.isEqualNode(child));
      return same < 0 ? child : before.splice(same, 1)[0];
    }),
  );
}

/** Puts exactly these children in this order, and moves as few as it can. */
export function arrange(element, children) {
  const staying = new Set(children);
  for (const child of [...element.children]) if (!staying.has(child)) child.remove();
  let next = element.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else element.insertBefore(child, next);
  }
}

/** It stays until it is clicked, since it tells of something that the person was not watching. */
export function toast(content, tone = ".bad") {
  const close = h("button.quiet.small", { "aria-label": "Dismiss" }, "×");
  const note = h(`div.callout${tone}`, { onclick: () => note.remove() }, h("p", content), close);
  const toasts = document.querySelector("#toasts");
  [...toasts.children].find((earlier) => earlier.isEqualNode(note))?.remove();
  toasts.append(note);
}

/** For work that nothing waits for. Leaving the page aborts it, which is no failure. */
export function report(error) {
  if (error.name !== "AbortError") toast(error.message);
}

/** A button that runs `action` once at a time, and says why if it fails. */
export function button(label, action, kind = "") {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      report(error);
    }
    element.ariaBusy = null;
  };
  const element = h(`button${kind}`, { type: "button", onclick }, label);
  return element;
}

/** A labelled list to choose from. `choose` is given the position of the choice. */
export function chooser(label, names, chosen, choose) {
  const options = names.map((name, position) => h("option", { selected: position === chosen }, name));
  const onchange = (event) => choose(event.target.selectedIndex);
  return h("label.inline", h("span", label), h("select", { onchange, "aria-label": label }, options));
}
