"""Packed binary records, against messages that `struct` builds."""

import base64
import csv
import random
import struct
from collections import defaultdict

import packets
import pytest
import yaml
from harness import ROOT, chain, payload, step, unordered


def field(name, kind, **more):
    return {"name": name, "type": kind, **more}


def capture(millrace, messages, port=packets.PORT):
    frames = [packets.frame(packets.datagram(message, port=port)) for message in messages]
    millrace.write("in.pcap", packets.pcap(frames))


def read_capture(layout, *steps):
    source = step("ReadFromUdp", pcap="in.pcap", port=packets.PORT, layout=layout)
    return chain(source, *steps, step("WriteToJson", path="out"))


def run_example(millrace, name, messages, status=0):
    pipeline = yaml.safe_load((ROOT / "examples" / name).read_text())
    source = pipeline["pipeline"]["transforms"][0]["config"]
    capture(millrace, messages, source["port"])
    source["pcap"] = "in.pcap"
    return millrace.run(pipeline, "--workers", 3, status=status)


def test_netflow_example(millrace):
    rng, messages = random.Random(1), []
    expected = defaultdict(lambda: [0, 0, 0])
    for n in range(200):
        seconds, count, interval = packets.START + n, rng.randint(1, 30), rng.choice([0, 100])
        sampling = interval and 0x4000 | interval
        messages.append(struct.pack("!HHIIIIBBH", 5, count, 1000, seconds, 0, n, 0, 0, sampling))
        for _ in range(count):
            source, sent, octets = f"192.0.2.{rng.randrange(5)}", rng.randrange(99), 2**32 - 1
            messages[-1] += packets.packed(source) + rng.randbytes(12)
            messages[-1] += struct.pack("!II", sent, octets) + rng.randbytes(24)
            totals = expected[seconds // 60 * 60, source]
            for i, amount in enumerate((1, sent * (interval or 1), octets * (interval or 1))):
                totals[i] += amount
    bad = [b"\0\x09" + messages[0][2:], messages[0][:-1]]

    run_example(millrace, "netflow_v5.yaml", messages + bad, status=3)

    found = {
        (int(row["minute"]), row["source"]): [int(row[k]) for k in ("flows", "packets", "octets")]
        for name in millrace.files("out/talkers-*.csv")
        for row in csv.DictReader(millrace.read(name).decode().splitlines())
    }
    assert found == expected
    assert [payload(letter) for letter in millrace.dead_letters] == bad
    assert millrace.dead_letters[0]["msg"] == "field 'version' should be 5, but is 9"


def test_itch_example(millrace):
    rng, messages, trades, sequence = random.Random(2), [], defaultdict(list), 1
    nanoseconds = 34_200 * 10**9

    def mold(count, blocks=b""):
        return struct.pack("!10sQH", b"SESSION001", sequence, count) + blocks

    for _ in range(300):
        blocks, count = b"", rng.randrange(20)
        for _ in range(count):
            nanoseconds += rng.randrange(4 * 10**6)
            stock, kind = rng.choice(["AAPL", "BRK.A", "ZVZZTABC"]), rng.choice("PPQAS")
            price, shares, name = rng.randrange(2 * 10**9), rng.randrange(1, 999), stock.ljust(8)
            body = {
                "P": struct.pack("!QcI8sIQ", 0, b"B", shares, name.encode(), price, 7),
                "Q": struct.pack("!Q8sIQc", shares, name.encode(), price, 7, b"O"),
                "A": struct.pack("!QcI8sI", 9, b"S", shares, name.encode(), price),
                "S": b"Q",
            }[kind]
            message = kind.encode() + bytes(4) + nanoseconds.to_bytes(6, "big") + body
            assert len(message) == {"P": 44, "Q": 40, "A": 36, "S": 12}[kind]
            blocks += struct.pack("!H", len(message)) + message
            if kind in "PQ":
                trades[nanoseconds // 10**9, stock].append((price / 10**4, shares))
        messages.append(mold(count, blocks))
        sequence += count
    rng.shuffle(messages)

    run_example(millrace, "itch_bars.yaml", [*messages, mold(0xFFFF)])

    bars = [
        {"second": second, "stock": stock, "open": t[0][0], "close": t[-1][0]}
        | {"high": max(t)[0], "low": min(t)[0], "volume": sum(shares for _, shares in t)}
        for (second, stock), t in trades.items()
    ]
    assert unordered(millrace.rows("out/bars-*")) == unordered(bars)


@pytest.mark.parametrize("order", ["big", "little"])
def test_every_type_is_read_and_written(millrace, order):
    rng, mark = random.Random(3), ">" if order == "big" else "<"
    integers = [f"{sign}{bits}" for sign in "ui" for bits in range(8, 65, 8)]
    fields = [
        field(name, name) for name in (*integers, "f32", "f64", "bool", "ipv4", "ipv6", "mac")
    ]
    fields += [{"skip": 3}, field("price", "i32", decimals=2, byte_order="big")]
    fields += [field("text", "text", size=12), field("c", "text", size=4, pad="zero")]
    fields += [field("bytes", "bytes", size=2)]
    rows, data = [], b""
    for _ in range(1500):
        row = {}
        for name in integers:
            bits, signed = int(name[1:]), name[0] == "i"
            low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1)) if signed else (0, 2 ** min(bits, 63))
            row[name] = rng.choice([low, high - 1, rng.randrange(low, high)])
            data += row[name].to_bytes(bits // 8, order, signed=signed)
        cents, raw = rng.randrange(-(10**9), 10**9), rng.randbytes(2)
        row |= {"f32": rng.randrange(999) / 8, "f64": rng.random(), "bool": rng.random() < 0.5}
        row |= {"ipv4": "10.200.0.9", "ipv6": "fd00::2", "mac": "02:00:0a:ff:00:01"}
        row |= {"price": cents / 100, "text": rng.choice(["", " é\n", "twelve bytes"]), "c": "a "}
        rows.append(row | {"bytes": base64.b64encode(raw).decode()})
        data += struct.pack(mark + "fd?", row["f32"], row["f64"], row["bool"])
        data += packets.packed(row["ipv4"]) + packets.packed(row["ipv6"]) + b"\2\0\n\xff\0\1\0\0\0"
        data += struct.pack(">i", cents) + row["text"].encode().ljust(12) + b"a \0\0" + raw
    millrace.write("in.bin", data)
    layout = {"byte_order": order, "fields": fields}
    source = step("ReadFromFiles", path="in.bin", layout=layout)

    assert millrace.run(chain(source, step("WriteToJson", path="-"))).rows == rows
    millrace.run(chain(source, step("WriteToFiles", path="out", layout=layout)))
    assert millrace.read("out-*") == data


def test_a_file_sink_refuses_messages_that_could_not_be_told_apart(millrace):
    layout = {"header": [field("h", "u8")], "fields": [field("v", "u16")]}
    rows = step("Create", elements=[{"h": 1, "v": 1}, {"h": 1, "v": 2}])
    pipeline = millrace.save(chain(rows, step("WriteToFiles", path="out", layout=layout)))
    assert "Add a `count`" in millrace.command("run", pipeline, status=2).stderr


VARIANTS = {
    "header": [field("count", "u16")],
    "count": "count",
    "length": "u8",
    "index": "place",
    "fields": [field("kind", "u8")],
    "variant_by": "kind",
    "variants": {1: [field("n", "u64")], 2: [field("name", "text", size=2)], 3: []},
}


@pytest.mark.parametrize(
    ("message", "reason", "words"),
    [
        (b"\0", "truncated", "only 1 bytes"),
        (b"\0\2\1\3", "truncated", "'count' is 2, but the message has 1 record"),
        (b"\0\1\1\3\1\3", "corrupt", "'count' is 1, but the message has 2 records"),
        (b"\0\2\1\3\5\2a", "truncated", "ends before record 1 does"),
        (b"\0\1\2\2a", "corrupt", "too small"),
        (b"\0\1\0", "corrupt", "too small"),
        (b"\0\1\1\7", "schema_mismatch", "'kind' is 7"),
        (b"\0\1\3\2\xff ", "unparsable", "'name' is not valid UTF-8"),
        (b"\0\1\x09\1" + b"\xff" * 8, "schema_mismatch", "18446744073709551615"),
    ],
)
def test_a_malformed_message_is_a_dead_letter_and_gives_no_rows(millrace, message, reason, words):
    capture(millrace, [b"\0\1\5\2ab++", message, b"\0\0", b"\0\1\1\3"])
    millrace.run(read_capture(VARIANTS), status=3)
    row = {"count": 1, "place": 0, "n": None}
    assert millrace.rows("out-*") == [
        row | {"kind": 2, "name": "ab"},
        row | {"kind": 3, "name": None},
    ]
    [letter] = millrace.dead_letters
    assert (payload(letter), letter["reason"]) == (message, reason)
    assert words in letter["msg"]


def test_a_message_may_hold_several_batches_of_rows(millrace):
    counts = [1, 1023, 1024, 2500, 1]
    messages = [struct.pack("!H", count) + b"\1\3" * count for count in counts]
    messages.insert(3, messages[3][:-1])
    capture(millrace, messages)
    millrace.write("in.bin", b"".join(messages[:3] + messages[4:]) + b"\0\1\1")
    expected = [(count, place) for count in counts for place in range(count)]
    from_file = step("ReadFromFiles", path="in.bin", layout=VARIANTS)
    for pipeline in read_capture(VARIANTS), chain(from_file, step("WriteToJson", path="out")):
        assert millrace.run(pipeline, status=3).summary["steps"][0]["rowsFailed"] == 1
        assert [(row["count"], row["place"]) for row in millrace.rows("out-*")] == expected


def test_a_dead_letter_shows_the_fields_that_nothing_reads(millrace):
    capture(millrace, [b"\0\1\1\3", b"\0\2\1\3\3\2ab"])
    divide = step("MapToFields", language="python", fields={"q": "1 // (kind - 2)"})
    millrace.run(read_capture(VARIANTS, divide), status=3)
    [letter] = millrace.dead_letters
    assert letter["element"] == {"count": 2, "place": 1, "kind": 2, "n": None, "name": "ab"}


def test_rows_become_datagrams(millrace):
    rows = [{"kind": 1, "n": 5}, {"kind": 2, "name": "a"}, {"kind": 3}]
    bad = [{"kind": 1}, {"kind": 1, "n": -1}, {"kind": 2, "name": "abc"}, {"kind": 4}]
    sink = step("WriteToUdp", pcap="out.pcap", port=packets.PORT, layout=VARIANTS)
    millrace.run(chain(step("Create", elements=rows + bad), sink), status=3)
    sent = [b"\0\1\x09\1" + bytes(7) + b"\5", b"\0\1\3\2a ", b"\0\1\1\3"]
    frames = packets.read_pcap(millrace.folder / "out.pcap")
    assert [frame[42 : 42 + len(m)] for frame, m in zip(frames, sent, strict=True)] == sent
    assert len(millrace.dead_letters) == len(bad)


def test_a_large_file_of_fixed_records_is_split(millrace):
    count = 100_000
    millrace.write("in.bin", b"".join(struct.pack("!I93x", n) for n in range(count)))
    layout = {"fields": [field("n", "u32"), {"skip": 93}]}
    total = step("Combine", group_by=[], combine={"n": "sum"})
    source = step("ReadFromFiles", path="in.bin", layout=layout)
    result = millrace.run(chain(source, total, step("WriteToJson", path="-")), "--workers", 3)
    assert result.rows == [{"n": sum(range(count))}]


def test_a_raw_file_is_one_payload(millrace):
    data = b"\xef\xbb\xbf" + bytes(range(256)) * 2000
    millrace.write("in.bin", data)
    source = step("ReadFromFiles", path="in.bin", format="RAW")
    assert (
        millrace.run(
            chain(source, step("WriteToFiles", path="-", format="RAW")), summarise=False
        ).stdout
        == data
    )


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ({"fields": [field("a", "u33")]}, "Did you mean 'u32'?"),
        ({"fields": [field("a", "text")]}, "size"),
        ({"fields": [field("a", "u8"), field("a", "u8")]}, "already has a field 'a'"),
        ({"fields": [field("a", "u8", value=256)]}, "cannot hold '256'"),
        ({"fields": [field("a", "u8")], "count": "n"}, "'n' is not there"),
        ({"fields": [field("a", "u8")], "other_variants": "skip"}, "length"),
    ],
)
def test_a_mistake_in_a_layout_is_refused(millrace, layout, words):
    capture(millrace, [])
    assert words in millrace.run(read_capture(layout), status=2).stderr
