"""Upgrades what older releases stored. No other code knows an older format than today's.

Users keep their data directory from one release to the next, while the documents and files in it change their
shape. Each shape has a number, its *format*, and a *step* converts one thing from a format to the next.

- A row that holds documents, such as a spec, a model's card or a table's description, has a `format` column.
  It is rewritten once, when the store is set up.
- A stored file, or blob, never changes. Its format is in its folder's name, and it is upgraded in memory each
  time that it is read.

Steps work on plain JSON and arrays, since today's classes would refuse the old shapes. The tables at the end
of this file list them. The tables' own columns are altered in `migrations/`.

A bundle carries a model's row and files to another server, and states their format. The first bundles are of
format 3, so a step from 3 for a model must also be applied to a bundle as it is imported.

Until a format is released its steps may grow. After that, raise `FORMAT` and add steps from the released one.
"""

import io
import json
import math
import re
import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, func, select

from bolddriver_models.core.errors import TrainingError
from bolddriver_models.encoding.prepared import TrainingData
from bolddriver_models.serving.stored import pack_arrays, unpack_arrays
from bolddriver_models.spec import Spec
from bolddriver_models.validation.splits import find_copies, find_units, number_by_value, split, take_subset
from bolddriver_tables.cells.labels import BOOLEANS, read_label
from bolddriver_tables.entity_names import SMALLEST_LONG_CODE, is_named_like_entity
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import Description, Notation
from bolddriver_tables.wording import quote

from . import catalog, sources
from .errors import SetupError
from .labels import Labels, labels_of, relabelled, spec_of
from .schema import FORMAT, loose_folders, models, readings, work
from .summaries import SUMMARIZED, summarize

Row = dict[str, Any]
ROWS_AT_ONCE = 100


def new_folder(kind: str) -> str:
    """Returns the key of a new folder of blobs, which states today's format, as in `models/v3-…`."""
    return f"{kind}/v{FORMAT}-{secrets.token_hex(12)}"


def format_of(key: str) -> int:
    """Returns the format of a folder, or of a blob in one. Format 1 did not state it."""
    stated = re.match(r"\w+/v(\d+)-", key)
    return int(stated[1]) if stated else 1


def upgrade_blob(key: str, content: bytes) -> bytes:
    """Converts a blob's bytes from the format in its key to today's."""
    name = key.rpartition("/")[2]
    for format in range(format_of(key), FORMAT):
        if step := BLOB_STEPS.get((name, format)):
            content = step(content)
    return content


def read_model_file(read: Callable[[str], bytes], folder: str, name: str, description: Description) -> bytes:
    """Reads one of a model's files, and supplies what a model of format 1 lacked.

    That is worked out from its other files, or from the `description` of its training table. `read` returns a
    blob by its key, already passed through `upgrade_blob`.
    """
    is_old = format_of(folder) == 1
    if is_old and name == "graph":
        return _graph_from_1(read(f"{folder}/onnx"))
    content = read(f"{folder}/{name}")
    if is_old and name == "weights":
        return _posterior_from_1(content, read(f"{folder}/onnx"))
    return _profiles_from_1(content, description.model_dump()) if is_old and name == "encoding" else content


