"""Which rows stay together in a split: the rows of one entity, and copies, whichever inputs a job takes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bolddriver_models.core.errors import SpecError
from bolddriver_models.encoding.prepared import prepare
from bolddriver_models.recipes import resolve
from bolddriver_models.spec import JobRequest
from bolddriver_tables.table import Cells
from tests.models.data import cells_of, context_of, customers, resolved, table_of

pytestmark = pytest.mark.quick


def group_by(columns, **fields):
    return resolved(columns, **fields).spec.validation.group_by


def codes(outcome):
    return {finding.code for finding in outcome.findings}


def folds_of(columns, **fields):
    return prepare(resolved(columns, **fields).spec, table_of(columns)).folds


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    count=st.integers(60, 600),
    most_rows=st.integers(2, 30),
    target=st.sampled_from(["coin", "rare", "noisy"]),
    ids=st.sampled_from(["words", "text", "serial", "account"]),
    name=st.sampled_from(["customer", "who"]),
    is_ignored=st.booleans(),
    seed=st.integers(0, 99),
)
def test_entities_that_share_their_target_stay_on_one_side(
    count, most_rows, target, ids, name, is_ignored, seed
):
    columns, who = customers(count, most_rows, target=target, ids=ids, name=name, seed=seed)
    outcome = resolved(columns, ignore=[name] * is_ignored)
    assert outcome.spec.validation.group_by == name
    assert "new_entities" in codes(outcome)
    assert (name in outcome.spec.inputs) != is_ignored
    for train, held in prepare(outcome.spec, table_of(columns)).folds:
        assert not set(who[train]) & set(who[held])
    posted_again = resolve(
        JobRequest.model_validate(outcome.spec.model_dump(mode="json")), context_of(columns)
    )
    assert posted_again.spec == outcome.spec
    assert "split_entities" not in codes(posted_again)


def test_a_sample_of_serial_numbers_names_entities_but_a_quantity_of_copied_rows_does_not():
    columns, who = customers(400, name="Aktenzeichen")
    random = np.random.default_rng(1)
    columns["Aktenzeichen"] = random.choice(30_000, 400, replace=False)[who]
    assert group_by(columns) == "Aktenzeichen"
    assert group_by(columns | {"calls": random.poisson(3, 400)[who]}) is None
    skewed = np.round(random.lognormal(10, 1, 400))[who]
    assert group_by(columns | {"Aktenzeichen": skewed}) is None


def no_entities(seed):
    random = np.random.default_rng(seed)
    shop = random.integers(200, size=1500)
    names, level = np.char.add("s", shop.astype(str)), random.normal(size=200)[shop]
    noise, promotion = random.normal(size=1500), random.integers(2, size=1500)
    by_region = random.normal(size=12)[shop % 12]
    return {
        "sales that vary": {"who": names, "y": level + 0.5 * noise},
        "a shop's sales near its level": {"shop": names, "y": level + 0.1 * noise},
        "a panel": {
            "who": names,
            "day": Cells("date", 86400.0 * (np.arange(1500) % 7)),
            "y": level + 0.1 * noise,
        },
        "sales that follow a promotion": {"who": names, "sale": promotion, "y": 20 * level + promotion},
        "a rare class at random": {"shop": names, "y": random.random(1500) < 0.02},
        "one shop with the rare class": {"shop": names, "y": shop == 7},
        "few values": {"region": np.char.add("r", (shop % 12).astype(str)), "y": by_region},
        "a price": {"price": 100 + shop, "y": level},
        "a latitude": {"north": 50 + shop / 100, "y": level},
        "an unnamed quantity": {"x": 100 + shop, "y": np.sin(shop / 20)},
        "a threshold on a quantity": {"x": shop, "y": shop > 70},
        "a date": {"when": Cells("date", 86400.0 * shop), "y": level},
    }


@pytest.mark.parametrize("name", no_entities(0))
def test_a_category_a_quantity_and_a_target_that_varies_make_no_entity(name):
    for seed in range(5):
        outcome = resolved(no_entities(seed)[name])
        assert outcome.spec.validation.group_by is None
        assert not {"new_entities", "split_entities"} & codes(outcome)


@pytest.mark.parametrize("way", [{"folds": 5}, {"fraction": 0.2}], ids=str)
def test_a_split_that_is_asked_for_stays_random_and_warns(way):
    columns, who = customers()
    outcome = resolved(columns, validation=way)
    assert "split_entities" in codes(outcome)
    train, held = prepare(outcome.spec, table_of(columns)).folds[0]
    assert np.isin(who[held], who[train]).mean() > 0.8


def test_a_group_that_is_asked_for_is_no_input_unless_it_is_to_be_looked_up():
    columns, _ = customers()
    plain, known = (
        resolved(columns, validation={"group_by": "customer"}, lookup=each) for each in (None, True)
    )
    assert ("customer" in plain.spec.inputs, plain.spec.lookup) == (False, False)
    assert known.spec == resolved(columns).spec
    assert resolved(columns, lookup=False).spec == plain.spec
    with pytest.raises(SpecError) as refusal:
        resolved(columns, lookup=True, validation=None)
    assert refusal.value.pointer == "/lookup"


def test_guests_without_an_id_do_not_fill_one_fold():
    columns, who = customers(300)
    columns["customer"] = np.where(who % 2, "", columns["customer"])
    assert group_by(columns) == "customer"
    sizes = [len(held) for _, held in folds_of(columns)]
    assert max(sizes) < 1.2 * min(sizes)


def test_a_split_by_time_keeps_entities_together():
    columns, who = customers(300, target="noisy")
    columns |= {"day": Cells("date", 86400.0 * (who + np.arange(len(who)) % 3)), "y": columns["y"] + who / 50}
    validation = resolved(columns).spec.validation
    assert (validation.order_by, validation.group_by) == ("day", "customer")


def with_copies(times, seed=0):
    """Gives a table in which each row occurs so many times, and the number of each row's original."""
    random = np.random.default_rng(seed)
    original = random.permutation(np.arange(150 * times) // times)
    numbers = {name: random.normal(size=150)[original] for name in ("a", "b", "y")}
    return numbers | {"kind": random.choice(["x", "z"], 150)[original]}, original


BOOKKEEPING = {
    "nothing": [],
    "an id": ["row_id"],
    "an id and one more": ["row_id", "noise"],
    "two others": ["noise", "batch"],
}


@pytest.mark.parametrize("extra", BOOKKEEPING)
@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize("way", [{"fraction": 0.2}, {"folds": 4}], ids=str)
def test_the_same_rows_judge_whichever_inputs_are_taken_and_no_copy_leaks(extra, times, way):
    columns, original = with_copies(times)
    random = np.random.default_rng(1)
    more = {"row_id": np.arange(len(original)), "noise": random.random(len(original))}
    more["batch"] = random.random(len(original))
    columns |= {name: more[name] for name in BOOKKEEPING[extra]}
    of_all = folds_of(columns, validation=way)
    for inputs in (["a", "b", "kind"], ["b"], ["kind"], ["kind", "a"]):
        folds = folds_of(columns, validation=way, inputs=inputs)
        assert [held.tolist() for _, held in folds] == [held.tolist() for _, held in of_all]
        if inputs != ["kind"]:
            assert not any(set(original[train]) & set(original[held]) for train, held in folds)
        if extra != "two others":
            assert all(len(train) + len(held) == len(original) for train, held in folds)


def test_the_same_rows_judge_with_the_entity_or_the_date_left_out():
    columns, _ = customers()
    days = np.arange(400)
    series = {"day": Cells("date", 86400.0 * days), "x": cells_of(np.cos(days)), "y": days / 7}
    for table, column in ((columns, "customer"), (series, "day")):
        taken, left_out = (folds_of(table, ignore=ignore) for ignore in ([], [column]))
        assert [sorted(held) for _, held in taken] == [sorted(held) for _, held in left_out]
