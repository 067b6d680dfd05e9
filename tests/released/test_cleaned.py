"""What earlier releases stored can be pruned and erased."""

import pytest

from tests.harness import Service, refused, succeeded
from tests.released.test_released import ARCHIVES, unpack


@pytest.mark.slow
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_kept_model_keeps_its_data_set_until_that_is_erased(archive, tmp_path):
    data_dir, expected = unpack(archive, tmp_path)
    with Service(data_dir, workers=0, key=expected["key"]) as api:
        (shop,) = (each for each in api.all("/v1/datasets") if each["name"] == "shop.csv")
        model = next(each for each in api.all("/v1/models") if each["spec"]["dataset_id"] == shop["id"])
        for kind in ("jobs", "sweeps"):
            for unit in api.all(f"/v1/{kind}"):
                api.http.post(f"/v1/{kind}/{unit['id']}/cancel")
        api.put("/v1/aliases/kept", {"model_id": model["id"]})
        deleted = {each["id"] for each in api.post("/v1/prune", {"older_than": "0s"})["things"]}
        assert deleted and not deleted & {shop["id"], model["id"], model["job_id"]}

        rows = api.get(f"/v1/datasets/{shop['id']}/preview", model_id="kept")["rows"]
        before = api.predict("kept", rows=rows)
        uploads = data_dir.glob("blobs/datasets/*/upload")
        content = next(each for each in uploads if each.stat().st_size == shop["size"]).read_bytes()
        copy = api.upload(content)["id"]
        # The old upload has no checksum, and is found all the same.
        erased = succeeded(api.http.delete(f"/v1/datasets/{copy}?erase=true&with_copies=true")).json()
        assert [each["id"] for each in erased["datasets"]] == [shop["id"], copy]
        assert api.predict("kept", rows=rows) == before
        explained = api.http.post("/v1/models/kept/predict", json={"rows": rows[:1], "explain": True})
        assert "erased" in refused(explained, 409)["detail"]
        api.download("kept", "keras")
        assert content not in [each.read_bytes() for each in data_dir.glob("blobs/datasets/*/upload")]
