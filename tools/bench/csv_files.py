"""CSV in, JSON lines out, beside DuckDB and Polars."""

import random
from collections.abc import Iterable

from tools.bench import data
from tools.bench.bench import Bench, bid_schema
from tools.bench.files import BID_FIELDS, ROWS, bid_queries, peer_schemas
from tools.bench.race import race_all


def with_header(index: int, cells: Iterable[object]) -> str:
    return ("" if index else ",".join(BID_FIELDS) + "\n") + ",".join(map(str, cells))


def plain_line(rng: random.Random, index: int) -> str:
    return with_header(index, data.bid(rng, index).values())


def quoted_line(rng: random.Random, index: int) -> str:
    """Every string is quoted, and most rows have one that needs it."""
    row = data.bid(rng, index)
    row["extra"] = rng.choice(['said ""now""', "café, ", "two\nlines ", "€"]) + row["extra"]
    return with_header(index, (f'"{v}"' if isinstance(v, str) else v for v in row.values()))


def measure(bench: Bench) -> None:
    rows = 20_000 if bench.quick else ROWS
    schema = bid_schema(*BID_FIELDS)
    sql, python = peer_schemas(schema)
    for name, make_line in ("plain", plain_line), ("quoted", quoted_line):
        path = data.generate(bench.build / f"bench/{name}-{rows}.csv", make_line, rows)
        queries = bid_queries(
            {"type": "ReadFromCsv", "config": {"path": str(path), "schema": schema}},
            f"read_csv('{path}', header = true, auto_detect = false, columns = {sql})",
            f"pl.scan_csv('{path}', schema={python})",
        )
        race_all(bench, f"CSV, {name}: {rows:,} rows, {path.stat().st_size / 1e9:.2f} GB", queries)
