"""The base of all settings, and the bounded types that their fields share.

Settings are what people write in a spec. Each class is a frozen Pydantic model, so it validates a request,
and its fields and their docstrings become the API's schema and the dashboard's form.
"""

import operator
from collections.abc import Iterable
from functools import reduce
from importlib import import_module
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema

from bolddriver_answers.base import RefusesBooleansAsNumbers

T = TypeVar("T")
FailsFast = Annotated[T, Field(fail_fast=True)]
"""Wraps every array and object in a request, so that a million wrong items give only one error."""

# Settings reach the engine as float32, which these bounds keep them well inside.
Positive = Annotated[float, Field(ge=1e-20, le=1e12)]
NonNegative = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, lt=1)]
"""A fraction that may be 0 but not 1, such as a rate of dropout."""
Portion = Annotated[float, Field(gt=0, le=1)]
"""A fraction that may be 1 but not 0, such as a decay that can be turned off."""
Growth = Annotated[float, Field(ge=1, le=100)]
"""A factor that raises a value, or keeps it."""
Shrinkage = Annotated[float, Field(gt=0, lt=1)]
"""A factor that lowers a value."""
LONGEST_PATIENCE = 10_000_000
Patience = Annotated[int, Field(ge=1, le=LONGEST_PATIENCE)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Settings(RefusesBooleansAsNumbers):
    """A part of a spec. An unknown field is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, use_attribute_docstrings=True)


class Report(BaseModel):
    """Plain results that one part of the library hands to another."""

    model_config = ConfigDict(use_attribute_docstrings=True)


def register(package: str, base: type, names: Iterable[str]) -> dict[str, Any]:
    """Imports these modules of `package`, and gives the subclass of `base` that each defines, by the name of
    its module.
    """
    return {
        name: member
        for name in names
        for member in vars(import_module(f"{package}.{name}")).values()
        if isinstance(member, type) and issubclass(member, base) and member.__module__ == f"{package}.{name}"
    }


def one_of(kinds: Iterable[type[BaseModel]]) -> Any:
    """Builds the union of these classes, in which the field `type` tells them apart."""
    return Annotated[reduce(operator.or_, kinds), Field(discriminator="type")]


def validated_as(annotation: Any) -> GetPydanticSchema:
    """Has Pydantic validate a field as `annotation`, which is built at run time, while mypy sees the field's
    base class.
    """
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(annotation))
