"""Settings as a request holds them, where None means "not set".

Each class of settings is declared once, complete. Its partial twin is derived, so the two cannot drift.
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
    # A twin has no source to read descriptions from, and looking for one is slow.
    model_config = ConfigDict(use_attribute_docstrings=False)

    complete: ClassVar[type[Settings]]

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if not any(_FROM_RECIPE in field.metadata for field in self.complete.model_fields.values()):
            self.complete.model_validate(given(self))
        return self


def given(request: Settings | None) -> dict[str, Any]:
    """The fields that are set."""
    return {name: value for name, value in request or () if value is not None}


def overlay(request: Settings | None, defaults: S) -> S:
    """What the request sets, and the defaults for the rest."""
    return defaults.model_validate(defaults.model_dump(exclude_defaults=True) | given(request))


def partial(complete: type[Settings], *, without: str = "") -> type[Partial]:
    fields = {
        name: _optional(name, field) for name, field in complete.model_fields.items() if name != without
    }
    twin = create_model(
        f"{complete.__name__}Request",
        __base__=Partial,
        __doc__=complete.__doc__,
        __cls_kwargs__={"title": complete.__name__},
        **fields,
    )
    twin.complete = complete
    return twin


def partial_one_of(kinds: Mapping[str, type[Settings]], *, untyped: Sequence[str] = ()) -> Any:
    """Any of these kinds. Without a `type`, a request is the first of `untyped` that has its fields."""
    union = one_of(map(partial, kinds.values()))
    if not untyped:
        return union
    nameless = [partial(kinds[name], without="type") for name in untyped]

    def validate(value: Any, handler: Any) -> Partial:
        if not isinstance(value, dict) or "type" in value:
            return handler(value)
        nearest = min(nameless, key=lambda kind: len(value.keys() - kind.model_fields.keys()))
        return nearest.model_validate(value)

    hint = Field(json_schema_extra={"x-untyped": untyped[0]})  # For forms that are made from the schema.
    return Annotated[union, WrapValidator(validate), SerializeAsAny(), hint]  # type: ignore[type-arg]


def _optional(name: str, field: FieldInfo) -> Any:
    if name == "type" or (field.is_required() and _FROM_RECIPE not in field.metadata):
        return field.annotation, field
    shown = None if field.is_required() else {"default": field.default}
    annotation: Any = field.annotation
    optional = not_set(description=field.description, json_schema_extra=shown)
    optional.metadata = field.metadata
    return annotation | None, optional


def not_set(**options: Any) -> Any:
    """A default of None that the schema does not show, since None is not what will be used."""
    return Field(default_factory=lambda: None, **options)
