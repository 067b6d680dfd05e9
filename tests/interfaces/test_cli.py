"""The commands against a running service."""

import csv
import io
import json
import socket
from pathlib import Path

import pytest

from bolddriver.cli import specs
from tests.harness import PENGUINS, Command, run, until
from tests.interfaces.samples import DIVERGING, ENDLESS, HOSTILE, LINEAR


def spec_file(spec):
    Path("spec.json").write_text(json.dumps(spec, indent="\t"))
    return "--spec=spec.json"


def error_of(result):
    """The one line that a failing command ends with."""
    assert "Traceback" not in result.stderr
    assert result.stderr.count("Error: ") == 1
    line = result.stderr.splitlines()[-1]
    assert line.startswith("Error: ")
    return line


def test_json_is_the_finished_job_and_nothing_else(cli, service):
    result = cli("train", PENGUINS, "--target=species", spec_file(LINEAR), "--set=epochs=7", "--json")
    job = json.loads(result.stdout)
    assert job == service.job(job["id"])
    assert (job["status"], job["result"]["epochs_run"]) == ("succeeded", 7)
    assert Path("model.keras").read_bytes() == service.download(job["model_id"])


def test_a_budget_says_what_it_gained_over_the_default(cli, penguins):
    printed = " ".join(cli("train", penguins, "--target=species", "--time-budget=1").stdout.split())
    assert "the default's" in printed.partition("The budget")[2]
    assert "log loss" in printed.partition("The budget")[2].partition(". ")[0]


def test_only_a_named_file_is_overwritten(cli, penguins):
    train = ("train", penguins, "--target=species", spec_file(LINEAR))
    Path("model.keras").write_text("mine")
    Path("model-2.keras").symlink_to("nowhere")
    assert "model-3.keras" in cli(*train).stdout
    assert Path("model.keras").read_text() == "mine"
    assert not Path("nowhere").exists()
    cli(*train, "--output=model.keras")
    assert Path("model.keras").read_bytes().startswith(b"PK")


def test_a_printed_spec_trains_the_same_model(cli, service, penguins):
    first = service.train(dataset_id=penguins, target="species", name="1e3", **LINEAR)
    Path("spec.yaml").write_text(cli("jobs", "spec", first["id"]).stdout)
    second = json.loads(cli("train", penguins, "--spec=spec.yaml", "--json", "-o", "weights.npz").stdout)
    assert (second["spec"], second["result"]) == (first["spec"], first["result"])


def test_yaml_means_what_it_looks_like():
    Path("s.yaml").write_text(
        "target: no\nname: 2024-01-01\nignore: [010, on]\noptimizer: {learning_rate: 1e-3}"
    )
    assert specs.load(
        Path("s.yaml"), ["network.hidden=[8, 4]", "validation=null", "optimizer.nesterov=true"]
    ) == {
        "target": "no",
        "name": "2024-01-01",
        "ignore": ["010", "on"],
        "optimizer": {"learning_rate": 0.001, "nesterov": True},
        "network": {"hidden": [8, 4]},
        "validation": None,
    }


def test_a_failed_job_exits_with_1_and_saves_nothing(cli, penguins):
    result = cli("train", penguins, spec_file(DIVERGING), "--json", code=1)
    assert json.loads(result.stdout)["status"] == "failed"
    assert "learning_rate" in error_of(result)
    assert not list(Path().glob("*.keras"))


def test_predict_writes_the_services_csv_and_tells_its_notes(cli, service, penguin_job):
    Path("new.csv").write_text(PENGUINS.read_text().replace("Dream", "Atlantis"))
    result = cli("predict", penguin_job["id"], "new.csv", "--keep=species")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert (len(rows), rows[0]["species"], rows[0]["label"]) == (344, "Adelie", "Adelie")
    assert "Atlantis" in result.stderr
    cli("predict", penguin_job["model_id"], "new.csv", "--keep=species", "-o", "out.csv")
    assert Path("out.csv").read_bytes() == result.stdout_bytes
    answer = json.loads(cli("predict", penguin_job["id"], "new.csv", "--json").stdout)
    assert [each["label"] for each in answer["predictions"]] == [row["label"] for row in rows]


@pytest.mark.slow
def test_set_names_fields_as_a_sweep_does(cli):
    changes = (
        "network.hidden=[4, 4]",
        "network.hidden.1=2",
        "callbacks.early_stopping.patience=3",
        "epochs=1",
    )
    job = json.loads(cli(*TRAIN, *(f"--set={change}" for change in changes), "--json").stdout)
    assert job["spec"]["network"]["hidden"] == [4, 2]
    assert {each["type"]: each.get("patience") for each in job["spec"]["callbacks"]} == {
        "cosine_decay": None,
        "early_stopping": 3,
    }


