"""A model's downloads. Each is made when it is first asked for, and kept from then on."""

from typing import BinaryIO

from bolddriver_answers.models import Format
from bolddriver_models.export.exporters import ExporterLost, Exporters
from bolddriver_store.errors import StorageDenied, Unavailable
from bolddriver_store.store import Store

from .refusals import ProblemCode, Refusal


def find_or_make(store: Store, exporters: Exporters, owner: int, id: str, format: Format) -> BinaryIO | bytes:
    """The stored file, or its content where nothing can be stored now, as on a full disk."""
    model = store.models.get(owner, id)
    if format not in model.sizes:
        try:
            content = exporters.make(format, store.models.stored(model), model.description)
        except ExporterLost:
            detail = f"The process that makes the {format} file ended twice. The server may be out of memory."
            raise Refusal(ProblemCode.INTERNAL_ERROR, detail) from None
        try:
            model = store.models.add_file(model, format, content)
        except (Unavailable, StorageDenied):
            return content
    return store.models.open(model, format)
