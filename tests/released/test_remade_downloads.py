"""The npz and MLflow files that format 2 stored spelled out rare values. They are deleted and made again."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from tests.harness import Service, until
from tests.models.standalone import predict_with_numpy
from tests.released.record import reviews
from tests.released.test_released import FORMAT_1, FORMAT_2, recorded, unpack
from tests.service.test_rare_values import contents, load_mlflow_model

pytestmark = pytest.mark.slow


def test_stored_files_are_made_again_without_the_guests_who_came_once(tmp_path):
    data_dir, expected = unpack(FORMAT_2, tmp_path)
    (model,) = (each["id"] for each in recorded(expected, "models") if each["spec"]["target"] == "liked")
    stored = [path for format in ("npz", "mlflow") for path in data_dir.glob(f"blobs/models/*/{format}")]
    assert sum(b"guest 19" in contents(path.read_bytes()) for path in stored) == 2

    with Service(data_dir, key=expected["key"], workers=0) as api:
        until(lambda: not any(path.exists() for path in stored))
        npz, mlflow = (api.download(model, format) for format in ("npz", "mlflow"))
        as_released = {"If-None-Match": f'"{model}.npz"'}
        assert api.http.get(f"/v1/models/{model}/download?format=npz", headers=as_released).content == npz
        answers = api.predict(model, dataset_id=expected["predictable"][model])

    for found in map(contents, (npz, mlflow)):
        assert b"regular 19" in found
        assert not any(f"guest {number}".encode() in found for number in range(20))
    rows, probabilities = reviews(240), [list(each["probabilities"].values()) for each in answers]
    np.testing.assert_allclose(predict_with_numpy(npz, rows), probabilities, atol=1e-4)
    by_mlflow = load_mlflow_model(mlflow, tmp_path / "mlflow").predict(rows)
    np.testing.assert_allclose(by_mlflow.drop(columns="label"), probabilities, atol=1e-6)


def test_every_file_of_a_model_with_words_is_made_again(tmp_path):
    data_dir, expected = unpack(FORMAT_2, tmp_path)
    worded, plain, *_ = expected["downloads"]
    with closing(sqlite3.connect(data_dir / "bolddriver.db")) as database, database:
        add_word = "UPDATE models SET card = json_set(card, '$.inputs[0].words', json(?)) WHERE id = ?"
        database.execute(add_word, ('{"askmrsmith": 1e37}', worded))

    with Service(data_dir, key=expected["key"], workers=0) as api:
        sizes = [api.get(f"/v1/models/{model}")["downloads"] for model in (worded, plain)]
    kept = [{format for format, size in each.items() if size} for each in sizes]
    assert kept == [set(), {"keras", "onnx", "saved_model"}]


def test_a_model_that_never_counted_its_rows_spells_out_no_category(tmp_path):
    data_dir, expected = unpack(FORMAT_1, tmp_path)
    models = [each for each in recorded(expected, "models") if "town" in str(each["inputs"])]
    with Service(data_dir, key=expected["key"], workers=0) as api:
        for format in ("npz", "mlflow"):
            assert b"town 1" not in contents(api.download(models[0]["id"], format))
