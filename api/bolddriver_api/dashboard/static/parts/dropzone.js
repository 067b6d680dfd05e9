// Uploads the files that a person drops on the page or chooses.
//
// Each file gets a line that shows how it is going. If the person has left the page by the time that an
// upload ends, a toast tells them instead.

import { linkFields } from "../form/faults.js";
import { NOT_READING_OPTIONS } from "../form/reading.js";
import { schemaForm } from "../form/schema.js";
import { may } from "../lib/access.js";
import { requestSchema, upload } from "../lib/api.js";
import { button, fill, h, report, toast } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { loading, prose } from "./layout.js";

/** These files were dropped, and wait for a drop zone to be shown. */
const waiting = [];

/**
 * Lets files be dropped anywhere. On a page without a drop zone, they lead to the list of data sets.
 * A key that cannot train is led to the models, to choose the one that scores them.
 */
export function acceptDrops(page) {
  const highlight = (on) => page.body.classList.toggle("dragging", on);
  page.ondragleave = () => highlight(false);
  page.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  };
  page.ondrop = (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    highlight(false);
    waiting.push(...event.dataTransfer.files);
    deliverDrops(page);
    if (waiting.length) location.hash = may("full") ? "#/data" : "#/models";
  };
}

/** Hands the waiting files to the page's drop zone, if it shows one. */
export function deliverDrops(page) {
  const zone = page.querySelector(".dropzone");
  if (!waiting.length || !zone?.offsetParent) return;
  zone.scrollIntoView({ block: "nearest" });
  zone.take(waiting.splice(0));
}

/** Makes a drop zone for tables to train on. One file leads straight to its form, and several are listed. */
export function trainingDropzone(signal, query = "") {
  if (!may("full")) return h("p.muted", prose("Training needs a key with the scope `full`."));
  const use = (dataset, alone) => {
    const href = `#/data/${dataset.id}${query}`;
    if (alone) location.hash = href;
    return h("p.callout.good", `${dataset.name} is uploaded. `, h("a.link", { href }, "Train on it"));
  };
  const hint = "CSV, Excel, ODS, Parquet, Feather, JSON, ARFF or npz, also zipped";
  return h("section.card", dropzone({ hint, use }, signal));
}

/**
 * Makes a drop zone, which has a method `show(content)` that replaces the lines of finished files.
 *
 * `use(dataset, alone)` returns what to show for a file that has been read. `fields` go with each upload.
 */
export function dropzone({ hint, fields, use }, signal) {
  const lines = h("div.stack");
  const settings = h("div.stack", h("small", "These apply to the next file that is read."));
  const options = h(
    "details",
    { ontoggle: () => offerOptions().catch(report) },
    h("summary", "How to read it"),
    settings,
  );
  let form;

  async function offerOptions() {
    const schema = await requestSchema("/v1/datasets");
    form ??= schemaForm(schema, { omit: NOT_READING_OPTIONS });
    if (!form.element.parentElement) settings.append(form.element);
    linkFields(element);
  }

  function clearFinished() {
    for (const line of [...lines.children]) if (!line.ariaBusy) line.remove();
  }

  function take(files) {
    clearFinished();
    for (const file of files) send(file, lines.appendChild(h("div.stack")));
  }

  async function send(file, line) {
    line.ariaBusy = "true";
    fill(line, loading(`Reading ${file.name} (${bytes(file.size)})`));
    const body = new FormData();
    for (const [option, value] of Object.entries({ ...form?.value(), ...fields })) body.append(option, value);
    body.append("file", file);
    try {
      const dataset = await upload(body);
      if (signal.aborted)
        toast(
          [`${file.name} is uploaded. `, h("a.link", { href: `#/data/${dataset.id}` }, "Open it")],
          ".good",
        );
      else fill(line, use(dataset, lines.childElementCount === 1));
    } catch (error) {
      const reason = [h("strong", `${file.name} was not uploaded. `), prose(error.message)];
      if (signal.aborted) return toast(reason);
      const again = button(`Read ${file.name} again`, () => send(file, line));
      fill(line, h("p.callout.bad", { role: "alert" }, reason), h("div.row", again));
      options.open ||= error.faults?.some((fault) => fault.pointer !== "/file");
      offerOptions().catch(report);
    } finally {
      line.ariaBusy = null;
    }
  }

  const onchange = ({ target }) => {
    if (target.files.length) take([...target.files]);
    target.value = "";
  };
  const show = (content) => {
    clearFinished();
    lines.append(h("div.stack", content));
  };
  const element = h(
    "div.stack",
    { show },
    h(
      "label.dropzone",
      { take },
      h("input.unseen", { type: "file", multiple: true, onchange }),
      h("span.arrow"),
      h("strong", "Drop a table here, or ", h("u", "choose a file")),
      h("span.muted", hint),
    ),
    lines,
    options,
  );
  return element;
}
