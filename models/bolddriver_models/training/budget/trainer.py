from bolddriver_answers.results import Candidate

from ...encoding.prepared import TrainingData
from ...serving.reports import JobReport
from ...spec import Spec
from ..trainer import JobTrainer
from .clock import Clock
from .refit import BlendRefit
from .search import Search


class BudgetTrainer(JobTrainer):
    """A job whose judged networks come from a search."""

    def __init__(
        self, spec: Spec, data: TrainingData, checkpoint: bytes | None, clock: Clock, most_weights: int
    ) -> None:
        self._clock = clock
        self._most_weights = most_weights
        super().__init__(spec, data, None, checkpoint)

    @property
    def has_begun_refit(self) -> bool:
        """From then on the blend must not change."""
        return self._refit is not None

    def judge(self) -> JobReport:
        report = super().judge()
        search, refit = self.search, self._finished_refit()
        entries = search.blend.entries
        candidates = [
            Candidate(
                params=search.scheduler.space.params_of(entries[key].candidate),
                score=entries[key].score,
                share=share,
            )
            for key, share in (refit if isinstance(refit, BlendRefit) else search.blend).shares.items()
        ]
        tried = sum(search.tally.tried.values())
        result = report.result.model_copy(update={"candidates": candidates, "candidates_tried": tried})
        card = report.card.model_copy(update={"spec": self._spec_of_model()})
        return report.model_copy(update={"result": result, "card": card})

    def _begin(self, checkpoint: bytes | None) -> Search:
        self.search = Search(
            self.spec, self.data, checkpoint, self.stopwatch, self._clock, self._most_weights
        )
        return self.search

    def _spec_of_model(self) -> Spec:
        """A model's spec tells what networks it holds, which `init_from` and error surfaces go by."""
        networks = self.networks()
        held = {"hidden": networks.architecture.hidden, "members": len(networks.weights) // self.spec.folds}
        return self.spec.model_copy(update={"network": self.spec.network.model_copy(update=held)})
