"""The count of epochs that a job's progress is measured against."""

import pytest

from bolddriver_api.schemas.jobs import planned_epochs

IN_ROUNDS = {"first_epochs": 10, "epochs": 130, "validation": {"refit": False}}
ONE_ROUND = {"epochs": 130, "validation": None}
REFITTED = IN_ROUNDS | {"validation": {"refit": True}}


@pytest.mark.parametrize(("run", "planned"), [(0, 10), (10, 10), (11, 40), (41, 130), (131, 140)])
def test_a_round_counts_once_it_has_begun(run, planned):
    assert planned_epochs(IN_ROUNDS, run) == planned


def test_epochs_too_few_for_a_longer_round_are_not_planned():
    assert planned_epochs(IN_ROUNDS | {"epochs": 15}, 11) == 20  # Only twins get this far.


@pytest.mark.parametrize(("spec", "most"), [(IN_ROUNDS, 140), (ONE_ROUND, 260), (REFITTED, 230)])
def test_a_job_is_never_past_its_plan_even_with_twins(spec, most):
    plans = [planned_epochs(spec, run) for run in range(most + 1)]
    assert all(run <= planned for run, planned in enumerate(plans))
    assert plans == sorted(plans)
