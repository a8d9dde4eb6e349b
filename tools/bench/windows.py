"""Sessions beside DuckDB and Polars, and sliding windows beside fixed ones."""

from tools.bench.bench import Bench, Step, bid_schema, heading, row
from tools.bench.files import BID_FIELDS, bids_file, read_json
from tools.bench.race import Query, race, race_all

SQL_RESULTS = "count(*) AS bids, max(price) AS top"
POLARS_RESULTS = "bids=pl.len(), top=col('price').max()"
PERIOD_MS = 10_000


def grouped(read: Step, key: str, **windowing: str) -> list[Step]:
    combine = {"bids": {"value": "price", "fn": "count"}, "top": {"value": "price", "fn": "max"}}
    return [
        read,
        {"type": "AssignTimestamps", "config": {"language": "python", "timestamp": "ts / 1000"}},
        {"type": "WindowInto", "windowing": windowing},
        {"type": "Combine", "config": {"group_by": key, "combine": combine}},
    ]


def sessions(source: tuple[Step, str, str], name: str, key: str, gap_ms: int) -> Query:
    """The peers sort each key's rows, mark those that follow a gap, and number the sessions."""
    read, table, frame = source
    in_order = f"OVER (PARTITION BY {key} ORDER BY ts)"
    marked = f"SELECT {key}, price, ts, ts - lag(ts, 1, 0) {in_order} >= {gap_ms} AS starts"
    numbered = f"SELECT *, sum(starts::INT) {in_order} AS session FROM ({marked} FROM {table})"
    starts = f"(col('{key}').diff() != 0) | (col('ts').diff() >= {gap_ms})"
    return Query(
        name,
        grouped(read, key, type="sessions", gap=f"{gap_ms}ms"),
        f"SELECT {key}, {SQL_RESULTS} FROM ({numbered}) GROUP BY {key}, session",
        f"{frame}.select('{key}', 'price', 'ts').sort('{key}', 'ts')"
        f".group_by(session=({starts}).fill_null(True).cum_sum())"
        f".agg(col('{key}').first(), {POLARS_RESULTS}).drop('session')",
    )


def sliding(source: tuple[Step, str, str], overlaps: int) -> Query:
    """The peers share slices too."""
    read, table, frame = source
    slices = f"SELECT auction, ts // {PERIOD_MS} AS slice, {SQL_RESULTS} FROM {table} GROUP BY ALL"
    return Query(
        f"{overlaps} overlaps" if overlaps > 1 else "fixed",
        grouped(
            read,
            "auction",
            type="sliding",
            size=f"{overlaps * PERIOD_MS}ms",
            period=f"{PERIOD_MS}ms",
        ),
        f"SELECT auction, sum(bids)::BIGINT AS bids, max(top) AS top FROM ({slices}),"
        f" range({overlaps}) AS later(n) GROUP BY auction, slice + n",
        f"{frame}.group_by('auction', col('ts') // {PERIOD_MS}).agg({POLARS_RESULTS})"
        f".join(pl.LazyFrame({{'n': range({overlaps})}}), how='cross')"
        ".group_by('auction', col('ts') + col('n'))"
        ".agg(col('bids').sum(), col('top').max()).drop('ts')",
    )


def measure(bench: Bench) -> None:
    path, size = bids_file(bench)
    source = read_json(path, bid_schema(*BID_FIELDS))
    queries = [
        sessions(source, "10,000 keys", "auction", 2_000),
        sessions(source, "a million keys", "bidder", 120_000),
    ]
    race_all(bench, f"Sessions: {size}", queries)

    heading("A window every 10 s", "windows", "Millrace", "DuckDB", "Polars", "against fixed")
    fixed = 0.0
    for query in sliding(source, 1), sliding(source, 30):
        seconds, _ = race(bench, query)
        fixed = fixed or seconds["millrace"]
        times = (f"{s:.3f} s" for s in seconds.values())
        row(query.name, *times, f"{seconds['millrace'] / fixed:.2f}x")
