"""Watched folders and followed files."""

import gzip
import os

import pytest
from harness import chain, json_lines, payload, schema, step, unordered

PRINT = step("WriteToJson", path="-")


def watch(*steps, path="in", **source):
    return chain(step("ReadFromJson", path=path, watch="20ms", **source), *steps, PRINT)


def follow(path="app.log"):
    return chain(step("ReadFromText", path=path, follow=True), PRINT)


def lines(rows):
    return [row["line"] for row in rows]


def wait_for_rows(job, count):
    job.wait_for(lambda: len(job.rows) >= count)


@pytest.mark.threads
@pytest.mark.parametrize("workers", [1, 3])
def test_each_file_is_read_once(millrace, workers):
    first = millrace.write("in/a", [{"n": 0}])
    millrace.write("in/.hidden", [{"n": -1}])
    job = millrace.start(watch(), "--workers", workers)
    wait_for_rows(job, 1)
    first.rename(first.with_name("renamed"))
    millrace.write("in/a", gzip.compress(b'{"n": 1}\n'))
    wait_for_rows(job, 2)
    for n in range(2, 300):
        millrace.write(f"in/{n}", [{"n": n}])
    assert unordered(job.drain().rows) == unordered({"n": n} for n in range(300))


def test_a_file_that_is_open_for_writing_waits(millrace):
    job = millrace.start(watch(path="in/**/*.json", schema=schema(n="integer")))
    job.wait_until_running()
    with millrace.write("in/x/slow.json", "").open("w", buffering=1) as slow:
        slow.write('{"n": 1}\n')
        millrace.write("in/y/quick.json", [{"n": 0}])
        wait_for_rows(job, 1)
        assert job.rows == [{"n": 0}]
        slow.write('{"n": 2}\n')
    wait_for_rows(job, 3)
    with millrace.write("in/unfinished.json", "").open("w", buffering=1) as unfinished:
        unfinished.write('{"n": 3}\n')
        result = job.drain()
    assert result.rows == [{"n": n} for n in range(3)]
    assert "unfinished.json may still be being written" in result.stderr


def test_a_schema_is_inferred_from_the_first_file_to_come(millrace):
    job = millrace.start(watch(step("Filter", keep="n > 1"), path="in/.*"))
    job.wait_for(lambda: "first rows" in job.stderr)
    millrace.write("in/.millrace-another-job", [{"n": 9}])
    path = millrace.write("in/.a", [{"n": 1}, {"n": 2}])
    wait_for_rows(job, 1)
    with path.open("a") as file:
        file.write('{"n": 3}\n')
    job.wait_for(lambda: "has changed since it was read" in job.stderr)
    assert job.drain().rows == [{"n": 2}]


GOOD_CSV = b"n,m\n1,2\n"


def watch_around(millrace, bad, declared):
    """Watches a bad file between two good ones, whose rows must come through."""
    for name, content in {"a": GOOD_CSV, "b": bad, "c": GOOD_CSV}.items():
        millrace.write(f"in/{name}", content)
    given = {"schema": schema(["n"], n="integer", m="integer")} if declared else {}
    read = step("ReadFromCsv", path="in", watch="20ms", **given)
    job = millrace.start(chain(read, step("WriteToJson", path="out/")), "--workers", 1)
    result = job.wait_until_running().drain(status=3)
    assert millrace.rows("out/*") == [{"n": 1, "m": 2}] * 2
    return result


@pytest.mark.parametrize("bad", [gzip.compress(GOOD_CSV)[:12], b"m,y\n1,2\n"], ids=["cut", "no n"])
def test_a_file_that_cannot_be_read_is_one_dead_letter(millrace, bad):
    result = watch_around(millrace, bad, declared=True)
    assert [letter["source"]["file"] for letter in millrace.dead_letters] == ["in/b"]
    assert result.step("ReadFromCsv")["rowsFailed"] == 1
    assert "passed over: in/b" in result.stderr


