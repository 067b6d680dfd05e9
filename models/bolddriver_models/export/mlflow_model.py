"""An MLflow model: the service's own graph, and its own code for reading rows and running that.

The code gets package names that are made from its digest. So it can be loaded beside an installed bolddriver,
and beside another release's download.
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

import yaml

from bolddriver_tables.options import Description

from ..serving import pyfunc
from ..serving.predictor import rows_at_once
from ..serving.stored import StoredModel

OUR_PACKAGES = re.compile(r"\bbolddriver_(?=(?:answers|models|tables)\b)")
LIBRARIES = re.compile(r"(numpy|onnxruntime|pydantic|scipy)[<>=]")
"""Those of our own requirements that the code imports."""
LIST_MODULES = f"""
import json, sys, {pyfunc.__name__}
ours = [name for name in sys.modules if name.startswith("bolddriver_")]
print(json.dumps({{name: sys.modules[name].__file__ for name in ours}}))
"""


def make(model: StoredModel, description: Description) -> bytes:
    prefix, code = _code()
    facts = pyfunc.Facts(
        description=_of_inputs(description, model.encoding.columns),
        encoding=model.encoding,
        rows_at_once=rows_at_once(model),
    )
    requirements = ["mlflow", "pandas", *filter(LIBRARIES.match, requires("bolddriver") or ())]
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
        # Without a signature, under which MLflow would refuse a date as text or a gap among whole numbers.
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


def _of_inputs(description: Description, inputs: list[str]) -> Description:
    """The reader's findings may quote cells, and the other columns are nobody's business."""
    wanted = set(inputs)
    return Description(
        rows=description.rows,
        columns=[column for column in description.columns if column.name in wanted],
        notations={name: each for name, each in description.notations.items() if name in wanted},
    )


@cache
def _code() -> tuple[str, dict[str, str]]:
    """The new prefix of our packages' names, and each module that the loader needs by its new path."""
    # A fresh process, because this one has imported much else.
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
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
