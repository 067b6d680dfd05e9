"""Effect curves, segments and the report, through HTTP, the client and the command line."""

import hashlib
import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

from bolddriver import Client
from bolddriver.cli.output import written
from bolddriver.cli.review import print_segments
from bolddriver_answers.figures import figure
from tests.harness import refused, run, succeeded
from tests.interfaces.policies import HOSTILE, INPUTS, RARE, policies, train

# Its five default models take half a minute to train.
pytestmark = pytest.mark.slow

TABLE = policies()
KINDS = ["cost", "claim", "band", "both", "labels"]
CSV = TABLE.to_csv(index=False)


@pytest.fixture(scope="module")
def table(service):
    return service.upload(CSV, "policies.csv")["id"]


@pytest.fixture(scope="module")
def models(service, table):
    return {
        "cost": train(service, table, "cost", row_weights="exposure", name=HOSTILE),
        "claim": train(service, table, "claim", row_weights="exposure"),
        "band": train(service, table, "band"),
        "both": train(service, table, ["cost", "visits"]),
        "labels": train(service, table, ["claim", "old"]),
    }


def plain(service, model_id, frame, names):
    """Gives the plain predictions of these targets or classes, as an array [rows, names]."""
    answers = service.predict(model_id, rows=json.loads(frame[INPUTS].to_json(orient="records")))
    if "probabilities" in answers[0]:
        return np.array([[each["probabilities"][name] for name in names] for each in answers])
    return np.array([each["value"] for each in answers]).reshape(len(frame), -1)


def get(service, model_id, route, **params):
    return service.http.get(f"/v1/models/{model_id}/{route}", params=params)


def answered(service, model_id, route, **params):
    return succeeded(get(service, model_id, route, **params)).json()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("column", INPUTS)
def test_a_curve_is_the_mean_of_plain_predictions(service, models, kind, column):
    effect = answered(service, models[kind], "effects", column=column)
    assert effect["column"] == column
    assert len(effect["values"]) == len(effect["predictions"]) >= 5
    points = [*zip(effect["values"], effect["predictions"], strict=True)][::7]
    assert ("gap" in effect) == (column == HOSTILE)
    points += [(None, effect["gap"])] if "gap" in effect else []
    spread = TABLE[effect["names"]].std().to_numpy() if kind in ("cost", "both") else 0.5
    weights = TABLE.exposure if kind in ("cost", "claim") else None
    for value, prediction in points:
        of_rows = plain(service, models[kind], TABLE.assign(**{column: value}), effect["names"])
        assert np.max(np.abs(prediction - np.average(of_rows, axis=0, weights=weights)) / spread) < 0.05
        assert isinstance(prediction, list) == (kind in ("band", "both", "labels"))


def test_a_curve_is_exact_where_the_model_keeps_all_its_rows(service):
    few = TABLE[:125]
    dataset_id = service.upload(few.to_csv(index=False), types={"dealer": "category"})["id"]
    model_id = train(service, dataset_id, "cost", validation=None, row_weights="exposure")
    values = [few.dealer[0], "dealer b unheard of", None]
    effect = answered(service, model_id, "effects", column="dealer", values=json.dumps(values))
    expected = [
        np.average(plain(service, model_id, few.assign(dealer=value), ["cost"])[:, 0], weights=few.exposure)
        for value in values
    ]
    assert (effect["values"], effect["predictions"]) == (values, pytest.approx(expected, rel=1e-5))
    refused(get(service, model_id, "segments", by="sex"), 409)
    assert "No rows were held out" in service.download(model_id, "report").decode()


def rows_of(segment, cells):
    if segment["value"] is None:
        return cells.isna()
    return (
        cells.between(segment["start"], segment["end"]) if "start" in segment else cells == segment["value"]
    )


@pytest.mark.parametrize("by", ["sex", "age", "start", HOSTILE])
def test_a_files_segments_are_those_of_plain_predictions(service, models, by):
    new = policies(500, seed=1)
    new.loc[:9, "claim"] = None
    request = {"dataset_id": service.upload(new.to_csv(index=False))["id"], "by": by, "threshold": 0.3}
    answer = service.post(f"/v1/models/{models['claim']}/evaluate", request)
    new = new.assign(chance=plain(service, models["claim"], new, ["yes"])[:, 0])[10:]
    assert sum(each["rows"] for each in answer["segments"]) == answer["rows"] == 490
    for segment in answer["segments"]:
        rows = new[rows_of(segment, new[by])]
        negatives = rows[rows.claim == "no"]
        assert segment["rows"] == segment["metrics"]["rows"] == len(rows)
        assert segment["mean_prediction"] == pytest.approx(
            np.average(rows.chance, weights=rows.exposure), 1e-4
        )
        assert segment["mean_target"] == pytest.approx(np.average(rows.claim == "yes", weights=rows.exposure))
        expected = np.average(negatives.chance >= 0.3, weights=negatives.exposure)
        assert segment["false_positive_rate"] == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["cost", "both"])