@pytest.mark.parametrize(("header", "declared"), [(b"x,y", True), (b"\xff\xfe,\xff", False)])
def test_each_line_of_an_unrelated_file_is_a_dead_letter(millrace, header, declared):
    result = watch_around(millrace, header + b"\n1,2\n", declared)
    letters = [(letter["source"]["file"], payload(letter)) for letter in millrace.dead_letters]
    assert letters == [("in/b", header), ("in/b", b"1,2")]
    assert result.step("ReadFromCsv")["rowsFailed"] == 2


def counted(**timestamps):
    return watch(
        step("AssignTimestamps", timestamp="t", **timestamps),
        step("WindowInto", windowing={"type": "fixed", "size": "10s"}),
        step("Combine", group_by=[], combine={"n": "count", "t": "min"}),
    )


def test_no_row_of_a_watched_folder_is_late(millrace):
    millrace.write("in/a", [{"t": t} for t in (1, 1000, 1001)])
    job = millrace.start(counted(), "--workers", 2).wait_until_running()
    millrace.write("in/b", [{"t": 2}])
    result = job.drain()
    assert unordered(result.rows) == unordered([{"n": 2, "t": 1}, {"n": 2, "t": 1000}])
    assert "max_out_of_orderness" in result.stderr


def test_with_a_bound_on_disorder_windows_close_as_files_come(millrace):
    millrace.write("in/a", [{"t": t} for t in (1, 1000, 1001)])
    job = millrace.start(counted(max_out_of_orderness="5s"), "--workers", 2)
    wait_for_rows(job, 1)
    millrace.write("in/b", [{"t": 2}])
    assert job.drain(status=3).rows == [{"n": 1, "t": 1}, {"n": 2, "t": 1000}]
    assert [letter["reason"] for letter in millrace.dead_letters] == ["late"]


@pytest.mark.parametrize(
    ("watched", "written", "refused"),
    [
        ("in", "./in/a", True),
        ("d/1", "d/{line}/x", True),
        ("d/[ab]-*/*", "d/{line}-x/x", True),
        ("d/**/*-of-*", "d/e/f/x", True),
        ("d/x-2*", "d/x", True),
        ("d/1/*.txt", "d/{line}/x", False),
        ("d/in", "d/k={line}/x", False),
        ("d/x-in*", "d/x", False),
        ("d/**", "d/.out/x", False),
    ],
)
def test_a_job_that_could_read_its_own_output_is_refused(millrace, watched, written, refused):
    read = step("ReadFromText", path=watched, watch=True)
    file = millrace.save(chain(read, step("WriteToText", path=written)))
    result = millrace.command("validate", file, status=2 if refused else 0)
    assert ("for ever" in result.stderr) == refused


def test_a_job_that_would_read_its_own_dead_letters_is_refused(millrace):
    pipeline = watch(path="**/*.jsonl", schema=schema(n="integer"))
    assert "--dead-letter-dir" in millrace.run(pipeline, status=2).stderr


def test_a_run_does_not_read_its_own_output_through_a_link(millrace):
    millrace.write("in/a", "1\n").with_name("link").symlink_to("../out")
    read = step("ReadFromText", path="in/**", watch="20ms")
    job = millrace.start(chain(read, step("WriteToText", path="out/", roll_interval="20ms")))
    job.wait_for(lambda: millrace.files("out/part*")).drain()
    assert millrace.read("out/*") == b"1\n"


@pytest.mark.threads
def test_a_file_is_followed_from_before_it_exists_and_across_a_rotation(millrace):
    job = millrace.start(follow("logs/app.log"), "--workers", 2).wait_until_running()
    path = millrace.write("logs/app.log", "")
    with path.open("ab", buffering=0) as old:
        old.write(b"one\ntw")
        wait_for_rows(job, 1)
        path.rename(path.with_name("app.log.1"))
        path.write_text("four\n")
        old.write(b"o\n")
        wait_for_rows(job, 2)
        old.write(b"three")
    wait_for_rows(job, 4)
    assert lines(job.drain().rows) == ["one", "two", "three", "four"]


def test_rotations_in_quick_succession_lose_nothing(millrace):
    path = millrace.write("app.log", "0\n")
    job = millrace.start(follow())
    wait_for_rows(job, 1)
    for n in range(1, 40):
        for age in range(n - 1, 0, -1):
            os.rename(f"{path}.{age}", f"{path}.{age + 1}")
        os.rename(path, f"{path}.1")
        path.write_text(f"{n}\n")
    assert lines(job.drain().rows) == [str(n) for n in range(40)]


