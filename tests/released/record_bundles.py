"""Records bundles of today's format, with the answers that their models give, for later releases to open.

Run it once for each format that is released, as `python -m tests.released.record_bundles`.
"""

import json
import tempfile

from bolddriver_store.schema import FORMAT
from tests.harness import Service
from tests.service.bundles import CUSTOMER, KEPT, SHOP, as_csv, sales


def main():
    with tempfile.TemporaryDirectory() as folder, Service(folder) as api:
        dataset_id = api.upload(as_csv(sales()), "sales.csv")["id"]
        for name, spec, options in (("shop", SHOP, {"interval": 0.8}), ("customer", CUSTOMER, {})):
            model_id = api.train(dataset_id=dataset_id, name=name, tags={"team": "sales"}, **spec)["model_id"]
            rows = [{column: row[column] for column in spec["inputs"]} for row in sales(3, seed=1)]
            request = {"rows": rows, "explain": True, **options}
            expected = {"request": request, "predictions": api.predict(model_id, **request)}
            (KEPT / f"{name}_{FORMAT}.bolddriver").write_bytes(api.download(model_id, "bundle"))
            (KEPT / f"{name}_{FORMAT}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