def test_held_out_segments_are_those_of_the_held_out_predictions(service, models, kind):
    held_out = pd.DataFrame(service.get(f"/v1/models/{models[kind]}/held_out")["predictions"])
    answer = answered(service, models[kind], "segments", by="sex")
    assert len(answer["segments"]) == 3
    for segment in answer["segments"]:
        rows = held_out[rows_of(segment, TABLE.sex[held_out.row]).to_numpy()]
        for field, column in (("mean_prediction", "value"), ("mean_target", "actual")):
            expected = np.average(rows[column].tolist(), 0, rows.get("weight"))
            assert segment[field] == pytest.approx(expected.tolist())


def test_each_label_has_its_threshold_and_leaves_out_its_gaps(service, models):
    held_out = pd.json_normalize(service.get(f"/v1/models/{models['labels']}/held_out")["predictions"])
    rows = (
        TABLE.iloc[held_out.row].assign(chance=held_out["probabilities.old"].to_numpy()).dropna(subset="old")
    )
    answer = answered(service, models["labels"], "segments", by="sex", threshold='{"old": 0.1}')
    assert answer["threshold"] == {"claim": 0.5, "old": 0.1}
    for segment in answer["segments"]:
        own = rows[rows_of(segment, rows.sex)]
        assert len(own) < segment["rows"]
        assert segment["mean_prediction"][1] == pytest.approx(own.chance.mean())
        assert segment["mean_target"][1] == pytest.approx(np.mean(own.old == "yes"))
        assert segment["flagged"][1] == pytest.approx(np.mean(own.chance >= 0.1))


def test_what_cannot_be_answered_is_refused_by_its_field(service, models, table):
    cost = models["cost"]
    for route, params, pointer in [
        ("effects", {"column": "sex"}, "/column"),
        ("effects", {"column": "age", "values": "3"}, "/values"),
        ("effects", {"column": "age", "values": '["old"]'}, "/values"),
        ("segments", {"by": "sx"}, "/by"),
        ("segments", {"by": "sex", "threshold": 0.5}, "/threshold"),
    ]:
        assert refused(get(service, cost, route, **params), 422)["errors"][0]["pointer"] == pointer
    refused(
        service.http.post(f"/v1/models/{cost}/evaluate", json={"dataset_id": table, "threshold": 0.5}), 422
    )


def test_a_score_at_a_threshold_counts_the_labels_that_a_prediction_gives(service, models):
    new = policies(300, seed=1)
    dataset = service.upload(new.to_csv(index=False))["id"]
    for kind, threshold in (("claim", 0.1), ("labels", {"claim": 0.1})):
        request = {"dataset_id": dataset, "threshold": threshold}
        predictions = service.predict(models[kind], **request)
        is_flagged = np.array(
            [row.get("label") == "yes" or "claim" in row.get("labels", []) for row in predictions]
        )
        usual = service.evaluate(models[kind], dataset)
        scored = service.post(f"/v1/models/{models[kind]}/evaluate", request)
        assert scored["threshold"] == threshold
        assert scored["log_loss"] == pytest.approx(usual["log_loss"])
        assert scored["accuracy"] != usual["accuracy"]
        own = scored["per_target"]["claim"] if kind == "labels" else scored
        assert own["confusion_matrix"] == confusion_matrix(new.claim == "yes", is_flagged).tolist()


def test_a_model_outlives_its_files_and_its_report_quotes_no_rare_cell(service):
    later = policies(300, seed=2).replace({"South": "D'Artagnan Manor"})
    training = TABLE.copy()
    training.loc[5, "cost"] = 987654
    contents = [frame.to_csv(index=False) for frame in (training, later)]
    first, second = (service.upload(content, "<b>.csv")["id"] for content in contents)
    model_id = train(service, first, "cost", validation={"dataset_id": second}, scaling={"target": "robust"})
    segments = answered(service, model_id, "segments", by="region")["segments"]
    assert {each["value"]: each["rows"] for each in segments} == later.region.value_counts().to_dict()
    effect = answered(service, model_id, "effects", column="region")
    assert set(RARE) < set(effect["values"])
    said = json.dumps(service.get(f"/v1/models/{model_id}")["findings"])
    assert "Artagnan" in said
    assert "987,654" in said

    for dataset_id in (first, second):
        service.http.delete(f"/v1/datasets/{dataset_id}").raise_for_status()
    assert answered(service, model_id, "effects", column="region") == effect
    assert "gone" in refused(get(service, model_id, "segments", by="region"), 409)["detail"]
    report = service.download(model_id, "report").decode()
    assert all(hashlib.sha256(content.encode()).hexdigest() in report for content in contents)
    assert "North" in report
    assert "<b>.csv" not in report
    assert not re.search("lovelace|babbage|artagnan|987,?654", report, re.IGNORECASE)


