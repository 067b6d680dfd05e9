"""The body of a promotion, and the answer that shows an alias."""

from collections.abc import Sequence
from dataclasses import asdict

from pydantic import ConfigDict, Field, StrictBool

from bolddriver_answers.aliases import Alias, Comparison
from bolddriver_answers.findings import Finding
from bolddriver_store import aliases

from .base import RequestBody

NO_MODEL = "none"
"""As a promotion's `expected_model_id`, this says that the alias must not exist yet."""
MODEL_ID = r"mdl_\w{1,64}"


class PromotionRequest(RequestBody):
    """Names the model that an alias is to point at, and the conditions for moving it."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"model_id": "mdl_…"}]})

    model_id: str
    """A model's id, or another alias, whose model is then taken as it is now."""
    if_better_on: str | None = None
    """A data set's id. The alias then moves only if this model scores better on it than the current one."""
    force: StrictBool = False
    """Moves the alias even if the model would break its callers. It never overrules `if_better_on`."""
    expected_model_id: str | None = Field(None, pattern=f"^({MODEL_ID}|{NO_MODEL})$")
    """The id of the model that the alias must point at now, or `none` if the alias must be new. If that does
    not hold, the answer is a 409 `alias_moved`, even with `force`."""


def show_alias(
    alias: aliases.Alias, findings: Sequence[Finding] = (), comparison: Comparison | None = None
) -> Alias:
    """Builds the answer for an alias. Findings and a comparison come only from the request that moved it."""
    return Alias(**asdict(alias), findings=list(findings), comparison=comparison)
