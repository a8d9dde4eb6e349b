"""Joins against SQLite, and side inputs while a job runs."""

import gzip
import os
import random
import sqlite3

import pytest
from harness import graph, json_lines, schema, step, unordered

pytestmark = pytest.mark.threads

TWO_NODES = {"HWLOC_SYNTHETIC": "pack:2 numa:1 core:2 pu:1"}
ROW = schema(n="integer", s="string", v="integer")


def random_table(rng, size):
    def maybe(value):
        return None if rng.random() < 0.1 else value

    return [
        {"n": maybe(rng.randrange(150)), "s": maybe("x" * rng.randrange(70)), "v": v}
        for v in range(size)
    ]


def sql_join(tables, conditions, kinds):
    db = sqlite3.connect(":memory:")
    for name, rows in tables.items():
        db.execute(f"CREATE TABLE {name} (n, s, v)")
        db.executemany(f"INSERT INTO {name} VALUES (:n, :s, :v)", rows)
    first, *others = tables
    joins = zip(kinds, others, conditions, strict=True)
    query = f"SELECT {', '.join(f'{name}.v' for name in tables)} FROM {first} " + " ".join(
        f"{kind} JOIN {name} ON {condition}" for kind, name, condition in joins
    )
    return [dict(zip(tables, row, strict=True)) for row in db.execute(query)]


@pytest.mark.parametrize("seed", range(24))
def test_random_joins_agree_with_sqlite(millrace, seed):
    rng = random.Random(seed)
    names = "abc"[: rng.choice([2, 3])]
    sizes = rng.sample([1500, rng.choice([0, 5, 60]), 250], len(names))
    tables = {name: random_table(rng, size) for name, size in zip(names, sizes, strict=True)}
    equalities, conditions = [], []
    for i, name in enumerate(names[1:], 1):
        pairs = [(rng.choice(names[:i]), key) for key in rng.choice(["n", "s", "ns"])]
        equalities += [{name: key, other: key} for other, key in pairs]
        conditions.append(" AND ".join(f"{name}.{key} = {other}.{key}" for other, key in pairs))
    kind = ["inner", "left", "right", "full", {"outer": ["b"]}, "inner"][seed % 6]
    kinds = ["right", "left"] if isinstance(kind, dict) else [kind, kind]
    for name, rows in tables.items():
        millrace.write(name, rows)
    pipeline = graph(
        *(step("ReadFromJson", name=name, path=name, schema=ROW) for name in names),
        step(
            "Join",
            input={name: name for name in names},
            type=kind,
            equalities=equalities,
            fields={name: {name: "v"} for name in names},
        ),
        step("WriteToJson", input="Join", path="out"),
    )

    millrace.run(pipeline, "--workers", rng.randint(1, 4), env=rng.choice([{}, TWO_NODES]))

    expected = sql_join(tables, conditions, kinds[: len(conditions)])
    assert unordered(millrace.rows("out-*")) == unordered(expected)


def join_of(millrace, left, right, *after, kind="inner"):
    millrace.write("a", left)
    millrace.write("b", right)
    return graph(
        step("ReadFromJson", name="a", path="a"),
        step("ReadFromJson", name="b", path="b"),
        step("Join", input={"a": "a", "b": "b"}, type=kind, equalities="k"),
        *after,
    )


@pytest.mark.parametrize(
    ("kind", "says"),
    [("left", "'b', which is small, as a side input"), ("right", "by shuffling both")],
)
def test_explain_says_how_a_join_is_done(millrace, kind, says):
    pipeline = join_of(millrace, [{"k": 1}] * 100, [{"k": 1}], kind=kind)
    assert says in millrace.command("explain", millrace.save(pipeline)).stdout.decode()


@pytest.mark.parametrize("right_count", [3000, 30_000])
def test_a_huge_product_needs_no_more_memory_than_its_sides(millrace, right_count):
    count = step("Combine", input="Join", group_by=[], combine={"n": "count"})
    sink = step("WriteToJson", input="Combine", path="-")
    pipeline = join_of(millrace, [{"k": 1}] * 1100, [{"k": 1}] * right_count, count, sink)

    result = millrace.run(pipeline, "--memory", "64M")

    assert result.rows == [{"n": 1100 * right_count}]
    assert result.step("Join")["rowsOut"] == 1100 * right_count