def upgrade_data_dir(folder: Path) -> None:
    """Fetches a SQLite database of format 1 from where it was kept by mistake.

    That release read the folder's path as a URL. If the path had a `?`, the database was a file named by the
    part before it.
    """
    database, misplaced = folder / "bolddriver.db", Path(str(folder).partition("?")[0])
    was_used = (folder / "broker.db").exists()
    if was_used and misplaced.is_file() and not database.exists():
        copy = folder / "bolddriver.db-copy"
        with closing(sqlite3.connect(misplaced)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        copy.rename(database)


def upgrade_rows(connection: Connection) -> None:
    """Rewrites every row of an older format, and refuses a database that a newer release has written to."""
    for table in (readings, models, work):
        if (connection.scalar(select(func.max(table.c.format))) or 0) > FORMAT:
            raise SetupError(f"The database belongs to a newer bolddriver: this one knows format {FORMAT}.")
        # The oldest come first, since a model inherits the sources of the one that it continues.
        outdated = table.select().where(table.c.format < FORMAT).order_by(table.c.format, *table.primary_key)
        outdated = outdated.limit(ROWS_AT_ONCE)
        while rows := connection.execute(outdated).all():
            for row in rows:
                _upgrade_row(connection, table, row._asdict())


def _upgrade_row(connection: Connection, table: Table, row: Row) -> None:
    for format in range(row["format"], FORMAT):
        if step := ROW_STEPS.get((table.name, format)):
            step(row, connection)
    if table is models or row.get("kind") in catalog.LISTED_WORK:
        _catalogue(row, connection)
        _note_sources(row, connection)
    if table.name in SUMMARIZED:
        row["summary"] = summarize(table.name, row)
    connection.execute(table.update().where(table.c.id == row["id"]), row | {"format": FORMAT})


def _catalogue(row: Row, connection: Connection) -> None:
    """Gives a job, a sweep or a model of format 1 or 2 its table's name, and enters it in the catalog.

    In those formats a sweep and its model did not share a name. Whichever lacks one now gets the other's.
    """
    if row["format"] > 2:
        return
    row["dataset_name"] = catalog.dataset_name(connection, spec_of(row)["dataset_id"])
    name = labels_of(row).name or spec_of(row).get("name")
    if not name and "card" in row:
        request = connection.scalar(select(work.c.request).where(work.c.id == row["job_id"]))
        name = request and request.get("sweep", {}).get("name")
    if name:
        row |= relabelled(row, Labels(name, {}))
    catalog.add(connection, row)


def _note_sources(row: Row, connection: Connection) -> None:
    """Records the data sets of a job, a sweep or a model of format 1 or 2, which only its spec named."""
    if row["format"] > 2:
        return
    if "card" in row:
        sources.note_model(connection, row["id"], row["card"])
    else:
        sources.note_work(connection, row["id"], sources.named_in(spec_of(row)).values())


# The steps from format 1.

# These numbers were constants of its code. Today they are stored with each model and checkpoint.
CONSTANTS_OF_1 = {
    "largest_scaled": 1e6,
    "largest_unscaled": 1e15,
    "soft_limit": 3.0,
    "turnover": 150.5,
    "code_height": 0.3,
    "embedding_size": 8,
    "scale_gain": 6.0,
    "bias_gain": 0.1,
    "embedding_gain": 0.3,
}


# Format 1's checkpoints named the state's arrays by position. These are each layout's names, in order.
POINT = (".point.weights", ".point.value", ".point.loss", ".point.gradient")
ADAM = (".rule.mean", ".rule.square", ".rule.steps")
LINE_SEARCHES = [("",), (".steps", ".changes", ".scale"), (".direction", ".gradient", ".descent")]
OPTIMIZERS_OF_1 = [
    (),
    ("",),
    (".gains", ".previous"),
    (".change", ".gradient"),
    (".square", ".mean", ".velocity"),
    (".sizes", ".signs", ".change", ".value"),
    ADAM,
    (*ADAM, ".weights"),
    POINT,
    *((*POINT, *(f".known.estimate{name}" for name in each), ".known.restarts") for each in LINE_SEARCHES),
]
CALLBACKS_OF_1 = [
    (".mark", ".epochs"),
    (".wait.mark", ".wait.epochs", ".value"),
    *((".weights", *(f".memory{name}" for name in each), ".value") for each in OPTIMIZERS_OF_1),
]
ONE_ARRAY = [("",)]
STATE_OF_1: dict[str, tuple[str, list[Any]]] = {
    "0": ("weights", ONE_ARRAY),
    "1": ("memory", OPTIMIZERS_OF_1),
    "2": ("rate", ONE_ARRAY),
    **{f"3.{place}": (f"callbacks.{place}", CALLBACKS_OF_1) for place in range(3)},
    "4": ("epoch", ONE_ARRAY),
    "5": ("step", ONE_ARRAY),
    "6": ("loss_sum", ONE_ARRAY),
    "7": ("gradient_sum", ONE_ARRAY),
    "8": ("reason", ONE_ARRAY),
    "9": ("running", ONE_ARRAY),
    "10": ("last", [(".weights", ".epoch")]),
    "11": ("best", [(".weights", ".epoch")]),
}


def _state_from_1(old: Row) -> Iterator[tuple[str, Any]]:
    """Yields the arrays of a checkpoint's training state under today's names.

    A checkpoint does not say which optimizer it had, so its arrays get the names of every layout that they
    fit.
    """
    for position, (field, layouts) in STATE_OF_1.items():
        arrays = [old[name] for name in sorted(old) if f"{name}.".startswith(f"state.{position}.")]
        for layout in (each for each in layouts if len(each) == len(arrays)):
            for name, array in zip(layout, arrays, strict=True):
                yield f"state.{field}{name}", array
                if field.startswith("callbacks") and name == ".value":  # The bold driver kept no count.
                    yield f"state.{field}.undone", np.ones_like(array)
                if name.endswith(".rule.steps"):  # The running mean of the weights shared Adam's count.
                    yield f"state.{field}{name.replace('.rule', '')}", array


def _job_from_1(old: Row) -> Row:
    """Returns the fields of a job's checkpoint, other than its training state, under format 2's names."""
    if all(name.startswith("state.") for name in old):  # The winner of a sweep's group.
        old = {
            "epochs_before": 0,
            "seconds": 0.0,
            "reason": "",
            "losses": [],
            "epoch": 0,
            "weights": old["state.0"],
        }
    first, last = list(old.pop("losses")) or (np.nan, np.nan)
    own = {
        "tally.epochs_before": old.pop("epochs_before"),
        "tally.seconds": old.pop("seconds"),
        "tally.stop_reason": old.pop("reason"),
        "trend.first": [first],
        "trend.last": [last],
    }
    return own | {f"plan.{name}": array for name, array in old.items() if not name.startswith("state.")}


def _group_from_1(old: Row) -> Row:
    """Returns the fields of a sweep's group under format 2's names. They may hold its trials' checkpoints."""
    own = {"scores": json.dumps(json.loads(str(old["board"]))["runs"]), "together": old["together"]}
    if old["together"]:
        unknown = np.full(len(old["runs"]), np.nan)
        return own | {
            "rungs": old["rungs"],
            "entries": old["runs"],
            "trend.first": unknown,
            "trend.last": unknown,
        }
    trials = {name: _checkpoint_from_1(bytes(old.get(name, b""))) for name in ("first", "current")}
    trials["best"] = b""
    if len(json.loads(own["scores"])) > 1:
        trials["first"] = (
            b""  # It was the first trial's, and is now the latest's. Its winner is trained again.
        )
    return own | {name: np.frombuffer(packed, np.uint8) for name, packed in trials.items()}


def _checkpoint_from_1(content: bytes) -> bytes:
    """Converts a checkpoint. A damaged one is returned as it is, for the trainer to refuse."""
    try:
        old = unpack_arrays(content)
        arrays = _group_from_1(old) if "board" in old else _job_from_1(old)
    except Exception:
        return content
    return pack_arrays(arrays | dict(_state_from_1(old)) | {"constants": json.dumps(CONSTANTS_OF_1)})


def _encoding_from_1(content: bytes) -> bytes:
    """Moves what was learned about each column into its input's entry, from lists beside the inputs."""
    encoding = json.loads(content)
    inputs = encoding["inputs"]
    for number in encoding.pop("numbers"):
        inputs[number.pop("input")].setdefault("numbers", []).append(number)
    for category in encoding.pop("categories"):
        category["ranks"] = _ranks_from_1(category["ranks"])
        inputs[category.pop("input")]["category"] = category
    for place, periods in encoding.pop("cycles").items():
        inputs[int(place)]["periods"] = periods
    return json.dumps(encoding | {"constants": CONSTANTS_OF_1}).encode()


def _ranks_from_1(ranks: dict[str, int]) -> dict[str, int]:
    """Adds today's spelling of each category to its ranks, so that the model still recognizes it.

    Format 1 kept the wrapping of cells such as ="abc", and did not read 1 and true as the same.
    """
    aliases = {normalize(read_label(category, Notation())): rank for category, rank in ranks.items()}
    for pair in BOOLEANS:
        if ranks.keys() - {""} == set(pair):
            for others in (*BOOLEANS, ("0", "1")):
                aliases |= {other: ranks[word] for word, other in zip(pair, others, strict=True)}
    # A category such as `Null` is stored as `null`, which must not pass its rank to the gaps.
    return ranks | {alias: rank for alias, rank in aliases.items() if alias and alias not in ranks}


def _profiles_from_1(content: bytes, description: Row) -> bytes:
    """Estimates each input's profile, which format 1 lacked, from the training table's description.

    Profiles serve to warn of unusual inputs. These estimates err on the side of no warning.
    """
    encoding = json.loads(content)
    rows = description["rows"]
    columns = {column["name"]: column for column in description["columns"]}
    for entry in encoding["inputs"]:
        column = columns[entry["column"]]
        entry["profile"] = {"gap_share": column["missing"] / rows}
        if entry["type"] == "category":
            entry["profile"]["unseen_share"] = column["distinct"] / rows
        elif column["maximum"] is not None and any(number["factor"] for number in entry["numbers"]):
            has_median = encoding["scaling"] == "robust" and entry["type"] == "number"
            entry["profile"]["scale"] = _scale_from_1(column, entry["numbers"][0], has_median, rows)
    return json.dumps(encoding).encode()


def _scale_from_1(column: Row, number: Row, has_median: bool, rows: int) -> Row:
    # The median stands for the sizes unless many of them are 0 or negative.
    is_typical = has_median and column["minimum"] >= 0 and number["centre"] * number["factor"] > 0.25
    return {
        "count": rows,
        "log_mean": math.log(number["centre"]) if is_typical else None,
        "log_deviation": 1.0,
        "smallest": max(column["minimum"], 0) / 10,
        "largest": 3 * max(column["maximum"], -column["minimum"]),
    }


WARNINGS_OF_1 = {
    "gives the target away": "leak",
    "no better than always guessing": "no_better_than_guessing",
    "Training blew up": "blew_up",
    "validation may flatter": "seen_rows",
    "none is held out": "no_validation",
}


def _finding_from_1(note: str) -> Row:
    """Makes a finding of a note, which was only a sentence. Its code is told from its wording."""
    code = next((code for phrase, code in WARNINGS_OF_1.items() if phrase in note), None)
    return {"code": code or "note", "level": "warning" if code else "info", "column": None, "detail": note}


def _description_from_1(description: Row) -> None:
    """Converts a table's description in place.

    Format 1 had only one way to read a time or a two-digit year. Now that there are several, that one is
    named.
    """
    notes = description.pop("notes")
    description["findings"] = [_finding_from_1(note) for note in notes]
    if description["layout"]["format"] == "xlsx":
        description["layout"]["format"] = "workbook"
    notations = description["notations"]
    for name in (column["name"] for column in description["columns"]):
        if notations.get(name, {}).get("unit") == ":":
            notations[name]["minutes_first"] = False
        if f"Column {quote(name)} has years of two digits, read as 1969 to 2068." in notes:
            notations.setdefault(name, {})["latest_year"] = 2068


def _reading_from_1(row: Row, connection: Connection) -> None:
    _description_from_1(row["description"])
    if like := row["request"]["like"]:
        _description_from_1(like)


def _spec_from_1(spec: Row) -> None:
    """Sets the fields that format 1 lacked to what it then did, since their defaults are different."""
    spec["calibrate"] = False
    if spec["validation"]:
        spec["validation"]["refit"] = False
    if spec["network"]["type"] == "tabular":
        spec["network"]["large_categories"] = "vectors"


def _graph_from_1(download: bytes) -> bytes:
    """Cuts the numeric part out of a model's ONNX download. It takes a position in place of each string."""
    import onnx  # Late, since the API would otherwise always hold it in memory.

    prefix = "numeric/"
    model = onnx.load_from_string(download)
    graph = model.graph
    for place, entry in enumerate(graph.input):
        entry.name = f"{prefix}input_{place}:0"
        if entry.type.tensor_type.elem_type == onnx.TensorProto.STRING:
            entry.type.tensor_type.elem_type = onnx.TensorProto.INT64
    nodes = [node for node in graph.node if any(name.startswith(prefix) for name in (node.name, *node.input))]
    constants = [each for each in graph.initializer if each.name.startswith(prefix)]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, constants))
    return model.SerializeToString()


