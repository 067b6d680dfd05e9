// Takes a file, uploads it, and goes on to its page.

import { requestSchema, upload } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { later, loading, problem } from "./layout.js";
import { schemaForm } from "./schema-form.js";

let droppedElsewhere = null;

/** A file may be dropped anywhere, on any page. */
export function acceptDrops(page) {
  const highlight = (on) => page.body.classList.toggle("dragging", on);
  page.ondragleave = () => highlight(false);
  page.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  };
  page.ondrop = (event) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    highlight(false);
    const zone = page.querySelector(".dropzone");
    if (zone?.offsetParent) return zone.take(file);
    droppedElsewhere = file;
    location.hash = "#/data";
  };
}

export function dropzone(signal) {
  const state = h("div.stack");
  let form = null;

  async function take(file) {
    fill(state, loading(`Reading ${file.name} (${bytes(file.size)})`));
    const body = new FormData();
    for (const [option, value] of Object.entries(form?.value() ?? {})) body.append(option, value);
    body.append("file", file);
    try {
      const dataset = await upload(body);
      if (!signal.aborted) location.hash = `#/data/${dataset.id}`;
    } catch (error) {
      fill(
        state,
        problem(error.message),
        h(
          "div.row",
          button(`Read ${file.name} again`, () => take(file)),
        ),
      );
      options.open ||= error.faults?.some((fault) => fault.pointer !== "/file");
    }
  }

  async function optionFields() {
    form = schemaForm(await requestSchema("/v1/datasets"), { omit: ["file", "types", "model_id"] });
    return form.element;
  }

  const ontoggle = () => options.childElementCount === 1 && options.append(later(optionFields()));
  const options = h("details", { ontoggle }, h("summary", "How to read it"));
  const onchange = ({ target }) => {
    if (target.files.length) take(target.files[0]);
    target.value = "";
  };
  if (droppedElsewhere) take(droppedElsewhere);
  droppedElsewhere = null;

  return h(
    "section.card",
    h(
      "label.dropzone",
      { take },
      h("input.unseen", { type: "file", onchange }),
      h("span.arrow"),
      h("strong", "Drop a table here, or ", h("u", "choose a file")),
      h("span.muted", "CSV, Excel, ODS, Parquet, Feather, JSON, ARFF or npz, also zipped"),
    ),
    state,
    options,
  );
}
