"""The folder of compiled programs stays small, and damage to it costs no job."""

import errno
import os
import shutil
from importlib.util import find_spec, module_from_spec
from unittest.mock import Mock

import pytest

from tests.harness import PENGUINS, Service
from tests.service.workloads import SMALL


def flip_bytes(file):
    content = bytearray(file.read_bytes())
    for place in range(len(content) // 2, len(content), 997):
        content[place] ^= 1
    file.write_bytes(content)


def put_a_folder_in_its_place(file):
    """Unlike a file without permissions, this is unreadable for root too."""
    file.unlink()
    file.mkdir()


def spoil_and_lose_the_checksum(file):
    file.write_bytes(b"\xff" * 100)
    file.with_name(f"{file.name}.sha256").unlink()


def put_a_file_in_place_of_the_folder(file):
    shutil.rmtree(file.parent)
    file.parent.touch()


DAMAGES = [
    flip_bytes,
    lambda file: os.truncate(file, file.stat().st_size // 2),
    lambda file: file.write_bytes(b"\xff" * 100),
    put_a_folder_in_its_place,
]


@pytest.fixture
def kept_programs():
    """Loads a copy of the module, so that the folder which a test gives it does not outlast the test."""
    spec = find_spec("bolddriver_models.backend.kept_programs")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def compile_into(kept_programs, file):
    kept_programs.guarded(lambda: file.write_bytes(bytes(10)))
    kept_programs.check()
    # Two writes can fall within one tick of the file system's clock.
    os.utime(file, (0, ord(file.name)))
    return file


@pytest.mark.parametrize("damage", DAMAGES)
def test_only_the_damaged_program_is_deleted(kept_programs, damage, tmp_path):
    folder = kept_programs.keep_in(tmp_path, "setup")
    damaged, sound = (compile_into(kept_programs, folder / name) for name in "ab")
    damage(damaged)
    kept_programs.check()
    assert [damaged.exists(), sound.exists()] == [False, True]


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_graph_is_traced_once_for_each_key_unless_its_file_is_damaged(kept_programs, damage, tmp_path):
    folder = kept_programs.keep_in(tmp_path, "setup")
    graph = list(range(1000))
    assert kept_programs.recall("a", lambda: graph) == graph
    [file] = folder.iterdir()
    assert kept_programs.recall("a", lambda: "traced again") == graph
    assert kept_programs.recall("b", lambda: "another") == "another"
    damage(file)
    assert kept_programs.recall("a", lambda: "traced again") == "traced again"


def test_other_code_traces_its_own_graphs(kept_programs, tmp_path):
    (tmp_path / "library").mkdir()
    kept_programs.__file__ = tmp_path / "library" / "backend" / "kept_programs.py"
    for code, expected in [("a = 1", "first"), ("a = 2", "second")]:
        (tmp_path / "library" / "loop.py").write_text(code)
        kept_programs.keep_in(tmp_path / "programs", "setup")
        assert kept_programs.recall("key", Mock(return_value=expected)) == expected


def test_only_the_newest_programs_are_kept(kept_programs, tmp_path, monkeypatch):
    monkeypatch.setattr(kept_programs, "MOST_BYTES", 25)
    for setup, name in [("old", "a"), ("new", "b"), ("old", "c"), ("new", "d")]:
        compile_into(kept_programs, kept_programs.keep_in(tmp_path, setup) / name)
    assert sorted(file.name for file in tmp_path.glob("*/*")) == ["c", "c.sha256", "d", "d.sha256"]


def test_another_error_leaves_the_programs_alone(kept_programs, tmp_path):
    import tensorflow as tf

    file = compile_into(kept_programs, kept_programs.keep_in(tmp_path, "setup") / "a")
    call = Mock(side_effect=tf.errors.ResourceExhaustedError(None, None, "OOM"))
    with pytest.raises(tf.errors.ResourceExhaustedError):
        kept_programs.guarded(call)
    assert file.exists()
    assert call.call_count == 1


def test_a_full_disk_gets_the_programs_room_and_is_then_reported_as_such(kept_programs, tmp_path):
    file = compile_into(kept_programs, kept_programs.keep_in(tmp_path, "setup") / "a")
    full = RuntimeError(f"{file}; {os.strerror(errno.ENOSPC)}")
    assert kept_programs.guarded(Mock(side_effect=[full, "done"])) == "done"
    assert not file.exists()
    with pytest.raises(OSError) as raised:
        kept_programs.guarded(Mock(side_effect=full))
    assert raised.value.errno == errno.ENOSPC


def test_nothing_is_kept_where_no_folder_can_be_made(kept_programs, tmp_path):
    (tmp_path / "file").touch()
    assert kept_programs.keep_in(tmp_path / "file" / "programs", "setup") is None


@pytest.mark.slow
def test_the_next_job_succeeds_whatever_the_damage(tmp_path):
    damages = [*DAMAGES, spoil_and_lose_the_checksum, put_a_file_in_place_of_the_folder]

    def loss(service, units):
        network = {"type": "mlp", "hidden": [units]}
        job = service.train(dataset_id=dataset_id, target="species", **SMALL | {"network": network})
        return service.history(job["id"])[-1]["train_loss"]

    def programs():
        return set(tmp_path.glob("programs/*/*.pb"))

    # A first worker compiles one program for each damage. The second has none of them in its memory.
    losses, files = [], []
    with Service(tmp_path) as service:
        dataset_id = service.upload(PENGUINS)["id"]
        for units in range(2, len(damages) + 2):
            before = programs()
            losses.append(loss(service, units))
            files.append(max(programs() - before, key=os.path.getmtime))
    with Service(tmp_path) as service:
        for units, (damage, file, expected) in enumerate(zip(damages, files, losses, strict=True), start=2):
            if damage is put_a_file_in_place_of_the_folder:
                assert "Restarting, since the compiled programs" in service.output
            else:
                assert "Restarting" not in service.output
            damage(file)
            assert loss(service, units) == expected
