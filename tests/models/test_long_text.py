"""The service and the downloads agree on a text that is longer than the part which is read."""

import numpy as np
import onnxruntime
import pytest

from bolddriver_models.encoding.statistics.ngrams import MOST_CHARACTERS
from bolddriver_models.serving.predictor import Predictor
from bolddriver_tables.cells.labels import encode_labels
from bolddriver_tables.options import Notation
from tests.models.support import train


def texts(cells):
    return encode_labels(cells, np.arange(len(cells)), "text", Notation())


@pytest.mark.slow
def test_a_text_whose_read_part_is_all_blanks():
    # Half of the rows are gaps, and the target says which. That gives the blank itself a large weight.
    notes = [f"note {row}" if row % 2 else "" for row in range(200)]
    target = np.arange(200) % 2 + np.random.default_rng(0).normal(0, 0.1, 200)
    model = train({"note": texts(notes), "y": target}, validation={"folds": 2}, epochs=10).stored()

    cells = [" " * MOST_CHARACTERS + "note", " " * (MOST_CHARACTERS - 2) + "note", "note 7", ""]
    expected = Predictor(model).predict({"note": texts(cells)}).values
    session = onnxruntime.InferenceSession(model.read("onnx"))
    found, *_ = session.run(None, {"note": np.array(cells)[:, None]})
    np.testing.assert_allclose(found, expected, atol=1e-5)