@pytest.mark.parametrize("rewritten", ["b", "longer than what was there before"])
def test_a_truncated_file_is_read_again_from_its_start(millrace, rewritten):
    path = millrace.write("app.log", "first\nhalf")
    job = millrace.start(follow())
    wait_for_rows(job, 1)
    path.write_text(rewritten + "\n")
    wait_for_rows(job, 2)
    assert lines(job.drain(status=3).rows) == ["first", rewritten]
    assert [letter["reason"] for letter in millrace.dead_letters] == ["truncated"]


def test_a_writer_that_ignores_a_truncation_leaves_no_zeros_in_the_rows(millrace):
    path = millrace.write("app.log", "")
    job = millrace.start(follow())
    with path.open("wb", buffering=0) as log:
        log.write(b"x" * 10_000 + b"\n")
        wait_for_rows(job, 1)
        os.truncate(path, 0)
        log.write(b"after\n")
    wait_for_rows(job, 2)
    assert lines(job.drain().rows)[1:] == ["after"]


def test_a_drain_reads_all_that_a_followed_file_holds(millrace):
    path = millrace.write("app.log", "")
    job = millrace.start(chain(step("ReadFromJson", path="app.log", follow=True), PRINT))
    job.wait_for(lambda: "first rows" in job.stderr)
    rows = [{"n": n, "pad": "x" * 200} for n in range(30_000)]
    with path.open("a", buffering=1) as file:
        file.write(json_lines(rows[:1]))
        job.wait_until_running()
        file.write(json_lines(rows[1:]))
    assert job.drain().rows == rows


def test_each_generation_of_a_followed_csv_file_has_its_header(millrace):
    pipeline = chain(step("ReadFromCsv", path="a.csv", follow=True), PRINT)
    millrace.command("validate", millrace.save(pipeline))
    path = millrace.write("a.csv", "a,b\n1,x\n")
    job = millrace.start(pipeline)
    wait_for_rows(job, 1)
    path.rename(path.with_suffix(".old"))
    path.write_text("b,a\ny,2\n")
    assert job.drain().rows == [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]


DECLARED = {"schema": {"properties": {"k": {"type": "string"}, "v": {"type": "integer"}}}}


@pytest.mark.parametrize("settings", [{}, DECLARED])
def test_a_followed_csv_file_that_begins_again_keeps_its_header(millrace, settings):
    path = millrace.write("a.csv", "v;k\n1;a\n")
    job = millrace.start(chain(step("ReadFromCsv", path="a.csv", follow=True, **settings), PRINT))
    for count, text in [(1, "2;b\n3;k\n"), (3, "4;d\n"), (4, "k,v\ne,5\n")]:
        wait_for_rows(job, count)
        path.write_text(text)
    wait_for_rows(job, 5)
    assert job.drain().rows == [{"k": k, "v": v} for v, k in enumerate("abkde", 1)]


@pytest.mark.parametrize("settings", [{}, DECLARED])
def test_a_watched_csv_file_with_other_columns_is_dead_letters(millrace, settings):
    millrace.write("in/1.csv", "k,v\na,1\n")
    source = step("ReadFromCsv", path="in", watch="20ms", **settings)
    job = millrace.start(chain(source, PRINT), "--workers", 1)
    wait_for_rows(job, 1)
    millrace.write("in/2.csv", "x,y\nb,2\n")
    millrace.write("in/3.csv", "c,3\n")
    millrace.write("in/4.csv", "k,v\nd,4\n")
    wait_for_rows(job, 2)
    result = job.drain(status=3)
    assert result.rows == [{"k": "a", "v": 1}, {"k": "d", "v": 4}]
    assert len(millrace.dead_letters) == 3


@pytest.mark.parametrize("read", ["ReadFromCsv", "ReadFromJson"])
def test_a_pipeline_is_valid_before_its_folder_exists(millrace, read):
    pipeline = chain(step(read, path="in", watch=True), step("Filter", keep="n > 1"), PRINT)
    millrace.command("validate", millrace.save(pipeline))
