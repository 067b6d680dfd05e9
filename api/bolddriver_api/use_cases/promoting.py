"""Moves an alias to another model, unless that would make things worse for the programs that call it.

A promotion passes up to two checks. With `if_better_on`, the new model must score better than the current
one. Without `force`, it must not break the alias's callers. Both compare it with the model that the alias
points at, and another request may move the alias while they run. So the store moves the alias only if it
still points at that model. If it does not, the promotion starts again, and is checked against the newcomer.
That also makes the check of `expected_model_id` atomic, since it is repeated with the rest.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from bolddriver_answers.aliases import Comparison, Incompatibility, Verdict
from bolddriver_answers.findings import Finding
from bolddriver_answers.keys import KeyLabel
from bolddriver_store.aliases import Alias, is_alias
from bolddriver_store.errors import AliasMoved, StoreError
from bolddriver_store.store import Store

from ..schemas.aliases import NO_MODEL, PromotionRequest
from .comparing import FIELD, Scorer
from .compatibility import Difference, differences, lost_fields
from .predictors import Predictors
from .refusals import ProblemCode, Refusal, blaming, invalid
from .retrying import afresh, unless_deleted
from .sources import find_model


class Moved(NamedTuple):
    """An alias after a promotion or a rollback, with what was noticed on the way."""

    alias: Alias
    findings: list[Finding]
    comparison: Comparison | None = None


def check_name(name: str) -> None:
    """Refuses a name that an alias cannot have, and says which names it can."""
    if not is_alias(name):
        raise invalid(
            "/name",
            f"{name[:100]!r} cannot be an alias. Choose a name such as `churn` or `churn-v2`: up to 64 of "
            "A-Z, a-z, 0-9, `.`, `_` and `-`, with a letter or a digit first. It must not be `latest`, or "
            "look like an id by starting with `mdl_`, `job_`, `swp_`, `ds_` or `srf_`.",
        )


@afresh
def promote(
    store: Store,
    predictors: Predictors,
    owner: int,
    name: str,
    request: PromotionRequest,
    between: Callable[[], None],
    by: KeyLabel | None = None,
) -> Moved:
    """Points the alias at the request's model, and creates the alias if it is new.

    `between` is called before each batch of rows is scored, and may raise to give the work up. `by` is the
    key that the move is recorded for.
    """
    with blaming("/model_id"):
        candidate = find_model(store, owner, request.model_id)
    current_id = store.aliases.target(owner, name)
    expected = request.expected_model_id
    if expected not in (None, current_id or NO_MODEL):
        raise AliasMoved(name, None if expected == NO_MODEL else expected, current_id)
    comparison = None
    with unless_deleted():
        current = store.models.get(owner, current_id) if current_id else None
        found = differences(current, candidate) + lost_fields(store, current, candidate) if current else []
        findings = [each.finding for each in found]
        if request.if_better_on is not None:
            with blaming(FIELD):
                store.datasets.note_comparison(owner, request.if_better_on)
            scorer = Scorer(store, predictors, owner, request.if_better_on, between, findings)
            if current:
                comparison = scorer.compare(current, candidate)
            else:
                scorer.score_alone(candidate)
    if comparison and not comparison.is_better:
        detail = f"{name!r} stays as it is, because the new model is not better. {comparison.detail}"
        raise Refusal(ProblemCode.NOT_BETTER, detail, more=Verdict(comparison=comparison, findings=findings))
    breaking = [each.finding.detail for each in found if each.is_breaking]
    if breaking and not request.force:
        detail = (
            f"{name!r} stays as it is, because the new model would break the programs that call it. "
            f"{' '.join(breaking)} Once they are ready for that, promote it with `force`."
        )
        more = Incompatibility(comparison=comparison, findings=findings)
        raise Refusal(ProblemCode.BREAKS_CALLERS, detail, more=more)
    alias = store.aliases.promote(owner, name, candidate.id, replacing=current_id, by=by)
    return Moved(alias, findings, comparison)


def roll_back(
    store: Store, owner: int, name: str, expected: str | None = None, by: KeyLabel | None = None
) -> Moved:
    """Points the alias at its model before. Whatever that would break is only a warning.

    A rollback is how people get out of trouble, so it is never refused for its callers' sake.
    """
    alias = store.aliases.roll_back(owner, name, expected=expected, by=by)
    found: list[Difference] = []
    # The alias has moved, so the answer must say so even if a model or its files cannot be read now.
    with suppress(StoreError):
        now, before = (store.models.get(owner, move.model_id) for move in alias.history[:2])
        found += differences(before, now)
        found += lost_fields(store, before, now)
    return Moved(alias, [each.finding for each in found])
