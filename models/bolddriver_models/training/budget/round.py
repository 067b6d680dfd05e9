"""Candidates of one shape, as networks of one run."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason

from ...encoding.prepared import TrainingData
from ...encoding.relevance import relevant_columns
from ...engine.run import Run
from ...methods.state import Snapshot
from ...search.candidates import Candidate
from ...spec import Spec
from ..plans.narrowed import Narrowed
from ..plans.single import Single


class Strengths:
    """How strongly each feature reaches a candidate's networks."""

    def __init__(self, data: TrainingData) -> None:
        self.data = data

    @cached_property
    def relevant_columns(self) -> NDArray[np.bool_]:
        """[folds, inputs]"""
        return relevant_columns(self.data)

    def of(self, candidate: Candidate, networks: int) -> NDArray[np.float64]:
        """[networks, features]"""
        encoding = self.data.encoding
        strengths = np.ones((networks, len(encoding.owners)))
        if candidate.shape.is_screened:
            strengths *= np.resize(self.relevant_columns[:, encoding.owners], strengths.shape)
        strengths[:, encoding.coded] *= candidate.code_strength
        return strengths


class Round(Single):
    """Each candidate's networks are in a row, and stop together."""

    def __init__(self, specs: Sequence[Spec], candidates: Sequence[Candidate], strengths: Strengths) -> None:
        super().__init__(specs[0], strengths.data, None)
        of_all = np.concatenate([strengths.of(each, self.spec.network_count) for each in candidates])
        self._plans = [Narrowed(Single(spec, self.data, None), of_all) for spec in specs]

    def begin(self) -> Snapshot:
        networks = len(self._plans) * self.spec.network_count
        return Snapshot(np.zeros((networks, 0)), epoch=0)  # Each candidate draws its own weights.

    def begin_stage(self, progress: Snapshot, epochs_before: int) -> Run:
        setups = [
            setup
            for plan in self._plans
            for setup in plan.setups(plan.initial_weights(), plan.hyperparameters, plan.spec.epochs)
        ]
        return self._plans[0].run_of(setups)

    def end_stage(
        self, progress: Snapshot, run: Run, epochs_before: int
    ) -> tuple[Snapshot, StopReason | None]:
        return self._plans[0].end_stage(progress, run, epochs_before)
