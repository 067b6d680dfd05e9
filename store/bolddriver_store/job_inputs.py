"""What a job or a sweep trains on."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from bolddriver_models.recipes.context import JobContext, JobLimits, Outline
from bolddriver_tables.options import Description

from .orders import Tables
from .records import Model, Reading
from .store import Store


@dataclass(frozen=True)
class JobInputs:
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

    def context(self, store: Store, limits: JobLimits) -> JobContext:
        return JobContext(
            data=_outline(self.training),
            validation=_outline(self.validation) if self.validation else None,
            parent=self.parent.card if self.parent else None,
            limits=limits,
            read_column=partial(store.datasets.column, self.training),
        )


def _outline(reading: Reading) -> Outline:
    return Outline(reading.description.rows, reading.description.columns)
