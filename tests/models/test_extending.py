"""The examples of adding to the library work, and mypy checks the settings' names."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/extending"
TRAINING = """
import numpy as np
from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.table import Cells
from tests.models.support import train

texts = Cells("text", np.arange(60, dtype=np.int32), tuple("x" * length for length in range(1, 61)))
columns = {"remark": texts, "y": np.arange(60) / 7}
done = train(columns, loss="log_cosh", optimizer={"type": "clipped", "limit": 0.5}, network={"hidden": [4]})
assert np.abs(Predictor(done.stored()).predict({"remark": texts}).values[:, 0] - columns["y"]).mean() < 0.3
"""


@pytest.fixture
def library(tmp_path):
    """A copy with each example's file, and its name in its folder's list."""
    package = shutil.copytree(ROOT / "models/bolddriver_models", tmp_path / "bolddriver_models")
    examples = sorted(EXAMPLES.rglob("*.py"))
    assert len(examples) == 3
    for example in examples:
        file = shutil.copyfile(example, package / example.relative_to(EXAMPLES))
        registry = file.with_name("__init__.py")
        registry.write_text(re.sub(r'\[(?=\s*")', f'["{file.stem}", ', registry.read_text()))
    return package


def test_an_optimizer_a_loss_and_a_column_type_take_a_file_and_a_line_each(library):
    env = os.environ | {"PYTHONPATH": str(library.parent)}
    subprocess.run([sys.executable, "-c", TRAINING], env=env, cwd=ROOT, check=True)


def test_a_misspelt_setting_is_a_type_error(library):
    optimizer = library / "methods/optimizers/clipped.py"
    optimizer.write_text(optimizer.read_text().replace("-self.limit", "-self.lmit"))
    options = ["--strict", "--ignore-missing-imports", "--follow-imports=silent"]
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *options, optimizer],
        cwd=library.parent,
        capture_output=True,
        text=True,
    )
    assert re.findall(r'error: "(\w+)" has no attribute "(\w+)"', checked.stdout) == [("Clipped", "lmit")]
