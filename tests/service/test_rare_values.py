"""No download spells out a value that fewer than five rows had, and each still predicts for such a value."""

import io
import json
import zipfile
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from bolddriver_answers.models import Format
from bolddriver_models.serving.pyfunc import FrameModel
from tests.models.standalone import Downloads, predict_with_numpy

pytestmark = pytest.mark.slow

GUESTS = {"Ada Lovelace": 1, "Grace Hopper": 4, "Frequent Flyer": 5}
WORDS = {"ask hamming": 3, "refused": 5}
STRAY = {"income": "phone dijkstra", "day": "knuth's birthday"}
RARE = ["lovelace", "hopper", "hamming", "dijkstra", "knuth", "visitor"]


def visits(rows=200):
    """Every kind of column that keeps words: a large category, a small one, numbers and dates."""
    random = np.random.default_rng(0)

    def column(counts, others):
        listed = [value for value, count in counts.items() for _ in range(count)]
        return [*listed, *others[len(listed) :]]

    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, rows), "D")
    frame = pd.DataFrame(
        {
            "guest": column(GUESTS, [f"Visitor {row % 90}" for row in range(rows)]),
            "host": column(GUESTS, random.choice(["north", "south"], rows)),
            "income": column(WORDS, random.normal(50, 9, rows).round(2)),
            "day": days.strftime("%Y-%m-%d"),
            "bill": random.normal(size=rows),
        }
    )
    frame.loc[rows - 1, list(STRAY)] = list(STRAY.values())
    return frame


def contents(download):
    """All bytes of a file in lower case, unpacked if it is a zip."""
    if not zipfile.is_zipfile(io.BytesIO(download)):
        return download.lower()
    archive = zipfile.ZipFile(io.BytesIO(download))
    return b"".join(map(archive.read, archive.namelist())).lower()


def load_mlflow_model(download, folder):
    zipfile.ZipFile(io.BytesIO(download)).extractall(folder)
    return FrameModel(folder / "data")


@pytest.fixture(scope="module")
def trained(service):
    dataset = service.upload(visits().to_csv(index=False))["id"]
    spec = {"network": {"type": "tabular", "hidden": [4]}, "validation": None, "epochs": 10}
    model = service.train(dataset_id=dataset, target="bill", **spec)["model_id"]
    inputs = {each["column"]: each for each in service.get(f"/v1/models/{model}")["inputs"]}
    assert [each["type"] for each in inputs.values()] == ["category", "category", "number", "date"]
    assert set(inputs["income"]["words"]) == set(WORDS)
    expected = [row["value"] for row in service.predict(model, dataset_id=dataset)]
    return {format: service.download(model, format) for format in get_args(Format)}, expected


@pytest.mark.parametrize("format", get_args(Format))
def test_no_file_spells_out_a_rare_value(trained, format):
    files, _ = trained
    found = contents(files[format])
    assert b"refused" in found
    assert [word for word in RARE if word.encode() in found] == []


def test_the_npz_file_still_spells_out_what_five_rows_had(trained):
    files, _ = trained
    about = json.loads(np.load(io.BytesIO(files["npz"]))["metadata"].item())
    ranks = about["encoding"]["inputs"][1]["category"]["ranks"]
    assert {value for value in ranks if not value.startswith("#")} == {"north", "south", "frequent flyer"}
    assert sorted(ranks.values()) == [1, 2, 3, 4, 5]


def test_every_file_predicts_for_rare_values_as_the_service_does(trained, tmp_path):
    files, expected = trained
    frame = visits()
    seconds = (pd.to_datetime(frame["day"], errors="coerce") - pd.Timestamp(0)).dt.total_seconds()
    columns = frame.assign(day=seconds).replace({STRAY["income"]: np.nan})
    predicted = Downloads(files.get, tmp_path).run(columns) | {
        "npz": predict_with_numpy(files["npz"], columns),
        "mlflow": load_mlflow_model(files["mlflow"], tmp_path / "mlflow").predict(frame).to_numpy(),
    }
    for format, values in predicted.items():
        np.testing.assert_allclose(values[:, 0], expected, atol=1e-4, err_msg=format)
