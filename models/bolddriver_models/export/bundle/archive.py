"""The file of a bundle, which is a zip with these members:

- `bundle.json` is the `Manifest`: the format, and a checksum for each of the others.
- `model.json` is the `ModelRecord`, which is what the database knows of a model.
- The rest are the model's own files, as `serving/stored.py` lists them, but never its graph.

No member is compressed. Weights hardly shrink, and so a bundle cannot unpack to more than its own size.

A bundle is a stored format, and `tests/released` keeps one that every release must open. Its documents and
files are those of the store, so it states the store's format.
"""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from hashlib import sha256
from typing import IO, Annotated, Any, Literal

from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from bolddriver_answers.findings import abridge

from ...core.npy import read_npy
from ...serving.reports import ModelRecord

MANIFEST = "bundle.json"
RECORD = "model.json"
NEEDED_FILES = ("encoding", "weights")
FILES = (*NEEDED_FILES, "seen", "seen_numbers", "held_out", "intervals", "histograms", "background")
FIRST_FORMAT = 3
"""Earlier formats of the store had no bundles. Their models are upgraded as they are bundled."""
MOST_MEMBERS = 1000
"""This bounds a bundle's members and a file's arrays. Ours have about ten."""
LONGEST_CAUSE = 300


class BundleError(Exception):
    """An uploaded file cannot be imported. The message tells the person why."""


class BundleTooLarge(BundleError):
    """A bundle's model is past one of the server's limits."""


class Version(BaseModel):
    """The part of the manifest that every format has, by which a newer bundle is told from a broken one."""

    type: Literal["bolddriver bundle"]
    format: Annotated[int, Field(ge=FIRST_FORMAT, le=2**31, strict=True)]


class Manifest(Version):
    """What a bundle is, and what it holds."""

    sha256: dict[str, str]
    """The checksum of each other member. It shows damage, but anyone can compute it, so it proves nothing."""


def write_bundle(file: IO[bytes], format: int, record: ModelRecord, files: Mapping[str, bytes]) -> None:
    """Writes a bundle. Its members have a fixed date, so that the same model gives the same bytes."""
    members = {RECORD: record.model_dump_json().encode(), **files}
    checksums = {name: sha256(content).hexdigest() for name, content in members.items()}
    manifest = Manifest(type="bolddriver bundle", format=format, sha256=checksums)
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {MANIFEST: manifest.model_dump_json(indent=1).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def read_bundle(file: IO[bytes], newest_format: int) -> dict[str, bytes]:
    """Returns a bundle's members other than its manifest, or raises `BundleError`."""
    with refusing("The file is not a whole bundle"):
        archive = zipfile.ZipFile(file)
        if MANIFEST not in archive.namelist():
            raise ValueError(f"it has no `{MANIFEST}`. Download the model with `format=bundle`")
        _check_directory(archive, file.seek(0, io.SEEK_END))
        members = {name: archive.read(name) for name in archive.namelist()}
    with damage_in(MANIFEST):
        text = members.pop(MANIFEST)
        if (format := Version.model_validate_json(text).format) > newest_format:
            raise BundleError(
                f"The bundle is from a newer bolddriver: it has format {format}, and this server knows up to "
                f"{newest_format}. Upgrade this server."
            )
        checksums = Manifest.model_validate_json(text).sha256
    with refusing("The bundle is damaged"):
        if missing := {RECORD, *NEEDED_FILES, *checksums} - members.keys():
            raise ValueError(f"it lacks {min(missing)!r}")
        if unknown := members.keys() - ({RECORD, *FILES} & checksums.keys()):
            raise ValueError(f"{min(unknown)!r} does not belong in it")
        for name, content in members.items():
            if sha256(content).hexdigest() != checksums[name]:
                raise ValueError(f"{name!r} does not match its checksum")
    return members


def read_arrays(content: bytes) -> dict[str, NDArray[Any]]:
    """Returns the arrays of an `.npz` file that is not trusted."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_directory(archive, len(content))
    return {name.removesuffix(".npy"): read_npy(archive.read(name)) for name in archive.namelist()}


def _check_directory(archive: zipfile.ZipFile, size: int) -> None:
    """Raises `ValueError` unless reading all members takes no more memory than the zip's own `size`."""
    members = archive.infolist()
    if len(members) > MOST_MEMBERS:
        raise ValueError(f"it has {len(members):,} members")
    if len(set(archive.namelist())) < len(members):
        raise ValueError("two of its members have the same name")
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("it has compressed members, which bolddriver never writes")
    # Members may overlap, and then hold the same bytes many times over.
    if sum(max(member.file_size, member.compress_size) for member in members) > size:
        raise ValueError("its members claim more bytes than it has")


@contextmanager
def refusing(lead: str) -> Iterator[None]:
    """Turns any error of the block into a `BundleError`, whose message has the cause after this `lead`.

    Parsers meet damaged input with errors of all kinds, so none is picked out.
    """
    try:
        yield
    except BundleError:
        raise
    except MemoryError:
        raise BundleTooLarge("Opening the bundle takes more memory than the machine has.") from None
    except Exception as error:
        raise BundleError(f"{lead}: {abridge(_cause_of(error), LONGEST_CAUSE).rstrip('.')}.") from error


def damage_in(member: str) -> AbstractContextManager[None]:
    """Blames any error of the block on this member."""
    return refusing(f"The bundle's `{member}` is damaged")


def _cause_of(error: Exception) -> str:
    if isinstance(error, ValidationError):
        fault = error.errors(include_url=False, include_input=False)[0]
        return f"at /{'/'.join(map(str, fault['loc']))}, {fault['msg']}"
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    # A lone surrogate could not be sent in an answer.
    return (str(error) or type(error).__name__).encode(errors="replace").decode()
