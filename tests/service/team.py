"""One owner with a key of each scope and one of each stored thing, whose rows hold cells that stand out."""

from contextlib import contextmanager
from types import SimpleNamespace

from tests.harness import Api
from tests.service.receiver import Receiver
from tests.service.workloads import SMALL

SCOPES = ("predict", "read", "full")
MARKERS = {
    "an id": "zqcustomer",
    "a column that the model ignores": "zqnote",
    "a category": "zqtown",
    "a word among numbers": "zqword",
    "the least amount": "731731",
    "the greatest amount": "977977",
    "a date": "1987-",
    "a target": "6543219",
}
TOKEN = "zqtoken"
INPUTS = ["town", "amount", "day"]
OWN_ROW = {"town": "Elsewhere", "amount": 5, "day": "2030-01-01"}


def stored_table():
    amounts = [731731, 977977, "zqword", 800000, 850000, 870000, 900000, 910000]
    rows = (
        f"zqcustomer{n},zqnote{n % 4},zqtown{n % 3},{amounts[n % 8]},1987-{1 + n // 20:02}-{1 + n % 20:02},"
        f"{6543219 if n % 5 == 0 else 1000 * n}\n"
        for n in range(200)
    )
    return "customer,note,town,amount,day,spent\n" + "".join(rows)


def own_table(amount=""):
    """Rows that are unlike the stored ones in every way, so that all findings and all drift speak up."""
    rows = (f"mine{n},Elsewhere,{5 + n}{amount},2030-01-{1 + n % 28:02},{n}\n" for n in range(100))
    return "customer,town,amount,day,spent\n" + "".join(rows)


def shown_markers(text):
    plain = text.lower().replace(",", "")
    return {name for name, marker in MARKERS.items() if marker in text.lower() or marker in plain}


@contextmanager
def team_of(setup):
    secrets = {
        scope: setup.run("keys", "create", "ada", "--scope", scope, "--name", f"{scope} key").stdout.strip()
        for scope in SCOPES
    }
    with Receiver() as receiver, setup.serve(key=secrets["full"], webhook_hosts=receiver.host) as full:
        dataset = full.upload(stored_table())["id"]
        spec = {"dataset_id": dataset, "target": "spent", "inputs": INPUTS, **SMALL}
        hook = {"webhook_url": receiver.url(f"/{TOKEN}?token={TOKEN}", 500)}
        job = full.train(**spec, **hook, validation={"order_by": "day"})
        model = job["model_id"]
        surface = full.post(f"/v1/models/{model}/surfaces", {"points": 3})["id"]
        full.get(f"/v1/models/{model}/surfaces/{surface}", wait=60)
        sweep = {"base": spec | {"device": "gpu"}, "search": {"type": "grid", "space": {"seed": [0, 1]}}}
        full.put("/v1/aliases/spending", {"model_id": model})
        yield SimpleNamespace(
            setup=setup,
            service=full,
            secrets=secrets,
            apis={scope: Api(full.url, secret) for scope, secret in secrets.items()},
            spec=spec,
            sweep=sweep,
            ids={
                "dataset_id": dataset,
                "job_id": job["id"],
                "model_id": model,
                "name": "spending",
                "surface_id": surface,
                "sweep_id": full.post("/v1/sweeps", sweep | hook)["id"],
            },
        )
