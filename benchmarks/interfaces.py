"""How long a person waits for the client's import, for `bolddriver train`, and for a long job's page.

python -m benchmarks.interfaces
python -m benchmarks.interfaces train --file train.csv --target species    # in under a minute
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import arguments, header, row
from tests.harness import PENGUINS, Service
from tests.interfaces.browser import chromium

IMPORT = "import time; t = time.perf_counter(); from bolddriver import Client; print(time.perf_counter() - t)"

CATBOOST_SCRIPT = """
import sys
import catboost, pandas
file, target = sys.argv[1:]
x = pandas.read_csv(file).dropna(subset=[target])
y = x.pop(target)
texts = list(x.select_dtypes(exclude="number"))
x[texts] = x[texts].fillna("").astype(str)
is_regression = y.dtype.kind in "fi" and y.nunique() > 20
kind = catboost.CatBoostRegressor if is_regression else catboost.CatBoostClassifier
kind(verbose=False, allow_writing_files=False).fit(x, y, cat_features=texts).save_model("model.cbm")
"""

WATCH_TASKS = """
window.longest = 0;
new PerformanceObserver((tasks) => {
  for (const task of tasks.getEntries()) window.longest = Math.max(window.longest, task.duration);
}).observe({ type: "longtask", buffered: true });
"""
# Seconds from the start of the navigation to the frame after the one that drew the last epoch.
DRAWN = """async (epochs) => {
  while (!document.querySelector(`[data-epochs="${epochs}"]`)) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() / 1000;
}"""
REDRAWN = """async () => {
  const start = performance.now();
  document.querySelector("#theme").click();
  await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}"""


def report(what, seconds):
    print(
        f"{what}: {statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})", flush=True
    )


def time_import(repeats):
    seconds = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(repeats)]
    report("from bolddriver import Client", seconds)


def run_timed(command, folder):
    """Gives a command's seconds on the clock, and those of the CPU in all of its processes."""
    before = os.times()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return after.elapsed - before.elapsed, cpu


def time_train(folder, file, target, repeats):
    """Times commands that have no server, in turns with the peer. Each turn has a new data directory."""
    runs = {}
    for turn in range(repeats):
        bolddriver, where = [sys.executable, "-m", "bolddriver"], ["--data-dir", folder / f"data-{turn}"]
        train = [*bolddriver, "train", file, "--target", target, "-o", "model.keras", *where]
        commands = {
            "CatBoost's script": [sys.executable, "-c", CATBOOST_SCRIPT, file, target],
            "`train`, the first in its data directory": train,
            "`train` again": train,
            "`predict`": [*bolddriver, "predict", "latest", file, *where],
            "`jobs list`": [*bolddriver, "jobs", "list", *where],
        }
        for name, command in commands.items():
            runs.setdefault(name, []).append(run_timed(command, folder))
    medians = {name: [*map(statistics.median, zip(*each, strict=True))] for name, each in runs.items()}
    header("command", "s", "CPU s", "speed ÷ the script's")
    for name, (seconds, cpu) in medians.items():
        row(name, seconds, cpu, medians["CatBoost's script"][0] / seconds if "train" in name else "")


def time_page(folder, epochs, repeats):
    with Service(folder / "page") as service, chromium() as browser:
        job = service.train(
            dataset_id=service.upload(PENGUINS)["id"],
            target="body_mass_g",
            network={"hidden": [8, 8], "activation": "tanh"},
            optimizer={"type": "sgd"},
            callbacks=[{"type": "bold_driver"}],
            batch_size="full",
            epochs=epochs,
        )
        epochs = job["result"]["epochs_run"]
        drawn, redrawn, longest = [], [], []
        for _ in range(repeats):
            with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
                page = context.new_page()
                page.add_init_script(WATCH_TASKS)
                page.goto(f"{service.url}/#/jobs/{job['id']}", wait_until="commit")
                drawn.append(page.evaluate(DRAWN, epochs))
                page.wait_for_load_state("networkidle")
                redrawn.append(page.evaluate(REDRAWN))
                longest.append(page.evaluate("window.longest") / 1000)
    report(f"{epochs:,} epochs drawn, with an empty cache", drawn)
    report("every plot drawn again", redrawn)
    report("longest task on the page's thread", longest)


def more_options(parser):
    parser.add_argument("--file", type=Path, default=PENGUINS, help="a CSV file to train on")
    parser.add_argument("--target", default="species")
    parser.add_argument("--epochs", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)


def main():
    options = arguments(__doc__, parts=("import", "train", "page"), more=more_options)
    with tempfile.TemporaryDirectory() as folder:
        if "import" in options.only:
            time_import(options.repeats)
        if "train" in options.only:
            time_train(Path(folder), options.file.absolute(), options.target, options.repeats)
        if "page" in options.only:
            time_page(Path(folder), options.epochs, options.repeats)


if __name__ == "__main__":
    main()
