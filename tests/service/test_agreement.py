"""The service, the client and every runnable download give the same answers, however a cell is spelled."""

import csv
import io
import unicodedata
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pytest

from bolddriver import Client
from tests.models.standalone import Downloads

ALPHABETS = ["abcdeß", "åéîõüñ", "αβγδσς", "абвгдё", "한국어말", "カパシヂ", "ab -’"]
RESPELLINGS = [
    str,
    str.upper,
    str.title,
    " {}".format,
    "{}\xa0\t".format,
    "\u200b{}".format,
    partial(unicodedata.normalize, "NFD"),
    "{}x".format,
    lambda _: "",
    lambda _: "NaN",
    lambda _: "Null",
]
VALUES = {
    "answer": (["yes", "No"], ["Y", "n", "TRUE", "false", "1", "0.0"]),
    "code": (["1", "2", "17", "other"], ["1.0", "17.0", " 2", "3"]),
    "genotype": (["AA", "Aa", "aa"], ["aA"]),
}
"""Those of training, and further ones."""


def random_columns(random, rows):
    """Training's columns, and later ones in other spellings. Both hold what a download takes."""
    values = dict(VALUES)
    for place, letters in enumerate(random.choice(ALPHABETS, 3)):
        words = [
            "".join(random.choice(list(letters), random.integers(3, 9)))
            for _ in range(random.choice([3, 60]))
        ]
        values[f"word {place}"] = ([*words, ""], [])
    trained = {name: random.choice(usual, rows).tolist() for name, (usual, _) in values.items()}
    later = {
        name: [random.choice(RESPELLINGS)(str(cell)) for cell in random.choice([*usual, *further], rows)]
        for name, (usual, further) in values.items()
    }
    offset, spread = 10.0 ** random.integers(0, 5), 10.0 ** random.integers(-2, 3)
    for columns in (trained, later):
        words = zip(
            *(random.permutation(columns[f"word {place}"]) for place in range(3)), range(rows), strict=True
        )
        columns["remark"] = [
            f"{first} {second} 😀 {third} and so on, {row}" for first, second, third, row in words
        ]
        columns["size"] = random.normal(offset, spread, rows).tolist()
        columns["income"] = [
            [each / 7, each / 7, "refused", np.nan][kind]
            for each, kind in enumerate(random.integers(4, size=rows))
        ]
        columns["when"] = (1.7e9 + random.integers(0, 10 ** random.integers(7, 9), rows)).tolist()
    later["remark"][:3] = "", "null", "Ça va? " * 15_000
    return trained, later


def as_rows(columns):
    dates = [datetime.fromtimestamp(each, UTC).isoformat() for each in columns["when"]]
    cells = zip(*(columns | {"when": dates}).values(), strict=True)
    return [
        {name: cell if cell == cell else None for name, cell in zip(columns, row, strict=True)}
        for row in cells
    ]


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bolddriver.BolddriverWarning")
@pytest.mark.parametrize("seed", range(3))
def test_all_ways_to_predict_agree_on_a_random_table(service, tmp_path, seed):
    random = np.random.default_rng(seed)
    trained, later = random_columns(random, 400)
    has_classes = seed % 2 == 0
    target = random.choice(["a", "b", "c"], 400) if has_classes else random.normal(size=400)
    dataset = service.upload(as_csv(as_rows(trained | {"y": target.tolist()})))
    # It learns noise by heart, so every input counts.
    spec = {"network": {"members": 2}, "validation": None, "epochs": 20}
    model = service.train(dataset_id=dataset["id"], target="y", **spec)["model_id"]

    def numbers(answers):
        return [list(each["probabilities"].values()) if has_classes else [each["value"]] for each in answers]

    rows = as_rows(later)
    expected = numbers(service.predict(model, rows=rows))
    assert np.std(expected, axis=0).min() > 0.02
    downloads = Downloads(partial(service.download, model), tmp_path)
    assert [entry["column"] for entry in downloads.metadata["onnx"]["inputs"]] == list(trained)
    (file := tmp_path / "later.csv").write_text(as_csv(rows), encoding="utf-8", newline="")
    with Client(service.url) as client:
        frame = client.predict(model, file)
    answers = downloads.run(later) | {
        "keras' predict": downloads.predict_by_the_recipe(later),
        "a file": numbers(service.predict(model, dataset_id=service.upload(file)["id"])),
        "the client": frame.drop("label", strict=False).to_numpy(),
    }
    for way, values in answers.items():
        np.testing.assert_allclose(values, expected, atol=1e-4, err_msg=way)