@pytest.mark.parametrize("workers", [1, 4])
def test_many_rows_wait_for_a_side_input_from_their_own_source(millrace, workers):
    millrace.write("in", [{"k": n % 7, "n": n} for n in range(20_000)])
    pipeline = graph(
        step("ReadFromJson", path="in"),
        step("Combine", input="ReadFromJson", group_by="k", combine={"rows": "count"}),
        {**step("Lookup", input="ReadFromJson", key="k"), "side_input": "Combine"},
        step("WriteToJson", input="Lookup", path="out", num_shards=2),
        step("WriteToJson", name="Copy", input="ReadFromJson", path="copy"),
    )

    millrace.run(pipeline, "--workers", workers, env=TWO_NODES)

    expected = [{"k": n % 7, "n": n, "rows": 2857 + (n % 7 == 0)} for n in range(20_000)]
    assert unordered(millrace.rows("out-*")) == unordered(expected)
    assert len(millrace.rows("copy-*")) == 20_000


def stream_with(*side, **lookup):
    return graph(
        step("ReadFromJson", name="In", path="-", follow=True, schema=schema(k="string")),
        *side,
        {**step("Lookup", input="In", key="k", **lookup), "side_input": "Side"},
        step("WriteToJson", input="Lookup", path="-"),
    )


def look_up(job):
    before = len(job.rows)
    job.send(json_lines([{"k": "a"}]))
    return job.wait_for(lambda: len(job.rows) > before).rows[-1]["v"]


def test_a_file_is_refreshed_and_a_failure_keeps_the_old_rows(millrace):
    side = millrace.write("side", [{"k": "a", "v": 1}])
    source = step("ReadFromJson", name="Side", path="side")
    job = millrace.start(stream_with(source, refresh="10ms"), "--workers", 4, env=TWO_NODES)
    assert look_up(job) == 1

    millrace.write("side", [{"k": f"k{n}", "v": n} for n in range(5000)] + [{"k": "a", "v": 2}])
    job.wait_for(lambda: look_up(job) == 2)

    whole = json_lines([{"k": "a", "v": 3}]).encode()
    damages = [
        (lambda: side.write_bytes(whole + b'{"k": "b'), '"file":"side"'),
        (lambda: side.write_bytes(gzip.compress(whole)[:-4]), "cut off"),
        (side.unlink, "No such file"),
    ]
    for damage, reason in damages:
        damage()
        job.wait_for(lambda reason=reason: reason in job.stderr)
        assert look_up(job) == 2
    assert "its old rows stay" in job.stderr

    side.write_bytes(gzip.compress(whole))
    job.wait_for(lambda: look_up(job) == 3)
    job.drain()


def test_each_window_of_a_stream_replaces_the_last(millrace):
    os.mkfifo(millrace.folder / "side")
    fields = schema(k="string", v="integer")
    pipeline = stream_with(
        step("ReadFromJson", name="Read", path="side", follow=True, schema=fields),
        step("AssignTimestamps", input="Read", timestamp="v", max_out_of_orderness="0s"),
        step(
            "WindowInto",
            name="Side",
            input="AssignTimestamps",
            windowing={"type": "fixed", "size": "1000s"},
        ),
    )
    with open(os.open(millrace.folder / "side", os.O_RDWR), "w", buffering=1) as side:
        job = millrace.start(pipeline, "--workers", 3, "--checkpoint-interval", "5ms")
        job.wait_until_running().send(json_lines([{"k": "a"}]))
        side.write(json_lines([{"k": "a", "v": 1}, {"k": "a", "v": 1000}, {"k": "b", "v": 1000}]))
        assert job.wait_for(lambda: job.rows).rows == [{"k": "a", "v": 1}]

        side.write(json_lines([{"k": "a", "v": 5}, {"k": "b", "v": 2000}, {"k": "b", "v": 2000}]))
        job.wait_for(lambda: look_up(job) == 1000)
        job.drain(status=3)
    [letter] = millrace.dead_letters
    assert (letter["reason"], letter["element"]) == ("late", {"k": "a", "v": 5})
