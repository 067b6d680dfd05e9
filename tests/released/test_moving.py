"""A model that an older release stored can be bundled, and then needs nothing else."""

import pytest

from tests.harness import Service
from tests.released.test_released import ARCHIVES, assert_holds, unpack
from tests.service.bundles import imported


@pytest.mark.slow
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_every_released_model_moves_to_another_server(archive, service, tmp_path):
    data_dir, expected = unpack(archive, tmp_path)
    compared = 0
    with Service(data_dir, workers=0, key=expected["key"]) as old:
        for model in old.all("/v1/models"):
            copy = imported(service, old.download(model["id"], "bundle"))
            if dataset_id := expected["predictable"].get(model["id"]):
                rows = old.get(f"/v1/datasets/{dataset_id}/preview", limit=2, model_id=model["id"])["rows"]
                for options in ({}, {"explain": True}, {"interval": 0.5}):
                    here = old.http.post(f"/v1/models/{model['id']}/predict", json={"rows": rows, **options})
                    there = service.http.post(
                        f"/v1/models/{copy['id']}/predict", json={"rows": rows, **options}
                    )
                    assert there.status_code == here.status_code
                    if here.is_success:
                        assert_holds(there.json()["predictions"], here.json()["predictions"], 1e-4)
                        compared += 1
    assert compared
