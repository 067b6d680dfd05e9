"""What a job's trainer asks of whatever fits its networks: a `PlanTrainer`, or a budget's search."""

from typing import Protocol

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Epoch

from ..encoding.prepared import TrainingData
from ..network.fitted import FittedNetworks


class Fitting(Protocol):
    data: TrainingData

    @property
    def epoch(self) -> int: ...

    @property
    def stop_reason(self) -> StopReason | None: ...

    @property
    def finished(self) -> bool: ...

    def advance(self, most_steps: int) -> list[Epoch]: ...

    def stop(self) -> None: ...

    def checkpoint(self) -> bytes: ...

    def networks(self) -> FittedNetworks: ...

    def check(self, networks: FittedNetworks) -> StopReason:
        """Why training ended. Raises `TrainingError` if the networks must not become a model."""


class JudgedFitting(Fitting, Protocol):
    """Of the networks that validation judges."""

    @property
    def has_learned(self) -> bool: ...

    def findings_on(self, networks: FittedNetworks, stop_reason: StopReason) -> list[Finding]: ...

    def refit(self, data: TrainingData, checkpoint: bytes | None) -> Fitting: ...
