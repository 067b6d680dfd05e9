"""Writes docs/settings.md from the fields of the service's settings."""

from pydantic.fields import FieldInfo

from bolddriver_store.settings import PREFIX, GiB, MiB, Settings

from .markdown import document, table

INTRODUCTION = """\
Each setting is an environment variable. Give sizes in bytes. A value that is not valid,
or a name that looks misspelt, stops the command.
[Limits](limits.md) lists the limits that cannot be set."""


def page() -> str:
    """Writes a table of all settings, in the order of their class."""
    rows = (
        (f"`{PREFIX}{name.upper()}`", _default(name, field), field.description)
        for name, field in Settings.model_fields.items()
    )
    return document("Settings", INTRODUCTION, table(("variable", "default", "meaning"), rows))


def _default(name: str, field: FieldInfo) -> str:
    """Writes a setting's default. One that depends on the machine is left to its description."""
    value = field.default
    if field.default_factory or not value:
        return ""
    if name.endswith("_bytes"):
        return f"{value / GiB:g} GiB" if value >= GiB else f"{value / MiB:g} MiB"
    return f"`{value}`" if isinstance(value, str) else f"{value:,}"