def test_segments_are_refused_once_the_rows_have_moved(service):
    lines = CSV.splitlines(keepends=True)
    dataset_id = service.upload("".join([lines[0], *lines[1:100], lines[0], *lines[100:]]), header_line=101)[
        "id"
    ]
    model_id = train(service, dataset_id, "cost")
    answered(service, model_id, "segments", by="sex")
    succeeded(service.http.patch(f"/v1/datasets/{dataset_id}", json={"header_line": 1}))
    assert "another way" in refused(get(service, model_id, "segments", by="sex"), 409)["detail"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_is_an_attachment_whose_names_stay_text(service, models, kind):
    answer = get(service, models[kind], "download", format="report")
    assert answer.headers["Content-Disposition"] == f'attachment; filename="{models[kind]}.html"'
    assert answer.headers["Content-Security-Policy"] == "sandbox allow-scripts"
    assert "<img" not in answer.text
    assert HOSTILE in html.unescape(answer.text)
    judged = service.get(f"/v1/models/{models[kind]}")["metrics"]["validation"]
    main = judged.get("main", "rmse" if kind == "cost" else "log_loss")
    assert re.search(
        rf"<b>{figure(judged[main])}</b></td>\s*<td>.*</td>\s*<td>{figure(judged['baseline'][main])}<",
        answer.text,
    )


def test_a_constraint_shows_in_the_curve_and_in_the_report(service, table):
    model_id = train(service, table, "claim", monotone={"age": "decreasing"})
    assert np.all(np.diff(answered(service, model_id, "effects", column="age")["predictions"]) <= 1e-6)
    report = " ".join(service.download(model_id, "report").decode().split())
    assert "As <b>age</b> rises, the probability of yes never rises: it is monotone decreasing." in report


def test_the_client_and_the_command_line(service, models, tmp_path):
    claim = models["claim"]
    with Client(service.url) as client:
        assert client.effects(claim, "age", np.array([20, 45])).values == [20, 45]
        assert client.segments(claim, "sex", threshold=0).segments[0].flagged == 1
        assert len(client.evaluate(claim, policies(90, seed=3), by="sex").segments) == 3
        assert client.download(claim, tmp_path / "a.html").read_bytes() == service.download(claim, "report")

    def printed(*arguments):
        done = run(*arguments, "--url", service.url, data_dir=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "new.csv").write_text(policies(90, seed=3).to_csv(index=False))
    assert re.search(r"North +[\d.]+ +[\d.]+ +[\d.]+", printed("models", "effects", models["band"], "region"))
    assert "Means of visits" in printed("models", "segments", models["both"], "--by", "sex")
    by_sex = printed("evaluate", claim, str(tmp_path / "new.csv"), "--by", "sex", "--threshold", "0.2")
    assert re.search(r"flagged from 0.2 up.*false positives.*\(empty\)", by_sex, re.DOTALL)


def test_a_report_names_no_group(service, table):
    model_id = train(service, table, "cost", validation={"group_by": "dealer", "folds": 3})
    report = service.download(model_id, "report").decode()
    assert "Rows with the same dealer" in report
    assert "North" in report
    assert not re.search(r"dealer [ab] no", report)


@pytest.mark.parametrize(("kind", "name"), [("labels", "old"), ("both", "visits")])
def test_each_of_several_targets_has_its_own_rows_and_score_in_a_segment(service, models, kind, name, capsys):
    with Client(service.url) as client:
        answer = client.segments(models[kind], "sex")
    print_segments(answer)
    lines = capsys.readouterr().out.split(f"Means of {name}")[1].splitlines()[2:]
    for segment, line in zip(answer.segments, lines, strict=False):
        own = segment.metrics.per_target[name]
        score = getattr(own, own.main_name)
        lower, upper = (end[1] for end in segment.intervals["per_target"])
        assert lower < score < upper
        assert line.split()[1] == str(own.rows)
        assert f"{written(score)} ({written(lower)} to {written(upper)})" in line
