"""The one frame parser, through a capture and through a DPDK port that replays the same file."""

import struct

import pytest
from packets import (
    COOKED_V1,
    COOKED_V2,
    DESTINATION_OPTIONS,
    ETHERNET,
    HOP_BY_HOP,
    LOOPBACK,
    RAW_IP,
    ROUTING,
    START,
    datagram,
    fragments,
    frame,
    ipv4,
    pcap,
    pcapng,
)
from udp_lab import COUNT_ROWS, LONG, SCHEMA, SHOW, read, window

LINKS = [ETHERNET, LOOPBACK, RAW_IP, COOKED_V1, COOKED_V2]


def read_capture(lab, content, status=0, **config):
    return lab.start([read(pcap=lab.file(content), **config), SHOW], workers=2).ends(status)


@pytest.fixture(params=["pcap", "device"])
def receive(request, lab):
    def through_capture(frames, status=0, **config):
        return read_capture(lab, pcap(frames), status, **config)

    def through_device(frames, status=0, **config):
        device = f"net_pcap0,rx_pcap={lab.file(pcap(frames))}"
        return lab.start([read(device=device, **config), SHOW], workers=2).listening().drain(status)

    return through_capture if request.param == "pcap" else through_device


def test_the_payload_is_found_behind_any_headers(receive):
    cases = {
        "plain": frame(datagram(b"plain")),
        "one tag": frame(datagram(b"one tag"), vlans=[5]),
        "two tags": frame(datagram(b"two tags"), vlans=[5, 6]),
        "options": frame(datagram(b"options", options=b"\1" * 12)),
        "p": frame(datagram(b"p")).ljust(60, b"#"),
        "six": frame(datagram(b"six", 6), vlans=[5]) + b"trailer",
        "extended": frame(
            datagram(b"extended", 6, extensions=[HOP_BY_HOP, ROUTING, DESTINATION_OPTIONS])
        ),
        LONG[:9000]: frame(datagram(LONG[:9000].encode())),
        LONG[:2006]: frame(datagram(LONG[:2006].encode())),
    }
    others = [frame(datagram(b"other port", port=53)), frame(ipv4(bytes(40), protocol=6)), b"runt"]
    job = receive(others + list(cases.values()))
    assert job.lines == list(cases)
    assert job.counters()["datagrams"] == len(cases)
    assert job.counters()["bytes"] == sum(map(len, cases))
    assert job.counters()["drops"] == {}