def _posterior_from_1(weights: bytes, download: bytes) -> bytes:
    """Adds a Bayesian model's posterior to its weights. Format 1 kept it only within the downloads.

    There the variance is the sum of squares of a product with `root`, to which `noise` is then added.
    """
    import onnx  # Late, since the API would otherwise always hold it in memory.

    graph = onnx.load_from_string(download).graph
    node = next((each for each in graph.node if each.name.endswith("/posterior/MatMul")), None)
    if node is None:
        return weights
    constants = {each.name: each for each in graph.initializer}
    root = onnx.numpy_helper.to_array(constants[node.input[1]])
    while node.op_type != "Add":
        node = next(each for each in graph.node if node.output[0] in each.input)
    noise = onnx.numpy_helper.to_array(constants[node.input[1]]).item()
    return pack_arrays(unpack_arrays(weights) | {"noise": noise, "root": root})


def _model_from_1(row: Row, connection: Connection) -> None:
    _description_from_1(row["description"])
    row["findings"] = [_finding_from_1(note) for note in row["findings"]]
    row["card"]["spec"]["inputs"] = [entry["column"] for entry in row["card"]["inputs"]]
    _spec_from_1(row["card"]["spec"])


def _work_from_1(row: Row, connection: Connection) -> None:
    row["findings"] = [_finding_from_1(note) for note in row["findings"]]
    if row["kind"] == "group":
        group = row["request"]["group"]
        metric = "rmse" if group["trials"][0]["spec"]["task"] == "regression" else "log_loss"
        group["yardstick"] = {"metric": metric, "weighted": False}
    if row["kind"] == "sweep" and row["finished_at"] is None:
        _unfinished_sweep_from_1(row, connection)
    _inputs_from_1(row, connection)


