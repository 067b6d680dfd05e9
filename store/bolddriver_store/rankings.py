"""Ranks what was trained on one table, among the scores that can be compared.

Two scores can be compared only if the same rows judged both, for the same target, with the same weights, and
with the same kind of split: a cross-validation judges every row with or without `group_by`, but is much
harder with it. A row's `standing` records all of that beside its score, when its model is stored. So a job is
still ranked after its model is deleted, and a model after its job is.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import exists, select

from bolddriver_answers.rankings import Ranked, Ranking, Rankings
from bolddriver_models.serving.reports import ModelCard

from . import sources
from .database import Database
from .labels import Row, labels_of
from .schema import catalog, models, work
from .summaries import summarized_columns, summarized_values


def standing_of(card: ModelCard) -> Row | None:
    """Notes a model's score and how it was judged. It is `None` if it is not known which rows judged."""
    spec, metrics = card.spec, card.metrics.validation
    if metrics is None or metrics.split_id is None or spec.validation is None:
        return None
    judged = {
        "targets": sorted(spec.targets),
        "task": spec.task,
        "split_id": metrics.split_id,
        "rows": metrics.rows,
        "weighted_by": metrics.weighted_by,
        "group_by": spec.validation.group_by,
        "order_by": spec.validation.order_by,
        "validation_sha256": card.validation_file and card.validation_file.sha256,
    }
    scores = metrics.model_dump(mode="json", include={metrics.main_name, "rmse"})
    return {"judged": judged, "metric": metrics.main_name, "loss_metric": spec.metric, "scores": scores}


@dataclass(frozen=True)
class _Entrant:
    id: str
    created_at: float
    standing: Row


def rank(database: Database, owner: int, dataset_id: str, limit: int) -> Rankings:
    """Ranks the jobs, sweeps and models of a data set, and names the best `limit` of each ranking.

    Other uploads of the same bytes count as the same table, since each `client.train` uploads its own. So do
    those that have been deleted, and the one on another server that an imported model was trained on.
    """
    with database.read() as connection:
        checksums = connection.scalars(sources.checksums_of(owner, dataset_id)).all()
    copies = sources.ids_of(owner, checksums)
    is_on_it = (catalog.c.dataset_id == dataset_id) | catalog.c.dataset_id.in_(copies)
    on_table = (catalog.c.owner_id == owner) & is_on_it
    succeeded = select(catalog.c.work_id).where(on_table, catalog.c.status == "succeeded")
    # A model is ranked as its job or sweep, for as long as that exists.
    alone = select(catalog.c.model_id).where(on_table, ~exists().where(work.c.model_id == catalog.c.model_id))
    rivals: dict[str, list[_Entrant]] = defaultdict(list)
    unranked = 0
    with database.read() as connection:
        for table, ids in ((work, succeeded), (models, alone)):
            query = select(table.c.id, table.c.created_at, table.c.standing).where(table.c.id.in_(ids))
            for id, created_at, standing in connection.execute(query):
                if standing is None:
                    unranked += 1
                else:
                    rivals[repr(standing["judged"])].append(_Entrant(id, created_at, standing))

        def load(id: str) -> Row | None:
            table = models if id.startswith("mdl_") else work
            row = connection.execute(select(*summarized_columns(table)).where(table.c.id == id)).first()
            return None if row is None else summarized_values(row)

        rankings = []
        for entrants in rivals.values():
            metric = _shared_metric(entrants)
            scores = {each.id: each.standing["scores"].get(metric) for each in entrants}
            # A score that was not finite is stored as null, and comes last. Of equals, the older comes first.
            entrants.sort(key=lambda each: (scores[each.id] is None, scores[each.id] or 0, each.created_at))
            best = [_ranked(row, scores[each.id]) for each in entrants[:limit] if (row := load(each.id))]
            judged = entrants[0].standing["judged"]
            rankings.append(Ranking(**judged, metric=metric, count=len(entrants), entries=best))
    rankings.sort(key=lambda ranking: (ranking.targets, -ranking.count, ranking.split_id))
    return Rankings(rankings=rankings, unranked=unranked)


def _shared_metric(entrants: list[_Entrant]) -> Any:
    """Names the metric that matches the entrants' loss, or the RMSE where they differ in that, as sweeps do.

    The loss's own metric is compared too, since `scaled_error` means something else for each loss.
    """
    metrics = {(each.standing["metric"], each.standing["loss_metric"]) for each in entrants}
    return metrics.pop()[0] if len(metrics) == 1 else "rmse"


def _ranked(row: Row, score: float | None) -> Ranked:
    model_id = row["id"] if "card" in row else row["model_id"]
    kind = row.get("kind", "model")
    return Ranked.model_validate(
        row | vars(labels_of(row)) | {"kind": kind, "model_id": model_id, "score": score}
    )
