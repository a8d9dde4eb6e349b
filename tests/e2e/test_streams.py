"""Streams, on a pipe: watermarks, rolling files, draining and cancelling."""

import os
import time

import pytest
from harness import chain, graph, json_lines, payload, schema, step, unordered

SOURCE = step("ReadFromJson", path="-", follow=True, schema=schema(t="number", k="string"))


def windowed(size="10s", **sink):
    return chain(
        SOURCE,
        step("AssignTimestamps", timestamp="t"),
        step("WindowInto", windowing={"type": "fixed", "size": size}),
        step("Combine", group_by="k", combine={"n": "count", "t": "min"}),
        step("WriteToJson", **{"path": "-", **sink}),
    )


def at(*times):
    return json_lines({"t": t, "k": "a"} for t in times)


@pytest.mark.threads
@pytest.mark.parametrize("workers", [1, 4])
def test_a_window_closes_when_later_rows_come_and_a_drain_closes_the_rest(millrace, workers):
    job = millrace.start(windowed(), "--workers", workers).wait_until_running()
    job.send(at(1, 2, 86400, 3, 1000, 1001))
    job.wait_for(lambda: job.rows)
    assert job.rows == [{"k": "a", "n": 3, "t": 1.0}]
    job.send(at(4))

    result = job.drain(status=3)

    assert result.summary["currentState"] == "JOB_STATE_DRAINED"
    assert [(row["t"], row["n"]) for row in result.rows] == [(1, 3), (1000, 2), (86400, 1)]
    [letter] = millrace.dead_letters
    assert (letter["reason"], letter["element"]) == ("late", {"t": 4, "k": "a"})


def test_windows_close_when_the_traffic_stops(millrace):
    job = millrace.start(windowed("100ms")).wait_until_running()
    job.send(at(5))
    job.wait_for(lambda: job.rows)
    assert job.drain().rows == [{"k": "a", "n": 1, "t": 5.0}]


def test_rows_without_a_timestamp_are_windowed_by_their_arrival(millrace):
    pipeline = chain(
        SOURCE,
        step(
            "Combine",
            windowing={"type": "fixed", "size": "50ms"},
            group_by="k",
            combine={"t": "sum"},
        ),
        step("WriteToJson", path="-"),
    )
    job = millrace.start(pipeline).wait_until_running()
    job.send(at(7))
    job.wait_for(lambda: job.rows)
    assert job.drain().rows == [{"k": "a", "t": 7.0}]


@pytest.mark.threads
@pytest.mark.parametrize("roll", [{"roll_interval": "50ms"}, {"roll_size": 1, "num_shards": 3}])
def test_files_roll_while_the_job_runs(millrace, roll):
    pipeline = chain(SOURCE, step("WriteToJson", path="out/rows", **roll))
    job = millrace.start(pipeline, "--checkpoint-interval", "10ms", "--workers", 2)
    for count in range(1, 4):
        job.send(at(count))
        job.wait_for(lambda count=count: len(millrace.rows("out/rows*")) == count)
    job.drain()
    assert len(millrace.files("out/*")) == 3
    assert [row["t"] for row in millrace.rows("out/*")] == [1, 2, 3]


def test_by_default_files_and_dead_letters_appear_without_a_drain(millrace):
    job = millrace.start(chain(SOURCE, step("WriteToJson", path="out")))
    job.send(at(1) + "junk\n")
    job.wait_for(lambda: millrace.rows("out*") and millrace.dead_letters)
    job.drain(status=3)
    assert (len(millrace.rows("out*")), len(millrace.dead_letters)) == (1, 1)


def test_a_second_run_adds_to_the_files_of_the_first(millrace):
    for t in (1, 2):
        job = millrace.start(windowed(path="out/top")).wait_until_running()
        job.send(at(t))
        job.drain()
    assert sorted(row["t"] for row in millrace.rows("out/top*")) == [1, 2]


@pytest.mark.threads
def test_barriers_lose_and_double_nothing(millrace):
    rows = [{"t": n / 1000, "k": f"k{n % 997}"} for n in range(60_000)]
    pipeline = windowed("1s", path="out", roll_interval="2ms", num_shards=2)
    job = millrace.start(pipeline, "--checkpoint-interval", "1ms", "--workers", 3)
    for start in range(0, len(rows), 500):
        job.send(json_lines(rows[start : start + 500]))
        time.sleep(0.001)
    job.process.stdin.close()
    job.finish()
    results = millrace.rows("out*")
    assert len({(row["k"], int(row["t"])) for row in results}) == len(results) == 60 * 997
    assert sum(row["n"] for row in results) == len(rows)


