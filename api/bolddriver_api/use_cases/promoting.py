"""Moves an alias, and says what that will mean for the programs that call it."""

from collections.abc import Callable
from typing import NamedTuple

from bolddriver_answers.aliases import Comparison, Verdict
from bolddriver_answers.findings import Finding
from bolddriver_models.core.findings import AliasFinding
from bolddriver_store.aliases import Alias, is_alias
from bolddriver_store.errors import NotFound
from bolddriver_store.records import Model
from bolddriver_store.store import Store

from ..schemas.aliases import PromotionRequest
from .comparing import Scorer, predicts
from .predictors import Predictors
from .refusals import ProblemCode, Refusal, blaming, invalid
from .retrying import afresh, unless_deleted
from .sources import find_model

MOST_NAMED = 10


class Moved(NamedTuple):
    alias: Alias
    findings: list[Finding]
    comparison: Comparison | None = None


def check_name(name: str) -> None:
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
) -> Moved:
    """If the alias moves meanwhile, this starts again, and so compares with the model that it replaces."""
    with blaming("/model_id"):
        candidate = find_model(store, owner, request.model_id)
    current_id = store.aliases.target(owner, name)
    findings: list[Finding] = []
    comparison = None
    with unless_deleted():
        current = store.models.get(owner, current_id) if current_id else None
        if current:
            findings += _differences(current, candidate)
        if request.if_better_on is not None:
            scorer = Scorer(store, predictors, owner, request.if_better_on, between, findings)
            if current:
                comparison = scorer.compare(current, candidate)
            else:
                scorer.score_alone(candidate)
    if comparison and not comparison.is_better:
        detail = f"{name!r} stays as it is, because the new model is not better. {comparison.detail}"
        raise Refusal(ProblemCode.NOT_BETTER, detail, more=Verdict(comparison=comparison, findings=findings))
    return Moved(store.aliases.promote(owner, name, candidate.id, replacing=current_id), findings, comparison)


def roll_back(store: Store, owner: int, name: str) -> Moved:
    alias = store.aliases.roll_back(owner, name)
    try:
        now, before = (store.models.get(owner, move.model_id) for move in alias.history[:2])
    except NotFound:
        return Moved(alias, [])
    return Moved(alias, _differences(before, now))


def _differences(old: Model, new: Model) -> list[Finding]:
    """What would break a program that was written for the old model."""
    findings = []
    had = {(entry.column, tuple(entry.shape or ())) for entry in old.card.inputs}
    lacking = [
        entry.column for entry in new.card.inputs if (entry.column, tuple(entry.shape or ())) not in had
    ]
    if lacking:
        more = f" and {len(lacking) - MOST_NAMED:,} more" if len(lacking) > MOST_NAMED else ""
        named = ", ".join(map(repr, lacking[:MOST_NAMED])) + more
        detail = f"{new.id} needs inputs that {old.id} did not: {named}. Rows without them will be refused."
        findings.append(AliasFinding.NEW_INPUTS.finding(detail, lacking[0] if len(lacking) == 1 else None))
    if predicts(new) != predicts(old):
        detail = f"{new.id} is {predicts(new)}, and {old.id} is {predicts(old)}."
        findings.append(AliasFinding.OTHER_ANSWERS.finding(detail))
    elif new.card.classes != old.card.classes:
        ours, theirs = new.card.classes or [], old.card.classes or []
        gained = [label for label in ours if label not in theirs][:MOST_NAMED]
        lost = [label for label in theirs if label not in ours][:MOST_NAMED]
        detail = f"{new.id} has other classes than {old.id}: it adds {gained}, and lacks {lost}."
        findings.append(AliasFinding.OTHER_ANSWERS.finding(detail))
    return findings
