"""JSON lines in, JSON lines out, beside DuckDB and Polars."""

import shutil
from pathlib import Path
from statistics import geometric_mean, median

import duckdb

from tools.bench import data
from tools.bench.bench import WINDOWED_GROUP_BY, Bench, Step, bid_schema, heading, peer, row, timed

ROWS = 5_000_000
PEERS = ("duckdb", "polars")
PROJECTION = {
    "auction": "auction",
    "bidder": "bidder",
    "euros": "price * 0.908",
    "channel": "channel",
    "ts": "ts",
}
QUERIES: dict[str, list[Step]] = {
    "filter": [{"type": "Filter", "config": {"language": "python", "keep": "price > 25000000"}}],
    "project": [{"type": "MapToFields", "config": {"language": "python", "fields": PROJECTION}}],
    "group": WINDOWED_GROUP_BY,
}


def read_bids(path: Path) -> Step:
    """Every engine is given the same schema."""
    schema = bid_schema("auction", "bidder", "price", "channel", "url", "ts", "extra")
    return {"type": "ReadFromJson", "config": {"path": str(path), "schema": schema}}


def fingerprint(folder: Path) -> object:
    """The same for the same rows in any order."""
    rows = "read_json($files, format = 'newline_delimited')"
    sql = f"SELECT count(*), sum(hash(r)) FROM {rows} AS r"
    return duckdb.execute(sql, {"files": f"{folder}/*"}).fetchone()


def race(bench: Bench, query: str, source: Path) -> tuple[dict[str, float], float]:
    """The median seconds of each engine, and of the faster peer without its start-up."""
    folder = bench.scratch / "files"
    commands = {"millrace": bench.millrace([read_bids(source), *QUERIES[query]], folder / "out")}
    commands |= {engine: peer(engine, query, source, folder / "out") for engine in PEERS}
    whole: dict[str, list[float]] = {engine: [] for engine in commands}
    inside: dict[str, list[float]] = {engine: [] for engine in PEERS}
    results = {}
    # The first round warms the caches and checks the results. The engines take turns.
    for turn in range(1 + bench.runs):
        for engine, command in commands.items():
            folder.mkdir()
            seconds, printed = timed(command)
            if turn == 0:
                results[engine] = fingerprint(folder)
            else:
                whole[engine].append(seconds)
                if engine in PEERS:
                    inside[engine].append(float(printed))
            shutil.rmtree(folder)
    if len(set(results.values())) != 1:
        raise RuntimeError(f"the engines disagree on {query} of {source}: {results}")
    return {e: median(times) for e, times in whole.items()}, min(map(median, inside.values()))


def measure(bench: Bench) -> None:
    rows = 20_000 if bench.quick else ROWS
    for name, make_line in ("plain", data.plain_line), ("messy", data.messy_line):
        source = data.generate(bench.build / f"bench/{name}-{rows}.json", make_line, rows)
        title = f"JSON lines, {name}: {rows:,} rows, {source.stat().st_size / 1e9:.2f} GB"
        heading(
            title,
            "query",
            "Millrace",
            "DuckDB",
            "Polars",
            "speed-up",
            "without the peer's start-up",
        )
        speed_ups = []
        for query in QUERIES:
            seconds, peer_inside = race(bench, query, source)
            ours = seconds["millrace"]
            speed_ups.append(min(seconds[engine] for engine in PEERS) / ours)
            times = (f"{s:.3f} s" for s in seconds.values())
            row(query, *times, f"{speed_ups[-1]:.1f}x", f"{peer_inside / ours:.1f}x")
        row("geometric mean", "", "", "", f"{geometric_mean(speed_ups):.1f}x", "")
