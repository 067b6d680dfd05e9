"""What all parts of a spec share."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidatorFunctionWrapHandler, WrapValidator

# Settings reach the engine as float32, which these bounds keep them well inside.
Positive = Annotated[float, Field(ge=1e-20, le=1e12)]
NonNegative = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, lt=1)]
Growth = Annotated[float, Field(ge=1, le=100)]
Shrinkage = Annotated[float, Field(gt=0, lt=1)]
Patience = Annotated[int, Field(ge=1, le=10_000_000)]


class Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, frozen=True, use_attribute_docstrings=True, strict=False
    )

    sizes: ClassVar[tuple[str, ...]] = ()
    """Numbers that shape a compiled program. All others can change without compiling anew."""

    def given(self, field: str) -> bool:
        """Whether the person set this field."""
        return field in self.model_fields_set

    def is_number(self, field: str) -> bool:
        return type(getattr(self, field)) in (int, float) and field not in self.sizes

    def blank(self) -> Self:
        """What is left without the numbers: all that a compiled program depends on."""
        fields: dict[str, Any] = {
            field: value.blank() if isinstance(value, Part) else value for field, value in self
        }
        return self.model_construct(None, **fields | {field: 0 for field in fields if self.is_number(field)})


def from_recipe(placeholder: Any, **constraints: Any) -> Any:
    """A field that `resolve` fills in when it is left out, so the schema shows no default for it."""
    return Field(default_factory=lambda: placeholder, **constraints)


def typed_as(default: str) -> WrapValidator:
    """Lets a member of a union leave out its `type`, which then does not count as given."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        if not isinstance(value, dict) or "type" in value:
            return handler(value)
        part = handler({"type": default, **value})
        part.model_fields_set.discard("type")
        return part

    return WrapValidator(validate)


class SpecError(ValueError):
    """A spec that cannot be trained. `pointer` is a JSON Pointer to the field at fault."""

    def __init__(self, pointer: str, detail: str) -> None:
        super().__init__(detail)
        self.pointer = pointer
        self.detail = detail