def _unfinished_sweep_from_1(row: Row, connection: Connection) -> None:
    """Writes the defaults of format 1 into the base spec of a sweep that is still going.

    Its later trials and its winner would otherwise get today's defaults, and differ from the trials that it
    has.
    """
    first_group = select(work.c.request).where(work.c.parent_id == row["id"]).order_by(work.c.seq).limit(1)
    spec = connection.execute(first_group).scalar_one()["group"]["trials"][0]["spec"]
    base = row["request"]["sweep"]["base"]
    if row["request"]["sweep"]["search"]["type"] == "decades":
        _spec_from_1(spec)
        base |= {field: value for field, value in spec.items() if field != "subset"}
    base["task"] = spec["task"]
    base["network"] = {"type": spec["network"]["type"]} | (base.get("network") or {})
    space = row["request"]["sweep"]["search"].get("space") or {}
    if base["network"]["type"] == "tabular" and "network.type" not in space:
        base["network"] |= {"large_categories": "vectors", "screening": "never"}
        base["optimizer"] = {"type": spec["optimizer"]["type"]} | (base.get("optimizer") or {})


def _inputs_from_1(row: Row, connection: Connection) -> None:
    """Lists the inputs in a unit's specs, which named only the columns that were not inputs.

    They come from the training table, or else from the model. If both are gone, the list is empty.
    """
    request = row["request"]
    holders = (
        request["group"]["trials"] if row["kind"] == "group" else [request, (row["result"] or {}).get("best")]
    )
    specs = [holder["spec"] for holder in holders if holder and "spec" in holder]
    if not specs:
        return
    description = connection.scalar(
        select(readings.c.description).where(readings.c.id == request["tables"]["training"])
    )
    if description is None:
        makers = [row["id"], row["parent_id"]]
        card = connection.scalar(select(models.c.card).where(models.c.job_id.in_(makers)))
        columns = [entry["column"] for entry in card["inputs"]] if card else []
    else:
        columns = [column["name"] for column in description["columns"]]
    for spec in specs:
        targets = [spec["target"]] if isinstance(spec["target"], str) else spec["target"]
        _spec_from_1(spec)
        taken = {*targets, *spec["ignore"]}
        spec["inputs"] = [name for name in columns if name not in taken]