@pytest.mark.slow
def test_a_printed_spec_can_be_given_another_target(cli, penguin_job):
    Path("spec.yaml").write_text(cli("jobs", "spec", penguin_job["id"]).stdout)
    job = json.loads(cli("train", PENGUINS, "--spec=spec.yaml", "--target=island", "--json").stdout)
    assert job["spec"]["target"] == "island"
    assert "island" not in job["spec"]["inputs"]


def test_only_warnings_are_shown_unasked_and_can_fail_a_command(cli, penguin_job):
    assert cli("predict", penguin_job["id"], PENGUINS, "--fail-on-warning").stderr == ""
    assert "was trained on" in cli("evaluate", penguin_job["id"], PENGUINS).stderr
    Path("titled.csv").write_text("Penguins of the Palmer Archipelago\n\n" + PENGUINS.read_text())
    assert cli("predict", penguin_job["id"], "titled.csv").stderr == ""
    assert "Note: " in cli("predict", penguin_job["id"], "titled.csv", "--verbose").stderr

    Path("new.csv").write_text(PENGUINS.read_text().replace("Dream", "Atlantis"))
    failed = cli("predict", penguin_job["id"], "new.csv", "--fail-on-warning", "-o", "out.csv", code=5)
    assert failed.stderr.startswith("Warning (many_unseen_categories): ")
    assert not Path("out.csv").exists()


def test_evaluate(cli, service, penguins, penguin_job):
    expected = service.evaluate(penguin_job["model_id"], penguins)
    assert json.loads(cli("evaluate", penguin_job["id"], penguins, "--json").stdout) == expected
    assert f"{expected['accuracy']:.1%}" in cli("evaluate", penguin_job["id"], penguins).stdout


def test_the_verbs_follow_one_job_from_upload_to_deletion(cli, service):
    def answer(*arguments):
        return json.loads(cli(*arguments, "--json").stdout)

    dataset = answer(
        "datasets", "upload", PENGUINS, "--name=birds", "--type=year=category", "--read=header=true"
    )
    assert (dataset["name"], dataset["columns"][-1]["type"]) == ("birds", "category")
    assert answer("datasets", "list", "--limit=1") == [dataset] == [answer("datasets", "show", dataset["id"])]
    assert "39.1" in cli("datasets", "preview", dataset["id"]).stdout

    train = (
        "train",
        dataset["id"],
        "--target=species",
        "--set=ignore=[year]",
        spec_file(ENDLESS),
        "--no-wait",
    )
    job = cli(*train).stdout.strip()
    try:
        until(lambda: service.job(job)["progress"]["epoch"])
        cli("jobs", "pause", job)
        assert f"{job} was paused" in error_of(cli("jobs", "watch", job, code=1))
        assert job in cli("jobs", "list", "--status=paused").stdout
        assert "paused" in cli("jobs", "show", job).stdout
        assert answer("jobs", "resume", job)["status"] == "queued"
    finally:
        cli("jobs", "stop", job)
    finished = answer("jobs", "watch", job)
    assert len(cli("jobs", "history", job).stdout.splitlines()) == 1 + finished["result"]["epochs_run"]

    model = finished["model_id"]
    assert answer("models", "show", "latest")["id"] == model
    assert cli("models", "download", job, "-o", "m.onnx").stdout == "m.onnx\n"
    assert Path("m.onnx").read_bytes() == service.download(model, "onnx")
    for group, id in {"jobs": job, "datasets": dataset["id"], "models": model}.items():
        assert id in cli(group, "list").stdout
        cli(group, "delete", id)
        assert id in error_of(cli(group, "show", id, code=2))


def test_a_sweep_lists_its_trials_and_saves_the_best_model(cli, service, penguins):
    grid = "--grid=optimizer.learning_rate=1e6,1e-2,0.1,1e-4"
    printed = cli("sweep", penguins, "--target=body_mass_g", spec_file({"base": LINEAR}), grid).stdout
    [sweep] = json.loads(cli("sweeps", "list", "--limit=1", "--json").stdout)
    assert printed.splitlines()[3].split() == [f"{sweep['best']['score']:.4g}", "0.1", "succeeded"]
    assert Path("model.keras").read_bytes() == service.download(sweep["model_id"])
    assert json.loads(cli("sweeps", "watch", sweep["id"], "--json").stdout) == sweep
    assert len(json.loads(cli("sweeps", "trials", sweep["id"], "--json").stdout)) == 4
    assert f"{sweep['best']['score']:.4g} RMSE" in " ".join(cli("sweeps", "list", "--limit=1").stdout.split())
    cli("sweeps", "delete", sweep["id"])
    assert sweep["id"] not in cli("sweeps", "list").stdout


