"""`millrace init` writes a pipeline that runs as it stands."""

import gzip
import re

import packets
import pytest
import yaml
from harness import json_lines, unordered

NAMES = ["a: b", '"#\\', "{{ x }}", "no", "1", "é\u2028\x7f\n", "k" * 2000]
NESTED = [
    {"id": 1, "at": {"x": 0.5, "tags": ["a"], "none": None, "empty": {}}, "mixed": v}
    for v in (1, "a")
]
AWKWARD = [dict.fromkeys(NAMES, 1)]
LOG = ["2024-01-01 12:00:00,123 INFO up", "2024-01-01 12:00:01,456 WARN slow"]


def captured(*payloads):
    others = [packets.datagram(b"\0\1", port=53)]
    return packets.pcap(map(packets.frame, others + [packets.datagram(p) for p in payloads]))


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("data.json.gz", gzip.compress(json_lines(NESTED).encode()), NESTED),
        ("data.json", json_lines(AWKWARD), AWKWARD),
        ("data", '[\n {"a": 1}\n]', [{"a": 1}]),
        (
            "data.txt",
            "Prices\n\nzip;price;note\n00501;1,5;\n",
            [{"zip": "00501", "price": 1.5, "note": None}],
        ),
        ("data.csv", "a;b\n1.234;x\n", [{"a": 1.234, "b": "x"}]),
        ("data.csv", "name\nx\n", [{"name": "x"}]),
        ("data.log", "\n".join(LOG), [{"line": line} for line in LOG]),
        ("data.log", "[info] up\n", [{"line": "[info] up"}]),
        ("data.pcap", captured(b'{"a":1}', b'{"a":2.5}'), [{"a": 1.0}, {"a": 2.5}]),
        ("data.pcap", captured(b"a,b", b"c,d"), [{"line": "a,b"}, {"line": "c,d"}]),
        ("data.pcap", captured(b"\0\0\0", b"\0\0\1"), [{"payload": "AAAA"}, {"payload": "AAAB"}]),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("data") else "",
)
def test_the_pipeline_runs_and_so_do_its_suggestions(millrace, name, content, rows):
    millrace.write(name, content)
    millrace.command("init", name)
    millrace.command("run", "data.yaml")
    assert unordered(millrace.rows("out/data-*")) == unordered(rows)
    text = millrace.read("data.yaml").decode()
    assert yaml.safe_load(text)
    millrace.run(re.sub(r"(?m)^    # (?=[- ])", "    ", text))


def test_the_name_of_the_file_is_only_a_name(millrace):
    name = 'in/{x} @3 [1]*: "a".csv'
    millrace.write(name, "a,b\n1,2\n")
    pipeline = millrace.command("init", name, "-o", "-").stdout.decode()
    millrace.run(pipeline)
    assert millrace.rows("out/*") == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"1,bob,3.5\n2,al,4.5\n", "`header: false`"),
        ("name,city\nZoë,Köln\n".encode("cp1252"), "Save it as UTF-8"),
        ("name,city\nAnn,Rome\n".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_csv_file_is_refused_with_the_fix(millrace, content, words):
    millrace.write("data.csv", content)
    assert words in millrace.command("init", "data.csv", status=2).stderr


def test_no_file_is_overwritten(millrace):
    millrace.write("data.csv", "a,b\n1,2\n")
    millrace.write("data.yaml", "mine")
    assert "--output" in millrace.command("init", "data.csv", status=2).stderr
    assert millrace.read("data.yaml") == b"mine"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "some data"),
        (bytes(99), "neither"),
        (packets.pcap([]), "no UDP"),
        (b"\x1f\x8b\x08", "data"),
    ],
)
def test_what_cannot_be_used_is_refused(millrace, content, words):
    millrace.write("data", content)
    assert words in millrace.command("init", "data", status=2).stderr
    assert millrace.files("*") == ["data"]
