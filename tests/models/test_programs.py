"""What is compiled and when, and that every way to run the loop gives the same model."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_models import backend
from bolddriver_models.engine import loop, objective, programs
from bolddriver_models.engine.batches import RowLists, WholeBatch
from bolddriver_models.engine.examples import SPARE_CELLS, Examples, capacity
from bolddriver_models.training.warm_up import WARM_UP_JOBS, warm_up
from bolddriver_tables.table import Cells
from tests.models.data import blobs, curve, resolved
from tests.models.support import assert_same_run, start, train, train_in_pieces


def mixed(rows, numbers, classes=3):
    random = np.random.default_rng(rows)
    y = np.arange(rows) % classes
    columns = {f"x{place}": y * random.random() + random.normal(size=rows) for place in range(numbers)}
    return columns | {"kind": random.choice(["a", "b", "c"], rows), "y": y}


@pytest.fixture
def traces(monkeypatch):
    """Gets an entry whenever the loop is traced."""
    seen = []
    advance = loop.Loop.advance
    monkeypatch.setattr(loop.Loop, "advance", lambda *arguments: seen.append(1) or advance(*arguments))
    return seen


def test_the_default_job_and_its_twin_on_a_table_of_another_shape_trace_nothing(traces):
    train(mixed(90, 2), epochs=2)
    traces.clear()
    done = train(mixed(1300, 7, classes=4), epochs=2)
    train(mixed(200, 4), epochs=2, network={"screening": "always"})
    assert not traces
    assert done.history[-1].validation_accuracy > 0.4


def test_tables_with_target_statistics_share_the_graph_of_those_without(traces):
    columns = mixed(600, 2)
    train(columns, epochs=2)
    traces.clear()
    notes = Cells("text", columns["y"].astype(np.int32), ("a fine day", "it was poor", "so so, I think"))
    for table in (columns | {"note": notes}, {"note": notes, "y": columns["y"]}):
        done = train(table, epochs=4, batch_size=64)
        assert done.trainer.data.cross_fitted
    assert not traces
    assert done.history[-1].validation_accuracy > 0.9


def test_on_the_cpu_the_padded_table_is_not_copied_again():
    table = np.ones((100, 3), np.float32)
    padded = Examples(table, table).padded("float32")
    assert np.shares_memory(memoryview(padded.placed().features), padded.features)


@pytest.mark.slow
def test_after_the_warm_up_a_first_job_of_either_task_traces_nothing(traces):
    programs.interpreted_program.cache_clear()
    for each in WARM_UP_JOBS:
        warm_up(*each)
    assert len(traces) == 2
    train(mixed(300, 5, classes=2))
    train(mixed(300, 5) | {"y": np.linspace(0, 1, 300)})
    assert len(traces) == 2


@pytest.mark.parametrize("rows", [100, 1000, 5000, 30_000])
def test_the_warm_up_has_the_batch_sizes_of_default_jobs(rows):
    for columns in (mixed(rows, 2), curve(rows)):
        assert resolved(columns).spec.batch_size in {size for _, size in WARM_UP_JOBS}


def test_an_interpreted_job_resumes_mid_epoch():
    table = mixed(150, 3)
    assert_same_run(train(table, epochs=4), train_in_pieces(table, 1, epochs=4))


@pytest.mark.slow
@pytest.mark.parametrize(
    "table",
    [mixed(150, 9), pytest.param(curve(3000), marks=pytest.mark.slow)],
    ids=["wider than its layers", "narrower"],
)
def test_interpreting_and_compiling_agree(table, monkeypatch):
    monkeypatch.setattr(programs, "compiled_program", compiling := Mock(wraps=programs.compiled_program))
    interpreted = train(table, epochs=2)
    assert not compiling.called
    monkeypatch.setattr(programs, "PASSES_FOR_COMPILING", 0)
    compiled = train(table, epochs=2)
    assert compiling.called
    for field in ("train_loss", "validation_loss", "gradient_norms"):
        np.testing.assert_allclose(interpreted.column(field), compiled.column(field), rtol=0.02)
    np.testing.assert_allclose(interpreted.predict(table), compiled.predict(table), atol=0.03)


def test_a_long_job_is_compiled(monkeypatch):
    monkeypatch.setattr(backend, "jit", jit := Mock(wraps=backend.jit))
    network = {"hidden": [13]}  # No other test has left a compiled program of this size.
    start(curve(), network=network, epochs=100)
    assert not jit.called
    start(curve(), network=network, epochs=100_000)
    assert jit.called


@pytest.mark.slow
def test_the_loops_of_fixed_count_for_a_gpu_give_the_same_weights(monkeypatch):
    table = blobs(1500)
    spec = {"network": {"type": "mlp", "hidden": [3]}, "batch_size": 50, "epochs": 3}
    usual = train(table, **spec)
    monkeypatch.setattr(backend, "uses_gpu", lambda: True)
    monkeypatch.setattr(objective, "CHUNK_CELLS_ON_A_GPU", 1)
    # A cache of its own keeps the programs for a GPU apart from the usual ones.
    monkeypatch.setattr(programs, "compiled_program", cache(programs.compiled_program.__wrapped__))
    fixed = train(table, **spec)
    np.testing.assert_allclose(fixed.weights, usual.weights, atol=1e-5)
    np.testing.assert_allclose(fixed.column("validation_loss"), usual.column("validation_loss"), rtol=1e-5)
    assert_same_run(fixed, train_in_pieces(table, 5, **spec))


@pytest.mark.parametrize("batch_size", [32, 1000, 3000, 8192, 32_768, 100_000])
def test_a_gpu_throws_away_steps_only_at_the_end_of_an_epoch(batch_size, monkeypatch):
    monkeypatch.setattr(backend, "uses_gpu", lambda: True)
    window, block = loop.window_and_block(2**20, batch_size)
    assert window > 0 and window % block == 0
    assert block > 1 or batch_size >= loop.SHUFFLED_AT_ONCE


def test_a_gpu_validates_on_little_more_than_the_held_out_rows(monkeypatch):
    monkeypatch.setattr(backend, "uses_gpu", lambda: True)
    table = np.zeros((1_000_000, 1), np.float32)
    held_out = RowLists.of([np.arange(50_000)], None, "float32", table_rows=len(table))
    batch = WholeBatch.of(Examples(table, table).padded("float32").placed(), held_out)
    computed = batch.sum(lambda chunk: chunk.features.shape[1], 0, most_rows=len(table))
    assert 50_000 <= int(computed) < 75_000


@pytest.mark.quick
@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 20_000_000), st.integers(1, 20_000))
def test_padding_wastes_little_memory(rows, width):
    spare = capacity(rows, width) - rows
    assert spare >= 0
    assert spare * width <= SPARE_CELLS or spare <= rows / 8


JOBS = """
import hashlib, pathlib, sys
from bolddriver_models.training import device
dump, programs, *tables = sys.argv[1:]
device.prepare(programs=pathlib.Path(programs))
from tests.models.data import curve
from tests.models.support import train
for seed, rows in map(eval, tables):
    network = {"type": "mlp", "hidden": [3], "shortcuts": True, "members": 2}
    numbers = {"optimizer": {"learning_rate": seed / 100}, "regularization": {"l2": seed}, "epochs": seed}
    done = train(curve(rows, seed), network=network, seed=seed, batch_size=32, **numbers)
    compiled = len(list(pathlib.Path(dump).glob("*before_optimizations.txt")))
    print(compiled, hashlib.sha256(done.networks.weights).hexdigest())
