"""Each feature as a person uses it. A method returns once they have the whole answer."""

from playwright.sync_api import expect

from benchmarks.features.project import GRID, SMALL_NETWORK, TARGET
from bolddriver import Client
from tests.harness import run, succeeded
from tests.interfaces.dashboard.pages import button, field, panel, tile, visit

ALIAS = "churn"
SEARCH = {"type": "grid", "space": GRID}
PATIENCE_MS = 600_000


class Interface:
    def __init__(self, project):
        self.project = project
        self.service = project.service
        self.model_id = project.model_id

    def before(self, feature):
        """What is not timed."""
        self.model_id = self.project.model_id
        if feature in ("upload", "train", "sweep"):
            self.project.reorder_old()
        if feature == "promote":
            self.service.put(f"/v1/aliases/{ALIAS}", {"model_id": self.project.worse_model_id})
        if feature in ("keras", "onnx"):  # Only a model's first download makes the file.
            self.model_id = self.project.trained(epochs=1)


class Http(Interface):
    def upload(self):
        return self.service.upload(self.project.old)["id"]

    def preview(self):
        self.service.get(f"/v1/datasets/{self.project.dataset_id}/preview")

    def train(self):
        self.service.train(dataset_id=self.upload(), target=TARGET)

    def sweep(self):
        base = SMALL_NETWORK | {"dataset_id": self.upload(), "target": TARGET}
        assert self.service.wait(self.service.post("/v1/sweeps", {"base": base, "search": SEARCH})["id"])[
            "best"
        ]

    def show(self):
        self.service.get(self._at(""))

    def predict(self):
        request = {"dataset_id": self._new()}
        succeeded(self.service.http.post(self._at("/predict"), json=request, headers={"Accept": "text/csv"}))

    def explain(self):
        self.service.predict(self.model_id, rows=self.project.one_row, explain=True)

    def evaluate(self):
        self.service.evaluate(self.model_id, self._new())

    def drift(self):
        self.service.post(self._at("/drift"), {"dataset_id": self._new()})

    def threshold(self):
        self.service.get(self._at("/curves"), recall=0.8)

    def held_out(self):
        succeeded(self.service.http.get(self._at("/held_out"), headers={"Accept": "text/csv"}))

    def promote(self):
        self.service.put(f"/v1/aliases/{ALIAS}", {"model_id": self.model_id, "if_better_on": self._new()})

    def keras(self):
        self.service.download(self.model_id, "keras")

    def onnx(self):
        self.service.download(self.model_id, "onnx")

    def _at(self, route):
        return f"/v1/models/{self.model_id}{route}"

    def _new(self):
        return self.service.upload(self.project.new, model_id=self.model_id)["id"]


class Python(Interface):
    def __init__(self, project):
        super().__init__(project)
        self.client = Client(self.service.url)

    def upload(self):
        self.client.datasets.upload(self.project.old_frame)

    def preview(self):
        self.client.datasets.preview(self.project.dataset_id)

    def train(self):
        self.client.train(self.project.old_frame, TARGET, progress=False)

    def sweep(self):
        self.client.sweep(self.project.old_frame, TARGET, SEARCH, base=SMALL_NETWORK, progress=False)

    def show(self):
        self.client.model(self.model_id)

    def predict(self):
        self.client.predict(self.model_id, self.project.new_frame)

    def explain(self):
        self.client.predict(self.model_id, self.project.one_row, explain=True)

    def evaluate(self):
        self.client.evaluate(self.model_id, self.project.new_frame)

    def drift(self):
        self.client.drift(self.model_id, self.project.new_frame)

    def threshold(self):
        self.client.threshold(self.model_id, recall=0.8)

    def held_out(self):
        self.client.held_out(self.model_id)

    def promote(self):
        self.client.promote(ALIAS, self.model_id, if_better_on=self.project.new_frame)

    def keras(self):
        self.client.download(self.model_id, self.project.folder / "model.keras")

    def onnx(self):
        self.client.download(self.model_id, self.project.folder / "model.onnx")


