"""A time never shifts without a word because it has a zone and training's had none, or the reverse."""

import io
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from bolddriver.client.tables import as_file
from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms
from bolddriver_tables.records import from_records, to_values

CLOCKS = ["2023-01-10T09:00:00", "2023-06-14T14:00:00"]
TRAINING = {
    "none": CLOCKS,
    "utc": [f"{clock}Z" for clock in CLOCKS],
    "offsets": [f"{CLOCKS[0]}-05:00", f"{CLOCKS[1]}-04:00"],
    "mixed": [CLOCKS[0], f"{CLOCKS[1]}-04:00"],
    None: CLOCKS,
}
WITH_OFFSET = ["2023-06-14T14:00:00-04:00", "2023-06-14 14:00-04:00", "14 Jun 2023 2:00 PM EDT"]


def trained(read_cells, zones):
    training = read_cells(TRAINING[zones])
    assert training.description.notations["x"].zones == (zones or "none")
    training.description.notations["x"].zones = zones
    return training


@pytest.mark.parametrize(
    ("zones", "cell", "hour", "codes"),
    [
        *[("none", cell, 14, ["time_zone"]) for cell in WITH_OFFSET],
        *[(None, cell, 18, ["time_zone"]) for cell in WITH_OFFSET],
        *[(zones, cell, 18, []) for zones in ("utc", "offsets", "mixed") for cell in WITH_OFFSET],
        *[(zones, CLOCKS[1], 14, []) for zones in ("none", "mixed", None)],
        ("none", f"{CLOCKS[1]}Z", 14, ["assumed_utc"]),
        ("utc", CLOCKS[1], 14, ["assumed_utc"]),
        ("offsets", f"{CLOCKS[1]}Z", 14, []),
    ],
)
def test_files_and_rows_follow_the_training_table(read_cells, zones, cell, hour, codes):
    training, findings = trained(read_cells, zones), []
    later = read_cells([cell], like=training)
    rows = from_records([{"x": cell}], training.description, ["x"], findings)
    assert later.values["x"] == to_values(rows["x"]) == [f"2023-06-14T{hour}:00:00Z"]
    assert later.codes == [finding.code for finding in findings] == codes


@pytest.mark.parametrize("cell", [CLOCKS[1], "2023-06-14", "14 Jun 2023 14:00"])
def test_a_time_without_a_zone_is_refused_where_training_had_offsets(read_cells, cell):
    training = trained(read_cells, "offsets")
    with pytest.raises(TableError, match=r"Row 1 .* with its zone"):
        from_records([{"x": None}, {"x": cell}], training.description, ["x"])
    with pytest.raises(TableError, match=r"line 3, where a time with its zone"):
        read_cells([WITH_OFFSET[0], cell], like=training)


def test_a_file_that_mixes_times_with_and_without_offsets_is_warned_of(read_cells):
    assert read_cells(TRAINING["mixed"]).codes == ["time_zone"]


def test_a_stored_file_is_read_again_if_its_zones_differ(read_cells):
    descriptions = [trained(read_cells, zones).description for zones in TRAINING]
    for one in descriptions:
        assert [other for other in descriptions if conforms(one, other, ["x"])] == [one]


@pytest.mark.parametrize("offset", ["+05:30", "-03:30", "-00:30", "+14:00", "+00:00"])
def test_offsets_agree_with_python(read_cells, offset):
    cell = f"2023-06-14T14:00:00.250000{offset}"
    (found,) = read_cells([cell]).values["x"]
    assert datetime.fromisoformat(found) == datetime.fromisoformat(cell)


def as_parquet(times):
    content = io.BytesIO()
    parquet.write_table(pa.table({"x": times}), content)
    return content.getvalue()


def as_frame(frame):
    with as_file(frame) as (_, file):
        file.seek(0)
        return file.read()


@pytest.mark.parametrize("zone", [ZoneInfo("America/New_York"), timezone(timedelta(hours=-3.5))])
@pytest.mark.parametrize("source", ["parquet", "pandas", "polars"])
def test_typed_files_and_frames_keep_their_zones(read, read_cells, zone, source):
    times = [*(datetime.fromisoformat(clock).replace(tzinfo=zone) for clock in CLOCKS), None]
    if source == "polars":
        naive = pl.Series([each and each.replace(tzinfo=None) for each in times])
        frame = pl.DataFrame({"x": naive.dt.replace_time_zone("Europe/Paris")})
        times, content = frame["x"].to_list(), as_frame(frame)
    else:
        content = as_parquet(times) if source == "parquet" else as_frame(pd.DataFrame({"x": times}))
    alone = read(content)
    assert alone.description.notations["x"].zones == "offsets"
    assert [each and datetime.fromisoformat(each) for each in alone.values["x"]] == times
    assert read(content, like=trained(read_cells, "none")).values["x"] == [*TRAINING["utc"], None]
