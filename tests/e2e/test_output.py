"""Which files a bounded job leaves behind."""

import os
import resource
import signal
from pathlib import Path

import pytest
from harness import chain, json_lines, schema, step, unordered

ROWS = [{"n": n} for n in range(3000)]


def copy(source="in.json", **sink):
    return chain(
        step("ReadFromJson", path=source, schema=schema(n="integer")),
        step("WriteToJson", path="out/top", **sink),
    )


@pytest.fixture(autouse=True)
def rows(millrace):
    millrace.write("in.json", ROWS)


def start_unfinished(millrace):
    """Leaves earlier output, and a second run that has begun to write."""
    millrace.run(copy(num_shards=2))
    job = millrace.start(copy("-"))
    job.send(json_lines(ROWS[:10]))
    return job.wait_for(lambda: millrace.files("out/.millrace*"))


@pytest.mark.threads
@pytest.mark.parametrize("workers", [1, 3])
def test_a_run_replaces_its_own_shards_and_nothing_else(millrace, workers):
    neighbours = ["out/top-00000-of-00004.bak", "out/top-eu-00000-of-00001", "out/top.txt"]
    for name in neighbours:
        millrace.write(name, "mine")
    millrace.run(copy(num_shards=4), "--workers", workers)
    assert len(millrace.files("out/top-0000?-of-00004")) == 4

    millrace.run(copy(num_shards=2), "--workers", workers)

    shards = ["out/top-00000-of-00002", "out/top-00001-of-00002"]
    assert millrace.files("out/*") == sorted(shards + neighbours)
    assert [len(millrace.rows(shard)) for shard in shards] == [1500, 1500]
    assert unordered(millrace.rows("out/top-0000?-of-00002")) == unordered(ROWS)
    assert all(millrace.read(name) == b"mine" for name in neighbours)


def test_shards_with_no_rows_are_still_written(millrace):
    millrace.write("in.json", ROWS[:1])
    millrace.run(copy(num_shards=3, suffix=".json"))
    assert millrace.files("out/*") == [f"out/top-0000{i}-of-00003.json" for i in range(3)]


def test_an_interrupted_run_publishes_nothing(millrace):
    result = start_unfinished(millrace).drain(status=1)
    assert result.summary["currentState"] == "JOB_STATE_CANCELLED"
    assert len(millrace.files("out/*")) == 2
    assert unordered(millrace.rows("out/*")) == unordered(ROWS)


def test_a_dataplane_that_dies_fails_the_job(millrace):
    job = start_unfinished(millrace)
    pid = job.process.pid
    os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGKILL)
    assert "signal 9" in job.finish(status=1).stderr
    assert unordered(millrace.rows("out/*")) == unordered(ROWS)


def test_what_a_killed_run_left_is_swept_by_the_next(millrace):
    start_unfinished(millrace).close()
    assert millrace.files("out/.millrace*")
    assert unordered(millrace.rows("out/top*")) == unordered(ROWS)
    millrace.run(copy())
    assert millrace.files("out/*") == ["out/top-00000-of-00001"]


def test_a_commit_that_was_decided_is_finished_by_the_next_run(millrace):
    obstacle = millrace.folder / "out/top-00001-of-00002"
    obstacle.mkdir(parents=True)
    assert "cannot rename" in millrace.run(copy(num_shards=2), status=1).stderr
    obstacle.rmdir()

    millrace.run(chain(step("Create", elements=[1])))

    assert len(millrace.files("out/*")) == 2
    assert unordered(millrace.rows("out/*")) == unordered(ROWS)


def test_a_failed_write_leaves_the_earlier_output(millrace):
    millrace.run(copy())
    millrace.write("in.json", json_lines(ROWS) * 200)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20))

    result = millrace.run(copy(), "--workers", 1, status=1, preexec_fn=limit_file_size)
    assert "File too large" in result.stderr
    assert millrace.rows("out/*") == ROWS


def test_a_sink_that_would_overwrite_the_input_is_refused(millrace):
    millrace.run(copy())
    (millrace.folder / "link").symlink_to("out")
    assert "would overwrite" in millrace.run(copy("link/top*"), status=2).stderr
    assert millrace.rows("out/*") == ROWS


def test_a_copy_with_its_own_state_leaves_the_first_alone(millrace):
    first = start_unfinished(millrace)
    millrace.run(copy(), "--state-dir", "other")
    first.process.stdin.close()
    first.finish()
    assert millrace.rows("out/*") == ROWS[:10]


def test_a_second_copy_of_a_running_job_is_refused(millrace):
    first = start_unfinished(millrace)
    assert "already running" in millrace.run(copy("-"), status=2).stderr
    first.process.stdin.close()
    first.finish()
    assert millrace.rows("out/*") == ROWS[:10]
