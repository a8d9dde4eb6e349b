"""One query on Millrace, DuckDB and Polars: each writes JSON lines, and the rows must be equal."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import duckdb

from tools.bench.bench import Bench, Step, heading, peer, row, timed


@dataclass
class Query:
    name: str
    steps: Sequence[Step]  # from the source on
    duckdb: str  # a SELECT
    polars: str  # a Python expression for a LazyFrame; it may use `pl` and `col`


def fingerprint(folder: Path) -> object:
    """The same for the same rows in any order."""
    rows = "read_json($files, format = 'newline_delimited')"
    sql = f"SELECT count(*), sum(hash(r)) FROM {rows} AS r"
    return duckdb.execute(sql, {"files": f"{folder}/*"}).fetchone()


def race(bench: Bench, query: Query) -> tuple[dict[str, float], float]:
    """The median seconds of each engine, and of the faster peer without its start-up."""
    folder = bench.scratch / "files"
    peers = {"duckdb": query.duckdb, "polars": query.polars}
    commands = {"millrace": bench.millrace(query.steps, folder / "out")}
    commands |= {engine: peer(engine, text, folder / "out") for engine, text in peers.items()}
    whole: dict[str, list[float]] = {engine: [] for engine in commands}
    inside: dict[str, list[float]] = {engine: [] for engine in peers}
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
                if engine in peers:
                    inside[engine].append(float(printed))
            shutil.rmtree(folder)
    if len(set(results.values())) != 1:
        raise RuntimeError(f"the engines disagree on {query.name}: {results}")
    return {e: median(times) for e, times in whole.items()}, min(map(median, inside.values()))


def race_all(bench: Bench, title: str, queries: Sequence[Query]) -> None:
    """Prints a table."""
    engines = ("Millrace", "DuckDB", "Polars")
    heading(title, "query", *engines, "speed-up", "without the peer's start-up")
    speed_ups = []
    for query in queries:
        seconds, peer_inside = race(bench, query)
        ours, *theirs = seconds.values()
        speed_ups.append(min(theirs) / ours)
        times = (f"{s:.3f} s" for s in seconds.values())
        row(query.name, *times, f"{speed_ups[-1]:.1f}x", f"{peer_inside / ours:.1f}x")
    if len(queries) > 1:
        row("geometric mean", "", "", "", f"{geometric_mean(speed_ups):.1f}x", "")
