"""Reading and writing files and pipes."""

import bz2
import gzip
import json
import os
import subprocess

import pytest
from harness import chain, json_lines, payload, schema, step, unordered

ROWS = [{"n": n, "text": "x" * (n % 50)} for n in range(5000)]
MAX_ROW_BYTES = 64 << 20


def copy(source="in.json", **sink):
    return chain(step("ReadFromJson", path=source), step("WriteToJson", **{"path": "out", **sink}))


def zstd(data, *flags):
    return subprocess.run(
        ["zstd", "-c", *flags], input=data, capture_output=True, check=True
    ).stdout


CODECS = [("gz", gzip.compress), ("zst", zstd)]


@pytest.mark.parametrize(("extension", "compress"), CODECS)
def test_every_member_of_a_compressed_file_is_read(millrace, extension, compress):
    text = json_lines(ROWS).encode()
    millrace.write(
        f"a.{extension}", compress(text[:70001]) + compress(b"") + compress(text[70001:])
    )
    millrace.write(f"b.{extension}", compress(b""))
    millrace.write(f"c.{extension}", b"")
    millrace.run(copy(f"*.{extension}"))
    assert millrace.rows("out-*") == ROWS


@pytest.mark.parametrize(("extension", "compress"), CODECS)
@pytest.mark.parametrize("kept", [5, 3000, -3])
def test_a_cut_off_compressed_file_fails_by_name(millrace, extension, compress, kept):
    millrace.write(f"in.{extension}", compress(json_lines(ROWS).encode())[:kept])
    result = millrace.run(copy(f"in.{extension}"), status=1)
    assert f"in.{extension} is cut off" in result.stderr
    assert millrace.files("out*") == []


def test_a_gzip_checksum_is_checked(millrace):
    data = bytearray(gzip.compress(json_lines(ROWS).encode()))
    data[-6] ^= 1
    millrace.write("in.gz", bytes(data))
    assert "in.gz is damaged" in millrace.run(copy("in.gz"), status=1).stderr


@pytest.mark.parametrize(
    ("config", "suffix", "decompress"),
    [
        ({"compression": "GZIP"}, ".gz", gzip.decompress),
        ({"suffix": ".json.gz"}, ".json.gz", gzip.decompress),
        ({"compression": "zstd"}, ".zst", lambda data: zstd(data, "-d")),
    ],
)
def test_compressed_output(millrace, config, suffix, decompress):
    millrace.write("in.json", ROWS)
    millrace.run(copy(**config))
    text = decompress(millrace.read(f"out-00000-of-00001{suffix}"))
    assert [json.loads(line) for line in text.splitlines()] == ROWS


@pytest.mark.threads
def test_a_large_file_is_split_between_workers(millrace):
    rows = [{"n": n, "pad": "x" * (n * 7919 % 400)} for n in range(70_000)]
    millrace.write("in.json", json_lines(rows).replace("\n", "\r\n"))
    millrace.run(copy(), "--workers", 3)
    assert sorted(millrace.rows("out-*"), key=lambda row: row["n"]) == rows


def test_bytes_that_are_not_text_are_kept_exactly(millrace):
    junk = b'{"a": "\xff\xfe\x00\xc0\x80"}'
    millrace.write("in", b'{"a": "x"}\n' + junk + b'\n{"a": "y"}\n')
    for source in ("ReadFromJson", "ReadFromText"):
        millrace.run(chain(step(source, path="in"), step("WriteToJson", path="out")), status=3)
        assert len(millrace.rows("out-*")) == 2
    assert [payload(letter) for letter in millrace.dead_letters] == [junk, junk]
    assert millrace.dead_letters[0]["source"] == {"file": "in", "offset": 11}