# The steps from format 2.


def _reading_from_2(row: Row, connection: Connection) -> None:
    """Sets `keep_numbers` where a column of numbers might be taken for codes, were its file read again."""

    def may_be_codes(column: Row) -> bool:
        if not column["whole"] or column["name"] in options["types"]:
            return False
        repeats = column["distinct"] < row["description"]["rows"] - column["missing"]
        is_long = column["maximum"] >= SMALLEST_LONG_CODE
        return is_long or (repeats and is_named_like_entity(column["name"]))

    options = row["request"]["options"]
    if any(map(may_be_codes, row["description"]["columns"])):
        options["keep_numbers"] = True


def _model_from_2(row: Row, connection: Connection) -> None:
    """Deletes a model's npz and MLflow downloads, which spelled out rare values of the training table.

    They are made again when someone asks for them. An npz file from format 1 is in the model's own folder. It
    holds only the weights, and so it stays.
    """
    # Every format listed the words among a column's numbers, however rare.
    has_words = any(entry.get("words") for entry in row["card"]["inputs"])
    outdated = {"npz", "mlflow", "keras", "onnx", "saved_model"} if has_words else {"npz", "mlflow"}
    for name in row["later_folders"].keys() & outdated:
        del row["sizes"][name]
        connection.execute(loose_folders.insert().values(folder=row["later_folders"].pop(name), expires_at=0))


