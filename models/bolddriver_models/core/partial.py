"""Settings as a request holds them, where None means "not set".

A recipe must know which fields the person set, so that it can choose the others. So each class of settings
has a partial counterpart, in which every field is optional. That is derived from the complete class, so that
the two cannot drift apart.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import ConfigDict, Field, SerializeAsAny, WrapValidator, create_model, model_validator
from pydantic.fields import FieldInfo

from .settings import Settings, one_of

T = TypeVar("T")
S = TypeVar("S", bound=Settings)

_FROM_RECIPE = object()
FromRecipe = Annotated[T, _FROM_RECIPE]
"""A field without a default of its own. A request may leave it out, and the recipe then chooses."""


class Partial(Settings):
    """The base of every derived class. `complete` is the class that it was derived from."""

    # A derived class has no source to read descriptions from, and looking for one is slow.
    model_config = ConfigDict(use_attribute_docstrings=False)

    complete: ClassVar[type[Settings]]

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        """Runs the complete class's checks between fields, unless a recipe may yet fill in a field."""
        if not any(_FROM_RECIPE in field.metadata for field in self.complete.model_fields.values()):
            self.complete.model_validate(given(self))
        return self


def given(request: Settings | None) -> dict[str, Any]:
    """Gives the fields that a request sets."""
    return {name: value for name, value in request or () if value is not None}


def overlay(request: Settings | None, defaults: S) -> S:
    """Gives settings with the values that the request sets, and those of `defaults` for the rest."""
    return defaults.model_validate(defaults.model_dump(exclude_defaults=True) | given(request))


def partial(complete: type[Settings], *, without: str = "") -> type[Partial]:
    """Derives the partial class, perhaps `without` one field."""
    fields = {
        name: _optional(name, field) for name, field in complete.model_fields.items() if name != without
    }
    derived = create_model(
        f"{complete.__name__}Request",
        __base__=Partial,
        __doc__=complete.__doc__,
        __cls_kwargs__={"title": complete.__name__},
        **fields,
    )
    derived.complete = complete
    return derived


def partial_one_of(kinds: Mapping[str, type[Settings]], *, untyped: Sequence[str] = ()) -> Any:
    """Builds the union of the partial classes of these kinds, which the field `type` tells apart.

    A request may leave `type` out if `untyped` names some kinds. It is then validated as the one of those
    that lacks the fewest of its fields, or the first among equals. Its `type` stays unset.
    """
    union = one_of(map(partial, kinds.values()))
    if not untyped:
        return union
    without_type = [partial(kinds[name], without="type") for name in untyped]

    def validate(value: Any, handler: Any) -> Partial:
        if not isinstance(value, dict) or "type" in value:
            return handler(value)
        nearest = min(without_type, key=lambda kind: len(value.keys() - kind.model_fields.keys()))
        return nearest.model_validate(value)

    hint = Field(json_schema_extra={"x-untyped": untyped[0]})  # For forms that are made from the schema.
    return Annotated[union, WrapValidator(validate), SerializeAsAny(), hint]  # type: ignore[type-arg]


def _optional(name: str, field: FieldInfo) -> Any:
    """Makes a field optional, unless it is the `type` or no recipe could choose it."""
    if name == "type" or (field.is_required() and _FROM_RECIPE not in field.metadata):
        return field.annotation, field
    # The schema shows the complete class's default, though the field itself defaults to None.
    shown = None if field.is_required() else {"default": field.default}
    annotation: Any = field.annotation
    optional = not_set(description=field.description, json_schema_extra=shown)
    optional.metadata = field.metadata
    return annotation | None, optional


def not_set(**options: Any) -> Any:
    """Declares a default of None that the schema does not show, since None is not the value that will be
    used.
    """
    return Field(default_factory=lambda: None, **options)
