"""The form with which a model is imported."""

from pathlib import Path

from fastapi import UploadFile

from .base import RequestBody


class BundleForm(RequestBody):
    """The form that uploads a bundle."""

    file: UploadFile
    """What `download?format=bundle` gave, on this server or another."""

    @property
    def path(self) -> Path:
        """Gives the place in the scratch directory where the file has been written."""
        return Path(self.file.file.name)
