"""The stored things that a job or a sweep starts from: its tables, and any model that it continues.

The learning library knows nothing of the store. `JobInputs.context` tells it what it needs in order to check
a spec and to fill in its defaults.
"""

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
    """A job's tables and its parent model. Each table is a `Reading`: an upload parsed with fixed options."""

    training: Reading
    validation: Reading | None
    """A separate table to validate on, if the spec names one."""
    parent: Model | None
    """The model whose weights the job starts from, if the spec has `init_from`."""

    @classmethod
    def fetch(cls, store: Store, tables: Tables, parent_id: str | None) -> Self:
        """Loads the inputs by their ids. It checks no owner, as that was done when the work was posted."""
        return cls(
            store.datasets.reading(tables.training),
            store.datasets.reading(tables.validation) if tables.validation else None,
            store.models.needed(parent_id) if parent_id else None,
        )

    @property
    def tables(self) -> Tables:
        """Gives the tables' ids, as an order for a worker holds them."""
        return Tables(training=self.training.id, validation=self.validation.id if self.validation else None)

    @property
    def description(self) -> Description:
        """Gives the column types by which other data will be read for the new model.

        A model that continues another takes its inputs as that one did, so it keeps the parent's types.
        """
        return (self.parent or self.training).description

    def context(self, store: Store, limits: JobLimits) -> JobContext:
        """Describes the inputs to the library. A column's cells are loaded only if it asks for them."""
        return JobContext(
            data=_outline(self.training),
            validation=_outline(self.validation) if self.validation else None,
            parent=self.parent.card if self.parent else None,
            limits=limits,
            read_column=partial(store.datasets.column, self.training),
        )


def _outline(reading: Reading) -> Outline:
    return Outline(reading.description.rows, reading.description.columns)