def _without_new_defaults(row: Row) -> None:
    """Turns off `trend`, `lookup` and `holidays` in a unit's specs, or one posted again might get them.

    A sweep that is still going gets them in its base too, so that its later trials are like its first.
    """
    request = row["request"]
    holders = (request, (row["result"] or {}).get("best"))
    specs = [holder["spec"] for holder in holders if isinstance(holder, dict) and "spec" in holder]
    if row["kind"] == "sweep" and row["finished_at"] is None:
        specs.append(request["sweep"]["base"])
    for spec in specs:
        spec |= {"trend": False, "lookup": False}
        if (spec.get("network") or {}).get("type") == "tabular":
            spec["network"]["holidays"] = 0


def _work_from_2(row: Row, connection: Connection) -> None:
    """Renames a field of a sweep's group, turns new defaults off, and deletes work of the kind `search`.

    In format 2, a job with a time budget had such parts on other workers. Now it goes on without them.
    """
    _without_new_defaults(row)
    if row["kind"] == "group":
        row["request"]["group"]["scoring"] = row["request"]["group"].pop("yardstick")
    if row["kind"] != "search":
        return
    for folder in filter(None, (row["checkpoint"], row["output"])):
        connection.execute(loose_folders.delete().where(loose_folders.c.folder == folder))
        connection.execute(loose_folders.insert().values(folder=folder, expires_at=0))
    connection.execute(work.delete().where(work.c.id == row["id"]))


SPLIT_BY_2 = "split_by_format_2"
"""A converted checkpoint has an array of this name, since its networks trained on that format's folds."""


