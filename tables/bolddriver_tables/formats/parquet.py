"""Parquet files."""

from typing import TYPE_CHECKING

from bolddriver_tables.cells.values import clean_name, to_cells
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import RawCells, RawTable, Reading

if TYPE_CHECKING:
    import polars as pl


def read_parquet(content: bytes, reading: Reading) -> RawTable:
    # Polars takes longer to import than a small CSV file takes to read.
    import polars as pl

    try:
        scan = pl.scan_parquet(content)
        reading.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
        while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
            frame = frame.unnest(nested, separator=".")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise TableError(f"The Parquet file cannot be read: {str(error).splitlines()[0]}.") from None
    reading.check_shape(columns=frame.width)
    reading.check_unpacked(int(frame.estimated_size()))
    return RawTable(
        names=[clean_name(name) or f"column_{at}" for at, name in enumerate(frame.columns, start=1)],
        cells=lambda position: _cells(frame.to_series(position)),
        lines=range(1, frame.height + 1),
        unit="row",
        layout=Layout(format="parquet"),
    )


def _cells(series: "pl.Series") -> RawCells:
    import polars as pl

    if series.dtype.is_float() or (
        series.dtype.is_integer() and (series.cast(pl.Float64).abs() < 2**53).all()
    ):
        return series.to_numpy() if series.dtype.is_float() else series.cast(pl.Float64).to_numpy()
    if isinstance(series.dtype, pl.Array) and not series.has_nulls():
        values = series.to_numpy()
        if values.dtype.kind in "iuf":
            return values
    if isinstance(series.dtype, pl.Datetime):
        # Without its zone the time is in UTC, and needs no table of zones.
        series = series.cast(pl.Datetime(series.dtype.time_unit))
    return to_cells(series.to_list())
