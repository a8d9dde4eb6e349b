"""Triggers, batches and duplicates on a real clock, and their state over long inputs."""

import random

import pytest
from harness import chain, json_lines, schema, step, unordered

STREAM = step("ReadFromJson", path="-", follow=True, schema=schema(t="integer", k="string"))
STDOUT = step("WriteToJson", path="-")


def rows(*keys):
    return [{"t": t, "k": k} for t, k in enumerate(keys)]


@pytest.mark.threads
@pytest.mark.parametrize("workers", [1, 3])
def test_the_clock_fires_a_global_window_through_two_groupings(millrace, workers):
    trigger = {"repeatedly": {"after_processing_time": "20ms"}}
    windowing = {"type": "global", "trigger": trigger, "accumulation_mode": "discarding"}
    pipeline = chain(
        STREAM,
        step("Combine", name="PerKey", windowing=windowing, group_by="k", combine={"n": "count"}),
        step("Combine", name="Total", group_by=[], combine={"n": "sum"}),
        STDOUT,
    )
    job = millrace.start(pipeline, "--workers", workers).wait_until_running()
    for total in 4, 8:
        job.send(json_lines(rows(*"abca")))
        job.wait_for(lambda total=total: sum(row["n"] for row in job.rows) == total)
    assert sum(row["n"] for row in job.drain().rows) == 8
    explained = millrace.command("explain", "pipeline.yaml").stdout.decode()
    assert "{repeatedly: after_synchronized_processing_time}" in explained


def test_a_batch_that_is_not_full_goes_after_the_longest_wait(millrace):
    batches = step("GroupIntoBatches", batch_size=100, max_buffering_duration_secs=0.05)
    job = millrace.start(chain(STREAM, batches, STDOUT)).wait_until_running()
    job.send(json_lines(rows("a")))
    job.wait_for(lambda: job.rows)
    assert job.drain().rows == [{"values": rows("a")}]


def test_a_duplicate_is_filtered_out_and_fields_that_came_later_stay(millrace):
    source = step("ReadFromJson", path="-", follow=True)
    job = millrace.start(chain(source, step("Deduplicate", group_by="k"), STDOUT))
    job.send(json_lines(rows("a")))
    job.wait_for(lambda: job.rows)
    job.send(json_lines([{"t": 1, "k": "a"}, {"t": 2, "k": "b", "new": True}]))
    job.wait_for(lambda: len(job.rows) == 2)

    result = job.drain()

    assert result.rows == [{"t": 0, "k": "a"}, {"t": 2, "k": "b", "new": True}]
    assert result.step("Deduplicate")["rowsFiltered"] == 1


@pytest.mark.parametrize("duration", ["processing_time_duration", "event_time_duration"])
def test_a_stream_forgets_a_row_after_the_duration(millrace, duration):
    pipeline = chain(STREAM, step("Deduplicate", **{duration: "50ms"}), STDOUT)
    job = millrace.start(pipeline).wait_until_running()
    job.wait_for(lambda: job.send(json_lines(rows("a"))) or len(job.rows) >= 2)
    job.drain()


@pytest.mark.threads
@pytest.mark.parametrize("order", ["forwards", "backwards", "shuffled"])
def test_many_sessions_of_one_key_in_any_order(millrace, order):
    times = [10 * session + step for session in range(30_000) for step in (0, 2, 4)]
    if order == "backwards":
        times.reverse()
    if order == "shuffled":
        random.Random(1).shuffle(times)
    millrace.write("in.json", [{"t": t} for t in times])
    pipeline = chain(
        step("ReadFromJson", path="in.json"),
        step("AssignTimestamps", timestamp="t"),
        step("WindowInto", windowing={"type": "sessions", "gap": "3s"}),
        step("Combine", group_by=[], combine={"t": "sum"}),
        STDOUT,
    )
    result = millrace.run(pipeline, "--workers", 3)
    assert unordered(result.rows) == unordered({"t": 30 * s + 6} for s in range(30_000))
