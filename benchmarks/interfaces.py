"""How long a person waits for the client's import, for `bolddriver train`, and for a long job's page.

python -m benchmarks.interfaces
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.harness import PENGUINS, Service, run
from tests.interfaces.browser import chromium

IMPORT = "import time; t = time.perf_counter(); from bolddriver import Client; print(time.perf_counter() - t)"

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


def time_train(folder):
    start = time.perf_counter()
    output = folder / "model.keras"
    run("train", PENGUINS, "--target=species", "-o", output, data_dir=folder / "train").check_returncode()
    print(f"bolddriver train on penguins, with no server: {time.perf_counter() - start:.1f} s", flush=True)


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        time_import(options.repeats)
        time_train(Path(folder))
        time_page(Path(folder), options.epochs, options.repeats)


if __name__ == "__main__":
    main()