def has_same_rows(checkpoint: bytes, spec: Spec, data: TrainingData) -> bool:
    """Tells whether a checkpoint's networks were trained on these very rows, folds and features.

    One of today's format always was. Format 2 took rows by time in the file's order, kept rows of weight 0,
    and fitted its encoding without weights. It also found copies by the job's inputs alone, and made one
    group of all gaps. Networks that went on with other folds would be judged on rows that they had trained
    on. So its folds are made again here and compared. When in doubt, the answer is no.
    """
    try:
        if SPLIT_BY_2 not in np.load(io.BytesIO(checkpoint)):
            return True
    except Exception:  # It is damaged, which the trainer reports.
        return True
    if spec.is_ordered or spec.row_weights is not None:
        return False
    if spec.validation is None or spec.validation.dataset_id is not None:
        return True
    every_row = np.ones(len(data.truth), bool)
    if group_by := spec.validation.group_by:
        units = number_by_value(data.table[group_by])
    else:
        copies = find_copies(data.table, data.encoding.columns, data.truth)
        units = find_units(spec.validation, data.table, copies, len(every_row))
    try:
        folds = split(spec, data.table, data.truth, units, every_row)
    except TrainingError:
        return False
    return all(
        np.array_equal(take_subset(spec, old.train, data.truth), new.train)
        and np.array_equal(old.validation, new.validation)
        for old, new in zip(folds, data.folds, strict=True)
    )


