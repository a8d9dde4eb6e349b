"""Explode, Partition and the checks, on more rows than a case can hold and on streams."""

import itertools
import random

import pytest
from harness import chain, graph, json_lines, schema, step, unordered


@pytest.mark.parametrize("cross_product", [True, False])
def test_explode_resumes_across_batches(millrace, cross_product):
    chance = random.Random(1)
    lengths = [(1024, 1), (1025, 2), (0, 3000), (1, 1024), (70, 70)]
    lengths += [(chance.randrange(4), chance.randrange(4)) for _ in range(3000)]
    rows = [
        {"id": i, "a": list(range(a)), "b": [f"s{n}" for n in range(b)] if i % 97 != 50 else None}
        for i, (a, b) in enumerate(lengths)
    ]
    millrace.write("in.json", rows)
    pipeline = chain(
        step("ReadFromJson", path="in.json"),
        step("Explode", fields=["a", "b"], cross_product=cross_product),
        step("WriteToJson", path="out"),
    )
    result = millrace.run(pipeline, "--workers", 1, status=3)

    pair = itertools.product if cross_product else itertools.zip_longest
    sound = [row for row in rows if row["b"] is not None]
    expected = [{"id": r["id"], "a": a, "b": b} for r in sound for a, b in pair(r["a"], r["b"])]
    assert millrace.rows("out-*") == expected
    assert result.step("Explode")["rowsOut"] == len(expected)
    assert len(millrace.dead_letters) == len(rows) - len(sound)


@pytest.mark.threads
def test_partition_and_assert_equal_on_several_workers(millrace):
    rows = [{"n": n % 1000} for n in range(9000)]
    for part in range(3):
        millrace.write(f"in{part}.json", rows[part::3])
    pipeline = graph(
        step("ReadFromJson", path="in*.json"),
        step("Partition", input="ReadFromJson", by="str(n % 3)", outputs=["0", "1", "2"]),
        step("AssertEqual", input="Partition.1", elements=[r for r in rows if r["n"] % 3 == 1]),
        step("WriteToJson", input=["Partition.0", "AssertEqual", "Partition.2"], path="out"),
    )
    millrace.run(pipeline, "--workers", 3)
    assert unordered(millrace.rows("out-*")) == unordered(rows)


def test_a_field_that_the_sample_missed_is_validated(millrace):
    millrace.write("in.json", [{"n": 1}] * 40000 + [{"n": 2, "late": -1}])
    rule = schema(late={"minimum": 0})
    pipeline = chain(
        step("ReadFromJson", path="in.json"),
        step("ValidateWithSchema", schema=rule),
        step("MapToFields", fields={"n": "n"}),
        step("WriteToJson", path="out"),
    )
    millrace.run(pipeline, status=3)
    assert [letter["element"] for letter in millrace.dead_letters] == [{"n": 2, "late": -1}]


def guarded_stream(**threshold):
    return graph(
        step("ReadFromJson", path="-", follow=True, schema=schema(n="integer")),
        step(
            "Filter",
            input="ReadFromJson",
            keep="1 // n",
            error_handling={"output": "bad", "threshold": 0.5, **threshold},
        ),
        step("WriteToJson", input="Filter.bad", path="-"),
    )


def test_a_stream_over_its_threshold_fails_while_it_runs(millrace):
    spans = {"type": "fixed", "size": "100ms"}
    job = millrace.start(guarded_stream(threshold_windowing=spans)).wait_until_running()
    job.send(json_lines([{"n": 0}] * 3))
    assert "over its `threshold` of 0.5" in job.finish(status=1).stderr


@pytest.mark.parametrize(("good", "status"), [(1, 0), (0, 1)])
def test_a_stream_is_judged_when_it_ends(millrace, good, status):
    millrace.run(guarded_stream(), input=json_lines([{"n": 0}] + [{"n": 1}] * good), status=status)
