"""Jobs side by side."""

import pytest
from playwright.sync_api import expect

from tests.harness import until
from tests.interfaces.dashboard.figures import number
from tests.interfaces.dashboard.pages import button, covered, refusals, visit
from tests.interfaces.samples import LINEAR

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def short_job(service, churn_job):
    return service.train(**churn_job["request"] | {"name": "short", "epochs": 30})


def test_jobs_are_compared_by_keyboard_and_the_best_is_marked(page, service, churn_job):
    # Only the newest jobs are on the list's first page.
    jobs = [service.train(**churn_job["request"] | {"epochs": epochs}) for epochs in (60, 30)]
    visit(page, service, "jobs")
    for job in jobs:
        page.get_by_role("row").filter(has=page.locator(f"[href$={job['id']}]")).get_by_role(
            "checkbox"
        ).press("Space")
    button(page, "Compare 2").press("Enter")
    expect(page.get_by_role("row", name="epochs 60 30")).to_be_visible()
    expect(page.locator("h1")).to_be_focused()
    expect(page.get_by_role("row", name="optimizer")).to_have_count(0)
    until(lambda: 0.4 < covered(page, "Curves", "series-1") < 0.55, 30, every=0.5)

    for name, metric, better in [("Log loss lower", "log_loss", min), ("ROC AUC higher", "roc_auc", max)]:
        best = better(job["result"]["metrics"]["validation"][metric] for job in jobs)
        row = page.get_by_role("row", name=f"{name} is better")
        expect(row.locator("td:has(.tag)")).to_have_text(f"{number(best)}best")
    expect(page.get_by_label("Warnings")).to_have_count(0)


def test_it_warns_of_other_rows_and_marks_no_best_among_other_targets(page, service, churn_job, months_job):
    reshuffled = service.train(
        **churn_job["request"] | {"name": "reshuffled", "validation": {"fraction": 0.3}}
    )
    visit(page, service, f"compare/{churn_job['id']},{reshuffled['id']}")
    expect(page.get_by_label("Warnings")).to_contain_text("judged on different rows")
    expect(page.locator("td .tag")).to_have_count(0)
    visit(page, service, f"compare/{churn_job['id']},{reshuffled['id']},{months_job['id']}")
    expect(page.get_by_label("Warnings")).to_contain_text("predict different things")
    expect(page.locator(".tag")).to_have_count(0)


def test_a_deleted_job_leaves_the_others_compared(page, service, churn_job, short_job):
    gone = service.train(**short_job["request"] | {"name": "gone"})["id"]
    assert service.http.delete(f"/v1/jobs/{gone}").is_success
    visit(page, service, f"compare/{churn_job['id']},{gone},{short_job['id']}")
    expect(page.get_by_label("Notes")).to_have_text("1 of the 3 jobs has been deleted.")
    expect(page.get_by_role("row", name="epochs 60 30")).to_be_visible()
    assert refusals(page) == {"404"}


def test_validation_files_count_as_the_same_only_if_their_bytes_are(page, service):
    def upload(shift):
        rows = "".join(f"{row % 2 + row / 40 + shift},{'ab'[row % 2]}\n" for row in range(60))
        return service.upload(f"x,y\n{rows}")["id"]

    training = upload(0)

    def judged_on(dataset_id, epochs):
        settings = LINEAR | {"validation": {"dataset_id": dataset_id}, "epochs": epochs}
        return service.train(dataset_id=training, target="y", **settings)

    first, on_a_copy, on_another = (
        judged_on(upload(shift), epochs) for shift, epochs in [(0.11, 5), (0.11, 20), (0.31, 20)]
    )
    # The targets are equal row by row, so only the files themselves can tell the splits apart.
    ids = [job["result"]["metrics"]["validation"]["split_id"] for job in (first, on_a_copy, on_another)]
    assert ids[0] == ids[1] != ids[2]

    visit(page, service, f"compare/{first['id']},{on_a_copy['id']}")
    expect(page.get_by_role("row", name="Log loss lower is better").locator(".tag")).to_have_text("best")
    visit(page, service, f"compare/{first['id']},{on_another['id']}")
    expect(page.get_by_label("Warnings")).to_contain_text("judged on different rows", timeout=10_000)
    expect(page.locator("td .tag")).to_have_count(0)