@pytest.mark.parametrize("piped", [False, True])
def test_a_line_past_the_limit_is_one_whole_dead_letter(millrace, piped):
    longest, too_long = b"a" * MAX_ROW_BYTES, b"0123456789" * (MAX_ROW_BYTES // 10 + 30_000)
    data = b"\n".join([b"before", too_long, b"after", longest, b""])
    millrace.write("in", b"" if piped else data)
    pipeline = chain(
        step("ReadFromText", path="-" if piped else "in"),
        step("MapToFields", fields={"length": "len(line)"}),
        step("WriteToJson", path="out"),
    )
    millrace.run(pipeline, status=3, input=data if piped else b"")
    assert sorted(row["length"] for row in millrace.rows("out-*")) == [5, 6, MAX_ROW_BYTES]
    [letter] = millrace.dead_letters
    assert (letter["reason"], letter["source"]["offset"]) == ("too_large", 7)
    assert payload(letter) == too_long


def test_nesting_past_the_limit_is_a_dead_letter(millrace):
    def nested(depth):
        return '{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}\n"

    millrace.write("in.json", nested(256) + nested(257) + nested(1_000_000))
    millrace.run(copy(), status=3)
    assert millrace.read("out-*").decode() == nested(256)
    assert [letter["reason"] for letter in millrace.dead_letters] == ["too_large"] * 2


MANY = [{"n": n, "pad": "x" * 40} for n in range(30_000)]


@pytest.mark.parametrize("sink", ["out", "-"])
def test_what_first_appears_in_the_last_row_shapes_the_schema(millrace, sink):
    millrace.write("in.json", [*MANY, {"n": 0.5, "new": True}])
    result = millrace.run(copy(path=sink), "--workers", 2)
    expected = [{"n": float(row["n"]), "pad": row["pad"], "new": None} for row in MANY]
    expected.append({"n": 0.5, "pad": None, "new": True})
    assert unordered(result.rows + millrace.rows("out-*")) == unordered(expected)
    assert result.step("ReadFromJson")["rowsIn"] == len(expected)
    assert millrace.files(".millrace*") == []


def test_a_step_can_use_a_field_that_the_sample_missed(millrace):
    millrace.write("in.json", [*MANY, {"late": 1}])
    steps = step("Filter", keep="late == 1"), step("MapToFields", fields={"late": "late"})
    pipeline = chain(step("ReadFromJson", path="in.json"), *steps, step("WriteToJson", path="out"))
    millrace.run(pipeline)
    assert millrace.rows("out-*") == [{"late": 1}]


def test_a_late_float_does_not_round_an_earlier_long_integer(millrace):
    millrace.write("in.json", [*MANY, {"n": 2**53 + 1}, *MANY, {"n": 0.5}])
    millrace.run(copy())
    assert 2**53 + 1 in [row["n"] for row in millrace.rows("out-*")]


def test_a_late_float_in_a_field_of_mixed_types_is_summed(millrace):
    millrace.write("in.json", [{"n": "n/a"}, *MANY, {"n": 0.5}])
    steps = step("ReadFromJson", path="in.json"), step("Combine", group_by=[], combine={"n": "sum"})
    millrace.run(chain(*steps, step("WriteToJson", path="out")), status=3)
    assert millrace.rows("out-*") == [{"n": sum(row["n"] for row in MANY) + 0.5}]
    assert [letter["element"] for letter in millrace.dead_letters] == [{"n": "n/a"}]


def test_another_kind_of_compression_is_named(millrace):
    millrace.write("in.json", bz2.compress(json_lines(ROWS).encode()))
    assert "in.json is compressed with bzip2" in millrace.run(copy(), status=1).stderr


def test_standard_output_may_not_be_the_input(millrace):
    with millrace.write("in.json", ROWS).open("ab") as same:
        result = millrace.run(copy(path="-"), stdout=same, status=2)
    assert "would overwrite" in result.stderr


def test_starting_again_does_not_double_dead_letters(millrace):
    millrace.write("in.json", "junk\n" + json_lines([*MANY, {"n": "text"}]))
    millrace.run(copy(), status=3)
    assert len(millrace.dead_letters) == 1
    assert len(millrace.rows("out-*")) == len(MANY) + 1


def test_objects_that_are_maps_keep_their_own_members(millrace):
    rows = [{"counts": {f"user{n}": n}} for n in range(1000)]
    millrace.write("in.json", rows)
    millrace.run(copy())
    assert millrace.rows("out-*") == rows


@pytest.mark.parametrize("given", [{}, {"schema": schema(n="integer", text="string")}])
@pytest.mark.parametrize("encode", [bytes, gzip.compress])
def test_standard_input_to_standard_output(millrace, given, encode):
    pipeline = chain(step("ReadFromJson", path="-", **given), step("WriteToJson", path="-"))
    assert millrace.run(pipeline, input=encode(json_lines(ROWS).encode())).rows == ROWS


def test_a_named_pipe(millrace):
    os.mkfifo(millrace.folder / "in.json")
    job = millrace.start(copy())
    millrace.write("in.json", ROWS)
    job.finish()
    assert millrace.rows("out-*") == ROWS


@pytest.mark.parametrize("source", ["ReadFromJson", "ReadFromText"])
def test_a_quiet_open_pipe_is_explained(millrace, source):
    job = millrace.start(chain(step(source, path="-"), step("WriteToJson", path="-")))
    job.send('{"a": 1}\n')
    job.wait_for(lambda: "follow: true" in job.stderr)
    job.process.stdin.close()
    assert len(job.finish().rows) == 1


def test_text_is_pythons_str(millrace):
    for value, text in [("é", "é"), (1.0, "1.0"), (True, "True"), (None, "None"), (-7, "-7")]:
        pipeline = chain(step("Create", elements=[{"v": value}]), step("WriteToText", path="-"))
        assert millrace.run(pipeline).stdout.decode() == text + "\n"


def test_log_for_testing_logs_and_passes_rows_on(millrace):
    steps = step("Create", elements=[{"a": 1}]), step("LogForTesting", prefix="saw ")
    result = millrace.run(chain(*steps, step("WriteToJson", path="-")))
    assert 'saw {"a":1}\n' in result.stderr
    assert result.rows == [{"a": 1}]


def test_a_closed_standard_output_fails_the_job(millrace):
    millrace.write("in.json", ROWS)
    reader, writer = os.pipe()
    os.close(reader)
    result = millrace.run(copy(path="-"), stdout=writer, summarise=False, status=1)
    os.close(writer)
    assert "cannot write to standard output" in result.stderr


@pytest.mark.parametrize(
    ("start", "keys"),
    [
        (b"\x1f\x8b\x00\x01", {}),
        (b"\x1f\x8b\x08\x00", {"compression": "none"}),
        (b"\x28\xb5\x2f\xfd", {"compression": "none"}),
        (b"PK\x03\x04", {"compression": "none", "watch": "20ms"}),
    ],
)
def test_plain_bytes_may_look_compressed(millrace, start, keys):
    millrace.write("in/a", start + b"rest")
    read = step("ReadFromFiles", path="in/*", format="RAW", **keys)
    job = millrace.start(chain(read, step("WriteToText", path="out/")))
    job.wait_until_running().drain() if "watch" in keys else job.finish()
    assert millrace.read("out/*") == start + b"rest\n"
