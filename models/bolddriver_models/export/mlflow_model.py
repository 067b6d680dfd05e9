"""The MLflow download: a zip of an MLflow "pyfunc" model, written without MLflow.

It predicts exactly as the service does, because it holds the service's own ONNX graph and the Python modules
that read rows and run that graph. Those are `serving/pyfunc.py` and all of ours that it imports:

    MLmodel, and three files that list the requirements
    data/    the graph, and a JSON file with the encoding and with how each column's cells are written
    code/    the modules

The modules' packages are renamed with a digest of their source, as in `bolddriver_1a2b3c4d_tables`. So they
can be loaded beside an installed bolddriver, and beside another release's download.
"""

import io
import json
import platform
import re
import subprocess
import sys
import zipfile
from functools import cache
from hashlib import sha256
from importlib.metadata import requires
from pathlib import Path

import numpy as np
import yaml

from bolddriver_tables.options import Description

from ..network.predicted import PredictedRows
from ..serving import pyfunc
from ..serving.predictor import rows_at_once
from ..serving.stored import StoredModel
from .rare_values import PublicModel

OUR_PACKAGES = re.compile(r"\bbolddriver_(?=(?:answers|models|tables)\b)")
"""Matches the prefix of our packages' names, in a path or in source code."""
NEEDED_LIBRARY = re.compile(r"(numpy|onnxruntime|pydantic|scipy)[<>=]")
"""Picks, among bolddriver's own requirements, those that the carried modules import."""
MLFLOW = "mlflow>=2.19"
"""Earlier releases cannot read a signature with the type `any`."""
MLFLOW_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}
LIST_MODULES = f"""
import json, sys, {pyfunc.__name__}
ours = [name for name in sys.modules if name.startswith("bolddriver_")]
print(json.dumps({{name: sys.modules[name].__file__ for name in ours}}))
"""
"""This script prints the file of each of our modules that importing the loader brings in."""


def make(model: StoredModel, description: Description) -> bytes:
    """Returns the zip, with rare values replaced by salted hashes (see `rare_values.py`)."""
    prefix, code = _code()
    public = PublicModel(model)
    facts = pyfunc.Facts(
        description=_of_inputs(description, public),
        encoding=public.encoding,
        salt=public.salt,
        rows_at_once=rows_at_once(model),
    )
    requirements = [MLFLOW, "pandas", *filter(NEEDED_LIBRARY.match, requires("bolddriver") or ())]
    python = platform.python_version()
    manifest = {
        "flavors": {
            "python_function": {
                "loader_module": OUR_PACKAGES.sub(prefix, pyfunc.__name__),
                "code": "code",
                "data": "data",
                "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
                "python_version": python,
            }
        },
        "signature": {"inputs": _input_schema(model), "outputs": _output_schema(model)},
        "metadata": {
            "task": model.card.task,
            "target": list(model.card.spec.targets),
            "classes": model.card.classes,
            "inputs": [{"column": code.column, "type": code.type} for code in model.encoding.inputs],
        },
    }
    conda = {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": requirements}]}
    virtualenv = {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    return _zipped(
        {
            "MLmodel": yaml.safe_dump(manifest),
            "requirements.txt": "".join(f"{each}\n" for each in requirements),
            "conda.yaml": yaml.safe_dump(conda),
            "python_env.yaml": yaml.safe_dump(virtualenv),
            f"data/{pyfunc.FACTS_FILE}": facts.model_dump_json(),
            f"data/{pyfunc.GRAPH_FILE}": model.read("graph"),
            **{f"code/{path}": source for path, source in code.items()},
        }
    )


def _input_schema(model: StoredModel) -> str:
    """Lists the input columns in a way that leaves all checking to our own reader.

    MLflow enforces a signature before the model sees a row. Under a definite type it would refuse a date as
    text, or a gap among whole numbers, so each column has the type `any`. It also drops the columns that are
    not listed, so each name is listed again behind a blank, which is how pandas reads the header `a, b`.
    """
    names = [blank + column for blank in ("", " ") for column in model.encoding.columns]
    return json.dumps([{"type": "any", "name": name, "required": False} for name in names])


def _output_schema(model: StoredModel) -> str:
    """Lists the columns of an answer and their types, by making a sample answer.

    A classifier's has a row for each class, since labels may be of mixed types. A regression's has one row.
    """
    target = model.encoding.target
    values = np.eye(len(target.classes)) if target.classes else np.array([target.guess])
    answer = PredictedRows(target, values, {"std": values} if model.networks.posterior else {})
    columns = []
    for name, cells in answer.flat().items():
        first, *others = {MLFLOW_TYPES[type(cell)] for cell in cells}
        columns.append({"type": "any" if others else first, "name": name, "required": True})
    return json.dumps(columns)


def _of_inputs(description: Description, public: PublicModel) -> Description:
    """Keeps only what it takes to read the inputs. The findings are left out, since they may quote cells."""
    codes = {code.column: code for code in public.encoding.inputs}
    notations = description.notations
    return Description(
        rows=description.rows,
        columns=[column for column in description.columns if column.name in codes],
        notations={
            name: public.notation(codes[name], notations[name]) for name in notations if name in codes
        },
    )


@cache
def _code() -> tuple[str, dict[str, str]]:
    """Returns the new prefix of our packages' names, and each needed module's source by its new path."""
    # A fresh process tells which modules the loader imports. This one has imported much else.
    listed = subprocess.run(
        [sys.executable, "-P", "-c", LIST_MODULES], capture_output=True, check=True
    ).stdout
    sources = {}
    for module, file in sorted(json.loads(listed).items()):
        ending = "/__init__.py" if Path(file).stem == "__init__" else ".py"
        sources[module.replace(".", "/") + ending] = Path(file).read_text("utf-8")
    prefix = f"bolddriver_{sha256(json.dumps(sources).encode()).hexdigest()[:8]}_"
    return prefix, {
        OUR_PACKAGES.sub(prefix, path): OUR_PACKAGES.sub(prefix, text) for path, text in sources.items()
    }


def _zipped(files: dict[str, str | bytes]) -> bytes:
    """Packs files that everyone may read. Their date is fixed, so the same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = 0o644 << 16  # A zip keeps Unix permissions in the upper 16 bits.
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
