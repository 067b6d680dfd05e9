"""What a job or a sweep trains on."""

from dataclasses import dataclass
from typing import Self

from bolddriver_models.resolve import JobLimits, Outline, Resolved, resolve
from bolddriver_models.results import ModelCard
from bolddriver_models.spec import Spec
from bolddriver_models.sweeps import Planner, SweepRequest
from bolddriver_tables.options import Description

from .kinds import Tables
from .records import Model, Reading
from .store import Store


@dataclass(frozen=True)
class Materials:
    training: Reading
    validation: Reading | None
    parent: Model | None

    @classmethod
    def fetch(cls, store: Store, tables: Tables, parent_id: str | None) -> Self:
        return cls(
            store.datasets.reading(tables.training),
            store.datasets.reading(tables.validation) if tables.validation else None,
            store.models.needed(parent_id) if parent_id else None,
        )

    @property
    def tables(self) -> Tables:
        return Tables(training=self.training.id, validation=self.validation.id if self.validation else None)

    @property
    def description(self) -> Description:
        """The table by whose column types data will be read for the new model."""
        return (self.parent or self.training).description

    def resolve(self, spec: Spec, limits: JobLimits) -> Resolved:
        data, validation, parent = self._outlines()
        return resolve(spec, data, validation=validation, parent=parent, limits=limits)

    def planner(self, request: SweepRequest, limits: JobLimits) -> Planner:
        return Planner(request, *self._outlines(), limits)

    def _outlines(self) -> tuple[Outline, Outline | None, ModelCard | None]:
        return (
            _outline(self.training),
            _outline(self.validation) if self.validation else None,
            self.parent.card if self.parent else None,
        )


def _outline(reading: Reading) -> Outline:
    return Outline(reading.description.rows, reading.description.columns)
