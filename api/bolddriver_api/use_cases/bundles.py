"""Moves a model between servers, as a *bundle*: one file with all that is stored of it.

Unlike other downloads, a bundle is written for each request and never stored. It holds training rows, which
may be erased later, and a name and tags, which may change.
"""

from pathlib import Path
from typing import BinaryIO

from bolddriver_models.export.bundle.archive import (
    FILES,
    BundleError,
    BundleTooLarge,
    write_bundle,
)
from bolddriver_models.export.bundle.importers import Importers
from bolddriver_models.export.bundle.opening import BundleLimits
from bolddriver_models.serving.reports import ModelRecord
from bolddriver_models.serving.stored import pack_arrays
from bolddriver_store.records import Model
from bolddriver_store.schema import FORMAT
from bolddriver_store.store import Store
from bolddriver_tables.options import ReadLimits

from .predictors import Predictors
from .refusals import ProblemCode, Refusal, invalid
from .retrying import afresh
from .training_rows import background_of, histograms_of


@afresh
def bundle_of(store: Store, predictors: Predictors, owner: int, model_id: str) -> BinaryIO:
    """Writes a model's bundle into a file without a name, which is gone once the caller has closed it."""
    model = store.models.get(owner, model_id)
    stored = store.models.stored(model)
    files = {name: stored.read(name) for name in FILES if name in stored.names}
    if "histograms" not in files and not model.card.rows_erased:
        # The oldest models work these two out from their data set, which the other server will not have.
        loaded = predictors.get(owner, model_id)
        if histograms := histograms_of(store, owner, loaded):
            files["histograms"] = histograms.model_dump_json().encode()
            files["background"] = pack_arrays(background_of(store, owner, loaded)._asdict())
    record = ModelRecord.model_validate(model, from_attributes=True)
    record.inherited_sources = store.models.inherited_sources(model)
    with store.blobs.scratch() as folder:
        with (folder / "bundle").open("wb") as file:
            write_bundle(file, FORMAT, record, files)
        return (folder / "bundle").open("rb")


def import_bundle(store: Store, importers: Importers, owner: int, upload: Path) -> Model:
    """Stores the model in an uploaded bundle under a new id. Nothing is stored if the bundle is refused."""
    settings = store.settings
    limits = BundleLimits(FORMAT, settings.max_weights, settings.max_columns)
    read_limits = ReadLimits(memory_bytes=settings.max_read_memory_bytes, seconds=settings.max_read_seconds)
    with store.blobs.scratch() as folder:
        try:
            record = importers.open(upload, folder, limits, read_limits)
        except BundleTooLarge as error:
            raise Refusal(ProblemCode.TOO_LARGE, str(error)) from None
        except BundleError as error:
            raise invalid("/file", str(error), ProblemCode.INVALID_BUNDLE) from None
        return store.models.add(owner, record, {path.name: path for path in folder.iterdir()})
