"""What all answers share, and a check that requests share."""

from collections.abc import Callable, Iterator
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError, to_jsonable_python

Json = dict[str, Any]


class Answer(BaseModel):
    # Building the validators on first use keeps the import quick.
    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)

    def to_dict(self) -> Json:
        """The JSON that the service sent, with any fields that only a newer one knows."""
        return {name: _as_json(value) for name, value in self if name in self.model_fields_set}


def _as_json(value: Any) -> Any:
    if isinstance(value, Answer):
        return value.to_dict()
    if isinstance(value, dict):
        return {name: _as_json(each) for name, each in value.items()}
    return [_as_json(each) for each in value] if isinstance(value, list) else to_jsonable_python(value)


def where_it_applies() -> Any:
    """A field that is left out of the JSON where it has no meaning."""
    return Field(None, exclude_if=lambda value: value is None)


class RefusesBooleansAsNumbers(BaseModel):
    """This base class refuses `true` and `false` in any field that holds numbers.

    Pydantic would read `"epochs": true` as 1. Its strict mode forbids that, but also refuses a list for a
    tuple, 3.0 for a count, and every number in a form. So this looks afterwards at what each value became.
    """

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_booleans(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        validated = validate(given)
        if isinstance(given, dict) and (place := next(_converted_booleans(given, vars(validated)), None)):
            error = PydanticCustomError("number_type", "Input should be a number, not true or false")
            fault = InitErrorDetails(type=error, loc=place, input=given[place[0]])
            raise ValidationError.from_exception_data(cls.__name__, [fault])
        return validated


def _converted_booleans(given: Any, validated: Any) -> Iterator[tuple[str | int, ...]]:
    """Yield the path to each boolean that validation made a number. A nested model has checked its own."""
    if given is validated:
        return
    if isinstance(given, bool) and type(validated) in (int, float):
        yield ()
    elif isinstance(given, dict) and isinstance(validated, dict):
        for key, value in given.items():
            yield from ((key, *path) for path in _converted_booleans(value, validated.get(key)))
    elif isinstance(given, list | tuple) and isinstance(validated, list | tuple):
        for at, (before, after) in enumerate(zip(given, validated, strict=False)):
            yield from ((at, *path) for path in _converted_booleans(before, after))
