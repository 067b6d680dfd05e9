"""What one huge or awkward cell costs the API, and how long `/healthz` has to wait meanwhile.

python -m benchmarks.cells
python -m benchmarks.cells rows --cell accents
"""

import csv
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil

from benchmarks.common import arguments, header, row, warm_service

# Just within the limits on a cell and on a prediction's body.
LARGEST_BYTES = 16 * 2**20 - 2000
GROWTH = 4
# A body may hold about a million commas, and a quarter as many objects.
BYTES_PER_VALUE = 17
BYTES_PER_OBJECT = 70
POLL_SECONDS = 0.01


def repeated(unit, before="", after=""):
    """Return a function that makes a cell of about a given size in JSON."""
    unit_bytes = len(json.dumps(unit, ensure_ascii=False).encode()) - 2
    return lambda size: before + unit * (size // unit_bytes) + after


TEXTS = {
    "letters": repeated("a"),
    "words": repeated("a "),
    "lines": repeated("a\n"),
    "quotes": repeated('"'),
    "blanks": repeated(" ", after="1.5"),
    "accents": repeated("\u0316\u0301", before="e"),
    "ligatures": repeated("\ufdfa"),  # Each becomes 18 characters in the normal form.
    "digits": repeated("1", before="-", after=".0"),
    "guarded digits": repeated("1", before="'", after="x"),
    "hours": repeated("1", after=":00"),
    "seconds": repeated("0", before="2024-03-05T10:00:00."),
    "mixed case": repeated("aA", after=" x"),
    "slashes": repeated("/", after=" x"),
    "dots": repeated("a."),
    "array": lambda size: json.dumps([0.1234567890123] * (size // BYTES_PER_VALUE)),
}
VALUES = {
    "list": lambda size: [0.1234567890123] * (size // BYTES_PER_VALUE),
    "integers": lambda size: [10**4000 - 1] * (size // 4002),
    "object": lambda size: {"k" * (size // 2): {str(key): {} for key in range(size // BYTES_PER_OBJECT)}},
}
INPUTS = ["number", "date", "category", "text", "array"]


def ordinary(count):
    return [
        {
            "number": at % 11 / 2,
            "date": f"2024-03-{at * 7 % 28 + 1:02}",
            "category": ["oak", "elm", "ash"][at % 3],
            "text": f"a {['fine', 'poor'][at % 2]} tree beside the {at}th path",
            "array": json.dumps([at % 5, at % 7]),
            "y": ["good", "bad"][at % 2],
        }
        for at in range(count)
    ]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


class Requests:
    """Each public method yields the requests that bring one cell to the API by one path.

    A request is built before it is yielded, so that building it is not measured.
    """

    def __init__(self, service):
        self._service = service
        table = service.upload(as_csv(ordinary(200)))
        job = service.train(dataset_id=table["id"], target="y", inputs=INPUTS, epochs=2)
        self._model = f"/v1/models/{job['model_id']}"

    def rows(self, cell):
        for column in INPUTS:
            yield self._post("predict", rows=[ordinary(1)[0] | {column: cell}])

    def key(self, cell):
        name, value = (cell, 1) if isinstance(cell, str) else ("other", cell)
        yield self._post("predict", rows=[{name: value}])
        yield self._post("predict", rows=ordinary(1), **{name: value})

    def explain(self, cell):
        for column in ("category", "text"):
            yield self._post("predict", rows=[ordinary(1)[0] | {column: cell}], explain=True)

    def keep(self, cell):
        for accept in ("application/json", "text/csv"):
            yield self._post("predict", accept, rows=[ordinary(1)[0] | {"note": cell}], keep=["note"])

    def header(self, cell):
        if isinstance(cell, str):
            yield self._upload([{cell: at, "y": at} for at in range(20)])

    def dataset(self, cell):
        for column in ("number", "category", "text") if isinstance(cell, str) else ():
            rows = ordinary(100)
            rows[1][column] = cell
            table = (yield self._upload(rows)).json()["id"]
            yield self._service.http.build_request("GET", f"/v1/datasets/{table}/preview")
            yield self._post("predict", "text/csv", dataset_id=table, keep=[column])
            yield self._post("evaluate", dataset_id=table)
            yield self._post("drift", dataset_id=table)
            yield self._service.http.build_request("DELETE", f"/v1/datasets/{table}")

    def _post(self, action, accept="application/json", /, **body):
        url = f"{self._model}/{action}"
        return self._service.http.build_request("POST", url, json=body, headers={"Accept": accept})

    def _upload(self, rows):
        files = {"file": ("table.csv", as_csv(rows).encode())}
        return self._service.http.build_request("POST", "/v1/datasets", files=files)


def measure(service, requests):
    """Send the requests in turn. Return the API's CPU seconds, the elapsed seconds and the longest probe."""
    process = psutil.Process(service.process.pid)
    cpu = -sum(process.cpu_times()[:2])
    elapsed = longest_probe = 0.0
    response = None
    with ThreadPoolExecutor(1) as sender, httpx.Client(base_url=service.url, trust_env=False) as prober:
        while request := _resume(requests, response):
            started = time.perf_counter()
            answer = sender.submit(service.http.send, request)
            while not answer.done():
                probe = prober.get("/healthz", timeout=None).raise_for_status()
                longest_probe = max(longest_probe, probe.elapsed.total_seconds())
                time.sleep(POLL_SECONDS)
            elapsed += time.perf_counter() - started
            response = answer.result()
            assert response.status_code < 500, response.text
    return cpu + sum(process.cpu_times()[:2]), elapsed, longest_probe


def _resume(requests, response):
    try:
        return requests.send(response)
    except StopIteration:
        return None


def main():
    cells = TEXTS | VALUES
    options = arguments(
        __doc__,
        parts=("rows", "key", "explain", "keep", "header", "dataset"),
        more=lambda parser: parser.add_argument("--cell", action="append", choices=cells),
    )
    with warm_service() as service:
        paths = Requests(service)
        header(
            "path", "cell", "CPU at 4 MiB, s", "at 16 MiB", "elapsed at 4 MiB, s", "at 16 MiB", "/healthz, s"
        )
        for path in options.only:
            for name in options.cell or cells:
                small, large = (
                    measure(service, getattr(paths, path)(cells[name](size)))
                    for size in (LARGEST_BYTES // GROWTH, LARGEST_BYTES)
                )
                cpu, elapsed, probes = zip(small, large, strict=True)
                if any(elapsed):
                    row(path, name, *(f"{seconds:.2f}" for seconds in (*cpu, *elapsed, max(probes))))


if __name__ == "__main__":
    main()
