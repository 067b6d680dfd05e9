"""Effects and segments on a model's page, and the report that is downloaded from it."""

import pytest
from playwright.sync_api import expect

from tests.harness import until
from tests.interfaces.policies import HOSTILE, policies, train

pytestmark = pytest.mark.slow

IS_DRAWN = (
    "(canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
)


@pytest.fixture(scope="module")
def model_id(service):
    return train(service, service.upload(policies().to_csv(index=False))["id"], "claim", name=HOSTILE)


def test_a_person_chooses_an_effect_and_a_segment(page, service, model_id):
    page.goto(f"{service.url}/#/models/{model_id}")
    page.get_by_label("Effect of").select_option("region")
    effect = service.get(f"/v1/models/{model_id}/effects", column="region")
    bars = page.get_by_role("region", name="Effects").locator(".bars")
    expect(bars.locator("dt")).to_have_text(effect["values"])
    expect(bars.locator("dd")).to_have_text([f"{each:.1%}" for each in effect["predictions"]])

    page.get_by_label("Segment by").select_option("sex")
    gaps = service.get(f"/v1/models/{model_id}/segments", by="sex")["segments"][-1]
    cells = page.get_by_role("region", name="Segments").locator("tbody tr").last.locator("td")
    lower, upper = gaps["intervals"]["flagged"]
    expect(cells.first).to_have_text("empty")
    expect(cells.nth(6)).to_have_text(f"{gaps['flagged']:.1%}{lower:.1%} to {upper:.1%}")


def test_a_scored_file_has_segments(page, service, model_id):
    new = policies(200, seed=1)
    page.goto(f"{service.url}/#/models/{model_id}")
    file = {"name": "new.csv", "mimeType": "text/csv", "buffer": new.to_csv(index=False).encode()}
    page.get_by_role("region", name="Use it on a file").locator("input[type=file]").first.set_input_files(
        file
    )
    part = page.get_by_role("region", name="By segment")
    part.get_by_label("Segment by").select_option("band")
    expect(part.locator("tbody td:nth-child(2)")).to_have_text([*map(str, new.band.value_counts())])


def test_the_report_draws_its_charts_offline(own_page, service, model_id, tmp_path):
    page = own_page
    page.goto(f"{service.url}/#/models/{model_id}")
    page.locator("summary", has_text="Download").click()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Report").click()
    saving.value.save_as(path := tmp_path / "report.html")

    requests = []
    with page.context.new_page() as report:
        report.on("request", lambda request: requests.append(request.url))
        report.on("console", lambda message: page.errors.append(message.text))
        report.on("pageerror", lambda error: page.errors.append(str(error)))
        report.goto(path.as_uri())
        expect(report.locator("h1")).to_have_text(HOSTILE)
        expect(report.locator("canvas")).to_have_count(4)
        until(lambda: all(canvas.evaluate(IS_DRAWN) for canvas in report.locator("canvas").all()))
        expect(report.locator(".bars dt", has_text=HOSTILE)).to_have_count(2)
        expect(report.locator("img")).to_have_count(0)
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
