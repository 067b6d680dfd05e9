"""One job, from its table to its files."""

from importlib.metadata import version

from bolddriver_tables.table import Table

from . import judging
from .engine.run import Stopwatch
from .export import export
from .leaks import leak_notes
from .learning import Learning
from .problem import prepare
from .results import ModelCard, Result, Trained
from .spec import Spec
from .stored import StoredModel

LIBRARIES = ("bolddriver", "keras", "tensorflow", "numpy", "onnx")


class Training(Learning):
    def __init__(
        self,
        spec: Spec,
        table: Table,
        *,
        validation: Table | None = None,
        parent: StoredModel | None = None,
        checkpoint: bytes | None = None,
    ) -> None:
        """`spec` is a resolved one."""
        problem = prepare(spec, table, validation, parent.encoding if parent else None)
        super().__init__(spec, problem, parent, Stopwatch(), checkpoint)
        self.notes = [*problem.notes, *leak_notes(problem)]

    def finish(self) -> Trained:
        (trainee, ensemble, stop_reason), encoding = self.conclude(), self.problem.encoding
        metrics = judging.split_metrics(self.problem, ensemble)
        importance = judging.importance(self.problem, ensemble)
        notes = [*self.notes, *judging.guessing_note(metrics, weighted=self.problem.row_weights is not None)]
        if stop_reason == "diverged":
            notes.append(f"Training blew up, so the model is epoch {trainee.best_epoch}'s. {self.advice()}")
        card = ModelCard(
            task=self.spec.task,
            inputs=encoding.inputs,
            classes=encoding.target.classes,
            metrics=metrics,
            importance=importance,
            weight_count=ensemble.network.size,
            spec=self.spec,
            versions={library: version(library) for library in LIBRARIES},
        )
        result = Result(
            epochs_run=self.epoch,
            best_epoch=trainee.best_epoch,
            metrics=metrics,
            importance=importance,
            **trainee.results,
        )
        files = export(self.spec, encoding, trainee)
        return Trained(card=card, result=result, stop_reason=stop_reason, notes=notes, files=files)