class CommandLine(Interface):
    """With a running service. `train` and `sweep` also save a Keras file."""

    @property
    def address(self):
        return ["--url", self.service.url]

    def upload(self):
        self._run("datasets", "upload", self.project.old)

    def preview(self):
        self._run("datasets", "preview", self.project.dataset_id)

    def train(self):
        self._run("train", self.project.old, "--target", TARGET, *self._into("model.keras"))

    def sweep(self):
        settings = (f"--set=base.{name}={value}" for name, value in SMALL_NETWORK.items())
        grid = (f"--grid={name}={','.join(map(str, values))}" for name, values in GRID.items())
        self._run("sweep", self.project.old, "--target", TARGET, *settings, *grid, *self._into("model.keras"))

    def show(self):
        self._run("models", "show", self.model_id)

    def predict(self):
        self._run("predict", self.model_id, self.project.new, *self._into("predictions.csv"))

    def explain(self):
        self._run("predict", self.model_id, self.project.one, "--explain")

    def evaluate(self):
        self._run("evaluate", self.model_id, self.project.new)

    def drift(self):
        self._run("drift", self.model_id, self.project.new)

    def threshold(self):
        self._run("models", "threshold", self.model_id, "--recall=0.8")

    def held_out(self):
        self._run("models", "held-out", self.model_id, *self._into("held-out.csv"))

    def promote(self):
        self._run("aliases", "promote", ALIAS, self.model_id, "--if-better-on", self.project.new)

    def keras(self):
        self._run("models", "download", self.model_id, *self._into("model.keras"))

    def onnx(self):
        self._run("models", "download", self.model_id, *self._into("model.onnx"))

    def _into(self, name):
        return ["--output", self.project.folder / name]

    def _run(self, *words):
        done = run(*words, *self.address, data_dir=self.service.data_dir)
        assert done.returncode == 0, done.stderr


class NoServer(CommandLine):
    """Each command starts a service of its own."""

    address = ()


class Dashboard(Interface):
    """`evaluate` is its report on a file: the first predictions, the score and the drift."""

    def __init__(self, project):
        super().__init__(project)
        self.page = project.browser.new_page(reduced_motion="reduce")
        self.page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)

    def before(self, feature):
        super().before(feature)
        is_on_model = feature in ("predict", "explain", "evaluate", "keras", "onnx")
        visit(self.page, self.service, f"models/{self.model_id}" if is_on_model else "data")

    def upload(self):
        self._choose(self.project.old)
        field(self.page, "Column to predict").wait_for()

    def train(self):
        self.upload()
        field(self.page, "Column to predict").select_option(TARGET)
        button(self.page, "Train").click()
        self._until_shown(".page-head .status", "Succeeded")

    def show(self):
        self.page.goto(f"{self.service.url}/#/models/{self.model_id}")
        tile(panel(self.page, "Threshold"), "Recall").wait_for()

    def predict(self):
        self._choose(self.project.new)
        with self.page.expect_download() as download:
            button(self.page, "Download the predictions").click()
        download.value.path()

    def explain(self):
        button(self.page, "Predict").click()
        self._until_shown("[aria-label=Reasons] dt")

    def evaluate(self):
        self._choose(self.project.new)
        self._until_shown("[aria-label=Score] .tiles")
        self._until_shown("[aria-label=Drift] .callout")

    def keras(self):
        self._download("Keras")

    def onnx(self):
        self._download("ONNX")

    def _choose(self, file):
        self.page.locator("input[type=file]").set_input_files(file)

    def _download(self, name):
        self.page.get_by_text("Download", exact=True).click()
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name).click()
        download.value.path()

    def _until_shown(self, selector, text=""):
        """Looks at each frame. Playwright's own waiting looks ever more seldom."""
        self.page.wait_for_function(
            "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)",
            arg=[selector, text],
        )
