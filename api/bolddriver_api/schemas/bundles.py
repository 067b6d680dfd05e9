"""The form with which a model is imported."""

from pathlib import Path

from fastapi import UploadFile
from pydantic import ConfigDict

from .base import RequestBody


class BundleForm(RequestBody):
    """The form that uploads a bundle."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"file": "penguins.bolddriver"}]})

    file: UploadFile
    """What `download?format=bundle` gave, on this server or another."""

    @property
    def path(self) -> Path:
        """Gives the place in the scratch directory where the file has been written."""
        return Path(self.file.file.name)
