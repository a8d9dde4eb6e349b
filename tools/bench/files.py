"""JSON lines in, JSON lines out, beside DuckDB and Polars."""

from pathlib import Path
from typing import Any

from tools.bench import data
from tools.bench.bench import WINDOWED_GROUP_BY, Bench, Step, bid_schema
from tools.bench.race import Query, race_all

ROWS = 5_000_000
PROJECTION = {
    "auction": "auction",
    "bidder": "bidder",
    "euros": "price * 0.908",
    "channel": "channel",
    "ts": "ts",
}
FILTER = {"type": "Filter", "config": {"language": "python", "keep": "price > 25000000"}}
PROJECT = {"type": "MapToFields", "config": {"language": "python", "fields": PROJECTION}}
BID_FIELDS = ("auction", "bidder", "price", "channel", "url", "ts", "extra")


def peer_schemas(schema: dict[str, Any]) -> tuple[str, str]:
    """As DuckDB and Polars spell it."""
    kinds = {name: field["type"] for name, field in schema["properties"].items()}
    sql = {name: "BIGINT" if kind == "integer" else "VARCHAR" for name, kind in kinds.items()}
    python = ", ".join(
        f"{name!r}: pl.{'Int64' if kind == 'integer' else 'String'}" for name, kind in kinds.items()
    )
    return str(sql), f"{{{python}}}"


def read_json(path: Path, schema: dict[str, Any]) -> tuple[Step, str, str]:
    """The same source for Millrace, DuckDB and Polars, which are all given its schema."""
    sql, python = peer_schemas(schema)
    return (
        {"type": "ReadFromJson", "config": {"path": str(path), "schema": schema}},
        f"read_json('{path}', format = 'newline_delimited', columns = {sql})",
        f"pl.scan_ndjson('{path}', schema={python})",
    )


def bids_file(bench: Bench, name: str = "plain") -> tuple[Path, str]:
    """The file, made if need be, and its size in words."""
    rows = 20_000 if bench.quick else ROWS
    make_line = data.plain_line if name == "plain" else data.messy_line
    path = data.generate(bench.build / f"bench/{name}-{rows}.json", make_line, rows)
    return path, f"{rows:,} rows, {path.stat().st_size / 1e9:.2f} GB"


def bid_queries(read: Step, table: str, frame: str) -> list[Query]:
    """For any source of bids."""
    return [
        Query(
            "filter",
            [read, FILTER],
            f"SELECT * FROM {table} WHERE price > 25000000",
            f"{frame}.filter(col('price') > 25_000_000)",
        ),
        Query(
            "project",
            [read, PROJECT],
            f"SELECT auction, bidder, price * 0.908::DOUBLE AS euros, channel, ts FROM {table}",
            f"{frame}.select('auction', 'bidder', (col('price') * 0.908).alias('euros'),"
            " 'channel', 'ts')",
        ),
        Query(
            "group",
            [read, *WINDOWED_GROUP_BY],
            f"SELECT auction, count(*) AS bids, max(price) AS top FROM {table}"
            " GROUP BY auction, ts // 10000",
            f"{frame}.group_by('auction', col('ts') // 10_000)"
            ".agg(bids=pl.len(), top=col('price').max()).drop('ts')",
        ),
    ]


def measure(bench: Bench) -> None:
    for name in "plain", "messy":
        path, size = bids_file(bench, name)
        queries = bid_queries(*read_json(path, bid_schema(*BID_FIELDS)))
        race_all(bench, f"JSON lines, {name}: {size}", queries)