def test_a_second_interrupt_cancels_a_drain_that_is_stuck(millrace):
    reader, writer = os.pipe()
    pipeline = chain(SOURCE, step("WriteToJson", path="-"))
    job = millrace.start(pipeline, stdout=writer, summarise=False).wait_until_running()
    job.send(json_lines([{"k": "x" * 200_000}]))
    job.interrupt()
    job.wait_for(lambda: "draining" in job.stderr)
    time.sleep(0.2)
    assert "cancelled" in job.drain(status=1).stderr
    os.close(reader)
    os.close(writer)


def test_a_stream_without_a_schema_keeps_fields_that_come_later(millrace):
    pipeline = chain(
        step("ReadFromJson", path="-", follow=True),
        step("MapToFields", append=True, fields={"twice": "n * 2"}),
        step("WriteToJson", path="-"),
    )
    job = millrace.start(pipeline)
    job.send('{"n": 1, "note": null}\n')
    job.wait_for(lambda: job.rows)
    job.send('{"n": 2, "note": "x", "new": {"a": [1]}}\n{"n": "three"}\n')
    job.send('{"n": 4, "twice": "mine"}\n')
    result = job.drain(status=3)
    assert unordered(result.rows) == unordered(
        [{"n": 1, "note": None, "twice": 2}, {"n": 2, "note": "x", "twice": 4, "new": {"a": [1]}}]
    )
    assert [letter["reason"] for letter in millrace.dead_letters] == ["schema_mismatch", "failed"]


@pytest.mark.threads
@pytest.mark.parametrize("workers", [1, 3])
def test_a_window_s_file_appears_whole_when_it_closes(millrace, workers):
    pipeline = windowed(path="out/w", windowed_writes=True, roll_interval="1ms")
    job = millrace.start(pipeline, "--checkpoint-interval", "5ms", "--workers", workers)
    job.wait_until_running().send(json_lines({"t": 1, "k": f"k{n}"} for n in range(50)))
    job.send(at(13, 14))
    job.wait_for(lambda: millrace.files("out/w*"))
    [first] = millrace.files("out/w*")
    assert first.startswith("out/w-1970-01-01T00:00:00-1970-01-01T00:00:10-")
    assert len(millrace.rows(first)) == 50
    job.drain()
    assert len(millrace.files("out/*")) == 2


def test_a_stream_adds_files_to_each_destination(millrace):
    pipeline = chain(SOURCE, step("WriteToJson", path="out/{k}/", roll_interval="1ms"))
    job = millrace.start(pipeline, "--checkpoint-interval", "5ms")
    for count, k in enumerate("aba", 1):
        job.send(json_lines([{"t": count, "k": k}]))
        job.wait_for(lambda count=count: len(millrace.files("out/*/part-*")) == count)
    job.drain()
    assert [row["t"] for row in millrace.rows("out/*/*")] == [1, 3, 2]


def test_a_drain_does_not_pass_half_a_line_off_as_a_row(millrace):
    steps = step("ReadFromText", path="-", follow=True), step("WriteToText", path="-")
    job = millrace.start(chain(*steps)).wait_until_running()
    job.send("amount=12345\namount=12")
    assert job.drain(status=3).stdout == b"amount=12345\n"
    [letter] = millrace.dead_letters
    assert (letter["reason"], payload(letter)) == ("truncated", b"amount=12")


def test_no_row_of_a_file_is_late_for_being_merged_with_a_stream(millrace):
    millrace.write("in.json", at(100, 101, 102, 1, 2))
    window = {"type": "fixed", "size": "10s"}
    pipeline = graph(
        {**SOURCE, "name": "Live"},
        step("ReadFromJson", name="File", path="in.json", schema=SOURCE["config"]["schema"]),
        step("AssignTimestamps", input=["Live", "File"], timestamp="t"),
        step(
            "Combine", input="AssignTimestamps", windowing=window, group_by=[], combine={"t": "sum"}
        ),
        step("WriteToJson", input="Combine", path="-"),
    )
    assert millrace.run(pipeline, input=at(3)).rows == [{"t": 6}, {"t": 303}]


def test_a_silent_branch_follows_the_one_that_it_meets(millrace):
    window = {"type": "fixed", "size": "10s"}
    pipeline = graph(
        SOURCE,
        step("Filter", name="Never", input="ReadFromJson", keep="t < 0"),
        step("AssignTimestamps", name="Silent", input="Never", timestamp="t"),
        step("AssignTimestamps", name="Busy", input="ReadFromJson", timestamp="t"),
        step(
            "Combine", input=["Silent", "Busy"], windowing=window, group_by=[], combine={"t": "sum"}
        ),
        step("WriteToJson", input="Combine", path="-"),
    )
    job = millrace.start(pipeline).wait_until_running()
    job.send(at(1, 2, 1000, 1001))
    job.wait_for(lambda: job.rows)
    assert job.drain().rows == [{"t": 3}, {"t": 2001}]