def test_fragments_give_the_whole_datagram_or_a_dead_letter(receive):
    payload = LONG.encode()
    packets = []
    for version in (4, 6):
        packets += fragments(payload, version, ident=1)
        packets += reversed(fragments(payload, version, ident=2))
        packets += fragments(payload, version, ident=3, port=53)[:-1]
        first, _, last = fragments(b"a\n" * 1500, version, ident=4)
        packets += [last, first]
    job = receive([frame(packet) for packet in packets], status=3)
    assert job.lines == [LONG] * 4
    assert job.dead == [("truncated", b"a\n" * (1500 - 1448 // 2))] * 2


def test_lines_are_never_glued_across_datagrams(receive):
    payloads = [b"a\nb", b"c", b"", b"d\r\n\ne\n", b"x\n" * 3000]
    job = receive([frame(datagram(payload)) for payload in payloads])
    assert job.lines == ["a", "b", "c", "d", "", "e"] + ["x"] * 3000


def test_address_and_vlan_choose_and_metadata_tells(receive):
    frames = [
        frame(datagram(b"untagged")),
        frame(datagram(b"elsewhere", to="10.0.0.9"), vlans=[5]),
        frame(datagram(b"wanted"), vlans=[5, 6]),
    ]
    metadata = ["sender", "sender_port", "destination", "destination_port", "vlan"]
    [row] = receive(frames, address="10.0.0.1", vlan=5, metadata=metadata).rows
    assert list(row.values()) == ["wanted", "10.0.0.2", 1234, "10.0.0.1", 9000, 5]


def test_a_wrong_checksum_counts_on_a_device_but_not_in_a_capture(lab):
    frames = [frame(datagram(b"good"))]
    frames += [frame(datagram(b"bad", version))[:-1] + b"!" for version in (4, 6)]
    assert read_capture(lab, pcap(frames)).lines == ["good", "ba!", "ba!"]
    device = f"net_pcap0,rx_pcap={lab.file(pcap(frames))}"
    job = lab.start([read(device=device), SHOW]).listening().drain(3)
    assert job.lines == ["good"]
    assert job.dead == [("corrupt", b"ba!")] * 2


def test_every_kind_of_capture_gives_the_same_rows(lab):
    packets = [datagram(b"row %d" % n, 4 + n % 2 * 2) for n in range(5000)]
    captures = [pcap([frame(packet, link) for packet in packets], link) for link in LINKS]
    captures.append(pcap([frame(packet) for packet in packets], order=">", nano=True))
    mixed = [(frame(packet, LINKS[n % 5]), LINKS[n % 5]) for n, packet in enumerate(packets)]
    captures += [pcapng(mixed), pcapng([], ">") + pcapng(mixed, ">")]
    for capture in captures:
        job = read_capture(lab, capture, metadata={"at": "receive_time"})
        assert job.rows == [{"line": f"row {n}", "at": START + n / 4} for n in range(5000)]


def test_rows_start_with_the_time_of_their_capture(lab):
    source = read(pcap=lab.file(pcap([frame(datagram(b'{"n":1}'))] * 10)), schema=SCHEMA)
    job = lab.start([source, window("1s"), COUNT_ROWS, SHOW]).ends()
    assert sorted(row["rows"] for row in job.rows) == [2, 4, 4]


def test_a_datagram_cut_by_the_capture_length_is_a_dead_letter(lab):
    payloads = [b'{"n":1}\n \n', b'{"n":2}\n{"n":3}\n{"n":4}', b"{oops"]
    capture = pcap([frame(datagram(payload)) for payload in payloads], snap=42 + 10)
    job = read_capture(lab, capture, status=3, schema=SCHEMA)
    assert job.rows == [{"n": 1}]
    assert job.dead == [("truncated", b'{"n":2}\n{"'), ("unparsable", b"{oops")]
    source = job.letters[0]["source"]
    assert (source["packet"], source["sender"]) == (2, "10.0.0.2:1234")


def test_whole_datagram_formats_keep_their_newlines(lab):
    capture = pcap([frame(datagram(b"a\nb\n")), frame(datagram(b""))])
    assert read_capture(lab, capture, format="STRING").rows == [
        {"payload": p} for p in ("a\nb\n", "")
    ]
    assert read_capture(lab, capture, format="RAW").rows == [
        {"payload": p} for p in ("YQpiCg==", "")
    ]


ONE = frame(datagram(b"one"))
BROKEN = {
    "empty": (b"", "cut off"),
    "cut": (pcap([ONE, ONE])[:-2], "cut off after packet 1"),
    "cut pcapng": (pcapng([(ONE, ETHERNET)])[:-2], "cut off"),
    "length": (pcap([ONE]) + struct.pack("<4I", 0, 0, 1 << 30, 0), "damaged after packet 1"),
    "block": (pcapng([(ONE, ETHERNET)])[:-1] + b"\1", "damaged"),
    "text": (b"not a capture at all, only text", "not a pcap or pcapng file"),
    "wifi": (pcap([ONE], link=105), "link type 105"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_capture_fails_the_job_by_name(lab, kind):
    content, complaint = BROKEN[kind]
    path = lab.file(content)
    log = lab.start([read(pcap=path), SHOW]).ends(1).log
    assert path in log and complaint in log


def test_a_capture_without_the_port_names_those_it_has(lab):
    frames = [frame(datagram(b"x", port=port)) for port in (53, 514, 514)]
    assert "2 for port 514, 1 for port 53" in read_capture(lab, pcap(frames)).log