class _CheckpointFrom2:
    """Flattens a checkpoint of format 2, in which each trainer held the next one's checkpoint as bytes.

    Today each stage has a JSON record, which names its arrays. A stage that had ended kept its last run's
    state, and not its result. That state becomes the stage's current round, which the trainer ends at once.
    """

    def __init__(self, old: Row) -> None:
        self.arrays: Row = {"constants": old["constants"], SPLIT_BY_2: True}
        first = _nested(old, "judged") or old
        if "scores" in first:
            search = self._group(first)
        elif "seating" in first:
            search = self._budget(first)
        else:
            search = self._job(first, "search")
        self.arrays["search"] = json.dumps(search)
        if refit := _nested(old, "refit"):
            progress = self._blend_refit(refit, search) if "waiting" in refit else self._job(refit, "refit")
            self.arrays["refit"] = json.dumps(progress)

    def _stored(self, array: Any) -> str:
        name = f"array.{len(self.arrays)}"
        self.arrays[name] = array
        return name

    def _fit(self, weights: Any, epoch: int, epochs: int, hidden: list[int] | None = None) -> Row:
        networks = {"weights": self._stored(weights), "epoch": epoch, "hidden": hidden}
        return {"networks": networks, "epochs": epochs, "stop_reason": "max_epochs"}

    def _round(self, old: Row, stage: str, progress: Row) -> None:
        trend = {name: self._stored(old[f"trend.{name}"]) for name in ("first", "last")}
        self.arrays[f"{stage}.round"] = json.dumps(progress | {"trend": trend})
        self.arrays |= {f"{stage}.round.{name}": old[name] for name in old if name.startswith("state.")}

    def _job(self, old: Row, stage: str) -> Row:
        """Store the current round, and give the progress of the search. Its fields tell each kind of plan."""
        plan = {name.removeprefix("plan."): array for name, array in old.items() if name.startswith("plan.")}
        current: Row = {"seconds": float(old["tally.seconds"])}
        epochs_before, runs = int(old["tally.epochs_before"]), int(plan.pop("stage", 0))
        if "l2" in plan or "units" in plan:  # The evidence, or a cascade.
            current |= {name: self._stored(each) if each.ndim else each.item() for name, each in plan.items()}
            current |= {"epochs_before": epochs_before, "runs": runs}
        self._round(old, stage, current)
        if not ("twin_loss" in plan and runs):
            return {}
        twins = self._fit(plan["weights"], int(plan["epoch"]), epochs_before)
        return {
            "epochs": epochs_before,
            "has_learned": True,
            "best": twins | {"stop_reason": str(plan["stop_reason"])},
            "is_twin": True,
            "twin_loss": float(plan["twin_loss"]),
        }

    def _group(self, old: Row) -> Row:
        """Converts the progress of a sweep's group.

        The networks of trials that had ended are dropped. If one of those wins, it is trained again.
        """
        scores, jobs = json.loads(str(old["scores"])), {}
        if old["together"]:
            self._round(old, "search", {})
        elif current := _nested(old, "current"):
            entry = next(each for each in count() if str(each) not in scores)
            jobs[entry] = self._job(current, "search")
        rungs = old["rungs"].tolist() if old["together"] else []
        return {
            "together": bool(old["together"]),
            "rungs": rungs,
            "scores": scores,
            "jobs": jobs,
            "has_learned": bool(scores) or any(jobs.values()),
        }

    def _budget(self, old: Row) -> Row:
        """Converts the progress of a job with a time budget: its current round, and its blend so far."""
        tally, seating = json.loads(str(old["search"])), json.loads(str(old["seating"]))
        pace, current = tally["pace"], tally["current"] or {"candidates": [], "compiling": 0, "training": 0}
        own = {}
        if last := _nested(old, "round"):
            for name in ("trend.first", "trend.last"):  # Its candidates shared one, and now each has its own.
                last[name] = last[name].repeat(len(current["candidates"]))
            own = self._job(last, "search")
        members = {
            key: {
                "configuration": entry["candidate"],
                "fit": self._fit(
                    old[f"weights.{key}"],
                    entry["best_epoch"],
                    entry["epochs"],
                    entry["candidate"]["shape"]["hidden"],
                )
                | {"seconds": entry["seconds"]},
                "predictions": self._stored(old[f"evidence.{key}"]),
                "score": entry["score"],
            }
            for key, entry in seating["entries"].items()
        }
        return {
            **{name: tally[name] for name in ("rounds", "best_epoch", "own_cut_short_at")},
            "epochs": tally["epochs_before"] + own.get("epochs", 0),
            "has_learned": bool(members or own),
            "is_over": tally["stop_reason"] is not None,
            "is_stopped": tally["stop_reason"] == "stopped",
            "own": own,
            "training": current["candidates"] if tally["rounds"] else [],
            "tried": sum(tally["tried"].values()),
            "blend": {
                "members": members,
                "ensembles": seating["seats"],
                "baseline": self._stored(old["first"]),
            },
            "timings": {
                "preparing": tally["preparing"],
                "rounds": pace["timings"],
                "compiling": pace["compiling"],
                "predicting": pace["predicting"],
                "round_compiling": current["compiling"],
                "round_training": current["training"],
            },
        }

    def _blend_refit(self, old: Row, search: Row) -> Row:
        """Converts the progress of training a blend's members again on all rows.

        A member that neither waits nor has weights had diverged, or its share was too small to refit.
        """
        members, fits = search["blend"]["members"], {}
        for key in (name.removeprefix("weights.") for name in old if name.startswith("weights.")):
            fits[key] = self._fit(old[f"weights.{key}"], 0, 0, members[key]["fit"]["networks"]["hidden"])
        for key, member in members.items():
            if key not in fits and int(key) not in old["waiting"]:
                fits[key] = member["fit"] | {"blew_up": True}
        if current := _nested(old, "current"):
            self._job(current, "refit")
        return {"epochs": int(old["epochs_before"]), "fits": fits}


def _nested(old: Row, name: str) -> Row:
    """Unpack the checkpoint that another holds under this name. The result is empty if there is none."""
    return unpack_arrays(old[name].tobytes()) if name in old and old[name].size else {}


def _checkpoint_from_2(content: bytes) -> bytes:
    """Converts a checkpoint. A damaged one is returned as it is, for the trainer to refuse."""
    try:
        return pack_arrays(_CheckpointFrom2(unpack_arrays(content)).arrays)
    except Exception:
        return content


# A step is found by the name of a blob or a table, and by the format that it starts from.
# A step for a row changes it in place.
BLOB_STEPS: dict[tuple[str, int], Callable[[bytes], bytes]] = {
    ("encoding", 1): _encoding_from_1,
    ("state", 1): _checkpoint_from_1,
    ("state", 2): _checkpoint_from_2,
}
ROW_STEPS: dict[tuple[str, int], Callable[[Row, Connection], None]] = {
    ("readings", 1): _reading_from_1,
    ("models", 1): _model_from_1,
    ("work", 1): _work_from_1,
    ("readings", 2): _reading_from_2,
    ("models", 2): _model_from_2,
    ("work", 2): _work_from_2,
}