def test_markup_and_escapes_in_names_stay_text(cli, service, hostile_job):
    id, dataset = hostile_job["id"], hostile_job["spec"]["dataset_id"]
    for command in [
        *([group, "list"] for group in ("jobs", "models", "datasets")),
        ["jobs", "show", id],
        ["models", "show", id],
        ["datasets", "show", dataset],
        ["datasets", "preview", dataset],
    ]:
        assert HOSTILE in cli(*command).stdout, command
    assert "[/bold][red]" in error_of(cli("train", dataset, "--target=[/bold][red]", code=2))

    job = service.train(**hostile_job["spec"] | {"name": "\x1b]0;title\x07\u202e\nnext"})
    assert r"\x1b]0;title\x07\u202e\nnext" in cli("jobs", "show", job["id"]).stdout


TRAIN = ["train", PENGUINS, "--target=species"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "absent.csv", "--target=y"], "absent.csv (No such file"),
        (["train", ".", "--target=y"], "a part of the table itself"),
        (["train", PENGUINS], "--target"),
        (["train", PENGUINS, "--target=speceis"], "'species'"),
        ([*TRAIN, "--spec=absent.yaml"], "absent.yaml"),
        ([*TRAIN, "--spec=broken.yaml"], "line 2 of broken.yaml"),
        ([*TRAIN, "--spec=twice.yaml"], "'epochs' is set twice"),
        ([*TRAIN, f"--spec={PENGUINS}"], "should hold fields"),
        ([*TRAIN, "--set=epochs"], "FIELD=VALUE"),
        ([*TRAIN, "--set=epochs=1", "--set=epochs.more=2"], "no `epochs.more`"),
        ([*TRAIN, "--set=epocs=1"], "/epocs"),
        ([*TRAIN, "--read=sep=;"], "delimiter"),
        ([*TRAIN, "--type=year=integer"], "COLUMN=TYPE"),
        ([*TRAIN, "--output=absent/m.keras"], "absent"),
        ([*TRAIN, "--output=m.h5"], ".keras"),
        ([*TRAIN, "--no-wait", "--output=m.keras"], "--no-wait"),
        ([*TRAIN, "--url=localhost", "--data-dir=."], "not both"),
        (["train", "table.npz", "--target=y", "--output=table.npz"], "the table itself"),
        (["predict", "model.keras", PENGUINS], "bolddriver models list"),
        (["predict", "mdl_absent", PENGUINS], "no model 'mdl_absent'"),
        (["sweep", PENGUINS, "--target=species"], "--grid"),
    ],
)
def test_bad_input_gets_one_line_and_queues_nothing(cli, service, arguments, cause):
    Path("broken.yaml").write_text("epochs: 1\n seed: 2")
    Path("twice.yaml").write_text("epochs: 1\nepochs: 2")
    Path("table.npz").touch()
    before = service.get("/v1/jobs", limit=1)["data"]
    result = cli(*arguments, code=2)
    assert cause in error_of(result)
    assert result.stdout == ""
    assert [job["id"] for job in service.get("/v1/jobs", limit=1)["data"]] == [job["id"] for job in before]


def test_a_service_that_is_down_or_is_something_else_exits_with_3(cli, service):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "start `bolddriver serve`" in error_of(cli(*TRAIN, "--url", url, code=3))
    assert "(HTTP 404)" in error_of(cli("jobs", "list", "--url", f"{service.url}/elsewhere", code=3))


def test_ctrl_c_leaves_a_services_job_running_and_says_so(service, penguins, tmp_path):
    arguments = ("train", penguins, "--target=species", spec_file(ENDLESS), "--url", service.url)
    with Command(*arguments, data_dir=tmp_path) as command:
        until(lambda: "Training" in command.output)
        job = service.get("/v1/jobs", limit=1)["data"][0]["id"]
        try:
            assert command.interrupt() == 130
            assert f"`bolddriver jobs cancel {job} --url {service.url}`" in command.output.splitlines()[-1]
            assert service.job(job)["status"] == "running"
        finally:
            service.post(f"/v1/jobs/{job}/cancel")


def test_a_job_for_a_gpu_says_what_it_waits_for(service, penguins, tmp_path):
    arguments = ("train", penguins, "--target=species", "--set=device=gpu", "--url", service.url)
    with Command(*arguments, data_dir=tmp_path) as command:
        until(lambda: "Waiting" in command.output)
        service.post(f"/v1/jobs/{service.get('/v1/jobs', limit=1)['data'][0]['id']}/cancel")
        assert "Waiting for a GPU worker" in command.output


def test_ctrl_c_during_the_imports_is_one_line(tmp_path):
    Path("httpx.py").write_text("raise KeyboardInterrupt")
    result = run("jobs", "list", data_dir=tmp_path)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")


def test_the_shell_completes_commands(tmp_path):
    asked = {"_BOLDDRIVER_COMPLETE": "complete_bash", "COMP_WORDS": "bolddriver jobs pa", "COMP_CWORD": "2"}
    assert run(data_dir=tmp_path, env=asked).stdout.split() == ["pause"]