"""


def work(folder, *tables):
    """A new process trains on each (seed, rows). Gives the count of compiled programs, and the weights."""
    dump = tempfile.mkdtemp(dir=folder)
    env = os.environ | {"XLA_FLAGS": f"--xla_dump_to={dump} --xla_dump_hlo_as_text"}
    command = [sys.executable, "-c", JOBS, dump, folder / "kept programs", *map(str, tables)]
    lines = subprocess.check_output(command, env=env, cwd=Path(__file__).parents[2], text=True).splitlines()
    return [(int(count), weights) for count, weights in map(str.split, lines)]


@pytest.mark.slow
def test_other_numbers_another_count_of_rows_and_a_restart_compile_nothing(tmp_path):
    _, first, *others = work(tmp_path, (1, 100), (1, 300), (2, 300), (3, 900))
    assert [count for count, _ in (first, *others)] == [2, 2, 2]
    # This process has not traced the first table's program before it, so TensorFlow's counters differ.
    assert work(tmp_path, (1, 300)) == [(0, first[1])]


DEFAULT_JOBS = """
import hashlib, pathlib, sys
from unittest.mock import patch
from bolddriver_models.training import device
programs, *tasks = sys.argv[1:]
device.prepare(programs=pathlib.Path(programs))
from bolddriver_models.engine.loop import Loop
from tests.models.data import blobs, curve
from tests.models.support import train
for task in tasks:
    with patch.object(Loop, "advance", autospec=True, side_effect=Loop.advance) as tracing:
        done = train({"blobs": blobs, "curve": curve}[task](100), epochs=2)
    print(tracing.call_count, hashlib.sha256(done.networks.weights).hexdigest())
"""


@pytest.mark.slow
def test_a_new_process_traces_nothing_that_others_have_and_gets_the_same_weights(tmp_path):
    def default_jobs(*tasks):
        command = [sys.executable, "-c", DEFAULT_JOBS, tmp_path, *tasks]
        return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).split()

    # Each graph is the first of its process, so TensorFlow gave the functions of both the same names.
    (_, of_blobs), (traced, of_curve) = default_jobs("blobs"), default_jobs("curve")
    assert traced == "1"
    assert default_jobs("curve", "blobs") == ["0", of_curve, "0", of_blobs]
