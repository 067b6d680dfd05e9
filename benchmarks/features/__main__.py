"""The seconds that a person waits for each feature through each interface, beside the usual libraries.

    python -m benchmarks.features [--rows ROWS ...] [--through INTERFACE ...] [FEATURE ...]

Whatever takes a table starts from a CSV file, and the client from a pandas frame. Each figure is the
median of three, or a single run where that takes over five seconds.
"""

import statistics
import tempfile
import warnings
from pathlib import Path

from benchmarks.common import arguments, header, row, timed, warm_service
from benchmarks.features.interfaces import CommandLine, Dashboard, Http, NoServer, Python
from benchmarks.features.peers import Peers
from benchmarks.features.project import Project
from tests.interfaces.browser import chromium

FEATURES = (
    *("upload", "preview", "train", "sweep", "show", "predict", "explain", "evaluate", "drift"),
    *("threshold", "held_out", "promote", "keras", "onnx"),
)
INTERFACES = {
    "HTTP": Http,
    "client": Python,
    "command": CommandLine,
    "serverless": NoServer,
    "dashboard": Dashboard,
    "peer": Peers,
}
REPEATS = 3
LONG_SECONDS = 5


def seconds_for(interface, feature):
    """Empty where the interface lacks the feature."""
    if not (action := getattr(interface, feature, None)):
        return ""
    runs = []
    while len(runs) < REPEATS and max(runs, default=0) < LONG_SECONDS:
        interface.before(feature)
        runs.append(timed(action)[1])
    return statistics.median(runs)


def time_features(rows, features, names, browser):
    with tempfile.TemporaryDirectory() as folder, warm_service() as service:
        project = Project(service, browser, Path(folder), rows)
        interfaces = [INTERFACES[name](project) for name in names]
        header(f"{rows:,} rows", *names)
        for feature in features:
            row(feature, *(seconds_for(interface, feature) for interface in interfaces))


def more_options(parser):
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 200_000])
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=[*INTERFACES])


def main():
    options = arguments(__doc__, parts=FEATURES, more=more_options)
    warnings.simplefilter("ignore")
    with chromium() as browser:
        for rows in options.rows:
            time_features(rows, options.only, options.through, browser)


if __name__ == "__main__":
    main()
