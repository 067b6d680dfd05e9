"""The manual's commands, run as they are written, in order, against the shared service."""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|bash|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Installing, serving and testing are under way already.
SETTING_UP = re.compile(
    r"^.*\b(git clone|pip install|uv sync|bolddriver serve|pytest|docker|\.ci/run)\b.*$", re.MULTILINE
)


def follow(page, service):
    """What the page's blocks print."""
    shutil.copytree(ROOT / "examples", "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "BOLDDRIVER_URL": service.url, "no_proxy": "*"}
    printed = ""
    for language, code in BLOCK.findall((ROOT / page).read_text()):
        code = re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{service.port}", code)
        if language == "python":
            command = [sys.executable, "-c", code]
        else:
            command = ["bash", "-euo", "pipefail", "-c", SETTING_UP.sub("", code).replace("uv run ", "")]
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, f"{code}\n{result.stderr}"
        # curl succeeds even when the service refuses.
        assert '"type":"about:blank"' not in result.stdout, code
        printed += result.stdout
    return printed


@pytest.mark.slow
def test_the_tutorial(service):
    printed = follow("docs/tutorial.md", service)
    assert re.search(r"^A17,Gentoo,.*\nB02,Adelie,", printed, re.MULTILINE)
    assert "\nGentoo\n" in printed
    assert re.search(r"Body mass, bold driver +penguins.csv +body_mass_g +succeeded +RMSE [23]\d\d", printed)
    assert "probability_female" in printed


@pytest.mark.slow
def test_the_churn_guide(service, client):
    printed = follow("docs/guides/churn.md", service)
    calls = pd.read_csv("calls.csv")["label"] == "yes"
    assert calls[pd.read_csv("customers-later.csv")["churned"] == "yes"].mean() > 0.7
    assert "contribution_monthly_charge" in printed
    assert re.findall(r"^(\w+) +[\d.]+ +yes ", printed, re.MULTILINE) == ["monthly_charge"]
    history = service.get("/v1/aliases/churn")["history"]
    client.aliases.delete("churn")
    assert [move["action"] for move in history[:3]] == ["rollback", "promote", "promote"]


@pytest.mark.slow
def test_the_forecast_guide(service):
    follow("docs/guides/forecast.md", service)
    forecast, sold = pd.read_csv("forecast.csv"), pd.read_csv("sales-next.csv")["loaves"]
    assert sold.between(forecast["lower"], forecast["upper"]).mean() > 0.7
    assert (forecast["value"] - sold).abs().mean() < sold.std() / 2


@pytest.mark.slow
def test_the_guide_to_text_and_money(service):
    printed = follow("docs/guides/text-and-money.md", service)
    table = re.search(r"^value,lower,upper\n.*\n.*", printed, re.MULTILINE)[0]
    dear, cheap = pd.read_csv(io.StringIO(table)).itertuples()
    # As `examples/tables.py` prices them.
    assert dear.lower < 900 * 2.2 * 1.3 * 0.92 < dear.upper
    assert cheap.lower < 250 * 0.8 * 0.4 * 0.92**9 < cheap.upper < dear.lower / 10
    assert Path("bicycles.onnx").exists()


@pytest.mark.slow
def test_the_tariff_guide(service):
    printed = follow("docs/guides/tariff.md", service)
    prices = pd.read_csv("tariff.csv")["value"]
    assert prices.pct_change().min() > -1e-5
    assert prices.iloc[-1] > 2 * prices.iloc[0]
    assert "suburb" in printed
    assert re.search(
        r"risk_class.{0,200}(increasing|never falls)", Path("tariff.html").read_text(), re.DOTALL
    )
    assert service.all("/v1/jobs")[0]["result"]["metrics"]["validation"]["balance"] == pytest.approx(
        1, abs=0.1
    )


@pytest.mark.slow
def test_the_guide_to_a_poor_model(service):
    follow("docs/guides/poor-model.md", service)
    *_, whole, poor = service.all("/v1/jobs")[:4]
    assert "no_better_than_guessing" in [finding["code"] for finding in poor["findings"]]
    assert whole["result"]["metrics"]["validation"]["roc_auc"] > 0.7


def test_the_readme(service):
    before = len(service.all("/v1/jobs"))
    assert "Saved the model as model.keras" in follow("README.md", service)
    jobs = service.all("/v1/jobs")
    posted = jobs[: len(jobs) - before]
    assert len(posted) >= 2, "One job comes from `bolddriver train`, and one from curl"
    assert {service.wait(job["id"])["status"] for job in posted} == {"succeeded"}
    assert all(file.read_bytes().startswith(b"PK") for file in Path().glob("*.keras"))
