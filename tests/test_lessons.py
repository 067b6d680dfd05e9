"""Each lesson runs, saves its plot, and shows what it says it does."""

from importlib import import_module
from pathlib import Path

import pytest

from bolddriver_models.methods.optimizers import OPTIMIZERS
from examples.lessons import common

CLAIMS = {
    "saturation": lambda squared, entropy: squared > 5 * entropy,
    "overfitting": lambda nothing, l2, dropout, more_rows: (
        nothing > max(l2, dropout) > min(l2, dropout) > more_rows
    ),
    "initialisation": lambda standard_normal, scaled: scaled > standard_normal + 0.2,
    "vanishing_gradient": lambda sigmoid, relu: sigmoid < 0.01 < 0.1 < relu,
    "xor_surface": lambda one, three, ten: one < min(three, ten),
    "early_stopping": lambda stopping, decay, neither: abs(stopping - decay) < 0.1 * (neither - decay),
    "spirals": lambda units, accuracy: units < 25 and accuracy == 1,
    "race": lambda sgd, *others: len(others) + 1 == len(OPTIMIZERS) and max(others[-5:]) < 0.03 < sgd,
}


def test_every_lesson_has_a_claim():
    assert {file.stem for file in Path(common.__file__).parent.glob("*.py")} == {"common", *CLAIMS}


@pytest.mark.parametrize("name", CLAIMS)
@pytest.mark.slow
def test_a_lesson(name, service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BOLDDRIVER_URL", service.url)
    findings = common.run(import_module(f"examples.lessons.{name}").lesson)
    assert CLAIMS[name](*findings.values()), findings
    assert Path(f"{name}.png").stat().st_size > 10_000
