"""Finds or makes the file with which a model is downloaded in some format.

Most models are never downloaded in most formats. So each file is made when it is first asked for, and stored
from then on. Making one may need TensorFlow, which the API must not load, so `Exporters` has a child process
do it.
"""

from bolddriver_answers.models import Format
from bolddriver_models.export.exporters import ExporterLost, Exporters
from bolddriver_store.errors import StorageDenied, Unavailable
from bolddriver_store.records import Model
from bolddriver_store.store import Store

from .refusals import ProblemCode, Refusal
from .retrying import afresh


@afresh
def find_or_make(store: Store, exporters: Exporters, owner: int, id: str, format: Format) -> Model | bytes:
    """Returns the model with its file in this format, which is made and stored if there is none yet.

    If nothing can be stored now, as on a full disk, it gives the file's bytes instead, so the download still
    works.
    """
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
    return model
