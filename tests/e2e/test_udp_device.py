"""DPDK ports: memif peers, shared devices, and stock kernels at the other end of a cable."""

import json
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE_SECONDS, ROOT, step, wait_until
from packets import (
    ICMP,
    ICMPV6,
    IGMP,
    RECEIVER,
    SENDER,
    checksum,
    frame,
    ipv4,
    ipv6,
    packed,
    pseudo_header,
    read_pcap,
    with_checksum,
)
from udp_lab import COUNT_ROWS, LONG, SCHEMA, SHOW, create, read, window, write

ON_THE_CABLE = "net_af_packet0,iface=eth0"
TAP = "net_tap0,iface=eth0"
NUMBERS = [str(n) for n in range(20000)]


def totals(process):
    report = json.loads(process.communicate(timeout=PATIENCE_SECONDS)[0])
    assert process.returncode == 0
    return report


def test_memif_peers_come_and_go_without_loss(lab):
    server, client = lab.memif()
    job = lab.start([read(device=server), SHOW], workers=3).listening()
    for _ in range(3):
        assert totals(lab.loadgen(client, NUMBERS, "--patient", "--linger=0"))["sent"] == 20000
    assert job.drain().lines == NUMBERS * 3
    assert "EAL" not in job.log


def test_a_memif_client_waits_for_its_server_and_finds_the_next(lab):
    server, client = lab.memif()
    job = lab.start([read(device=client), SHOW]).listening()
    for _ in range(2):
        totals(lab.loadgen(server, ["a", LONG], "--patient", "--linger=0"))
    assert job.drain().lines == ["a", LONG] * 2


def test_what_a_fast_sender_got_through_is_all_processed(lab):
    server, client = lab.memif()
    job = lab.start(
        [read(device=server, schema=SCHEMA), window("1s"), COUNT_ROWS, SHOW]
    ).listening()
    report = totals(lab.loadgen(client, ['{"n":1}'], "--count=1000000", "--linger=0"))
    assert report["sent"] + report["notAccepted"] == 1000000
    assert sum(row["rows"] for row in job.drain().rows) == report["sent"]


@pytest.mark.parametrize("queues", [1, 2])
def test_a_sink_waits_for_its_peer_and_drops_nothing(lab, queues):
    server, client = lab.memif()
    lines = [*NUMBERS, *[LONG] * 30]
    source = step("ReadFromText", path=lab.file("\n".join(lines)))
    sender = lab.start([source, write(device=client, format="TEXT", queues=queues)], workers=2)
    receiver = lab.start([read(device=server, queues=queues), SHOW], workers=2)
    assert sender.ends().counters("0-1")["datagrams"] == len(lines)
    assert sorted(receiver.drain().lines) == sorted(lines)


def test_sources_and_sinks_share_one_device(lab):
    server, client = lab.memif()
    lines = [*NUMBERS[:1000], LONG]
    echoes = [
        [read(device=server, port=port), write(device=server, port=port + 10, format="TEXT")]
        for port in (1, 2)
    ]
    echo = lab.start(*echoes, workers=2).listening(2)
    peer = lab.start(
        *[[create(*lines), write(device=client, port=port, format="TEXT")] for port in (1, 2, 3)],
        *[[read(device=client, port=port, metadata="sender_port"), SHOW] for port in (11, 12)],
    )
    rows = peer.until_rows(2 * len(lines)).drain().rows
    for port in (11, 12):
        assert [row["line"] for row in rows if row["sender_port"] == port] == lines
    assert echo.drain().counters()["drops"] == {}


def test_a_stalled_source_counts_what_its_backlog_drops(lab):
    (server, client), (outlet, late_peer) = lab.memif(), lab.memif()
    stalled = [read(device=server), write(device=outlet.replace("memif0", "memif1"))]
    job = lab.start(stalled, [read(device=server), SHOW]).listening(2)
    totals(lab.loadgen(client, NUMBERS, "--patient", "--linger=0"))
    job.until_rows(len(NUMBERS))
    lab.start([read(device=late_peer), SHOW])
    counters = job.drain().counters()
    assert counters["datagrams"] + counters["drops"]["backlogFull"] == len(NUMBERS)
    assert job.lines == NUMBERS


@pytest.mark.parametrize("version", [4, 6])
def test_a_stock_kernel_finds_the_port_and_is_found_by_it(lab, version):
    near = lab.namespace()
    source = read(device=TAP, address=RECEIVER[version])
    sink = write(device=TAP, address=SENDER[version], port=7, format="TEXT")
    job = lab.start([source, sink], workers=2, wrapper=near.wrapper).listening()
    near.become_sender()
    peer = near.socket(version)
    peer.bind((SENDER[version], 7))
    for payload in (b"hello", LONG.encode()):
        near.ip("neighbour flush all")
        peer.sendto(payload, (RECEIVER[version], 9000))
        reply, address = peer.recvfrom(65536)
        assert (reply, address[0]) == (payload, RECEIVER[version])

    pinger = near.socket(version, socket.SOCK_RAW, ICMP if version == 4 else ICMPV6)
    request = with_checksum(bytes([8 if version == 4 else 128]) + bytes(7) + b"ping!", 2)
    pinger.sendto(request, (RECEIVER[version], 0))
    wait_until(lambda: pinger.recv(2000).endswith(b"ping!"))
    job.drain()


def test_a_port_that_only_sends_goes_through_its_gateway(lab):
    near, far = lab.cable()
    near.ip("address add 10.9.9.9/32 dev lo")
    peer = near.socket()
    peer.bind(("10.9.9.9", 9000))
    sink = write(
        device=ON_THE_CABLE, address="10.9.9.9", local_address="10.0.0.1", gateway="10.0.0.2"
    )
    lab.start([create("routed"), sink], workers=2, wrapper=far.wrapper).ends()
    assert peer.recvfrom(100) == (b'{"line":"routed"}', ("10.0.0.1", 9000))


@pytest.mark.parametrize("version", [4, 6])
def test_a_checksum_left_for_the_nic_is_not_wrong(lab, version):
    near, far = lab.cable()
    source = read(device=ON_THE_CABLE, address=RECEIVER[version])
    job = lab.start([source, SHOW], wrapper=far.wrapper).listening()
    near.socket(version).sendto(b"offloaded", (RECEIVER[version], 9000))
    assert job.until_rows(1).drain().lines == ["offloaded"]


def query(version, length):
    if version == 4:
        return ipv4(with_checksum(b"\x11".ljust(length, b"\0"), 2), IGMP, "224.0.0.1")
    pseudo = pseudo_header(SENDER[6], "ff02::1", ICMPV6, length)
    return ipv6(with_checksum(b"\x82".ljust(length, b"\0"), 2, pseudo), ICMPV6, "ff02::1")


@pytest.mark.parametrize(
    ("version", "group", "new", "old"),
    [(4, "239.1.2.3", 0x22, 0x16), (6, "ff15::123", 143, 131)],
)
def test_a_device_reports_its_group_and_answers_queries(lab, version, group, new, old):
    near, far = lab.cable()
    wire = near.socket(None, socket.SOCK_RAW, socket.htons(0x0800 if version == 4 else 0x86DD))
    wire.bind(("eth0", 0))

    def next_report():
        """Its type, and in the newer versions the kind of its record."""
        while not (whole := wire.recv(2000)).endswith(packed(group)):
            pass
        message = whole[14 + (24 if version == 4 else 48) :]
        pseudo = b"" if version == 4 else whole[22:54] + struct.pack("!HH", ICMPV6, len(message))
        assert checksum(pseudo + message) == 0
        return (new, message[8]) if message[0] == new else (message[0], None)

    job = lab.start(
        [read(device=ON_THE_CABLE, address=group), SHOW], wrapper=far.wrapper
    ).listening()
    assert next_report() == (new, 4)
    old_length = 8 if version == 4 else 24
    wire.send(frame(query(version, old_length + 4)))
    wait_until(lambda: next_report() == (new, 2))
    wire.send(frame(query(version, old_length)))
    wait_until(lambda: next_report() == (old, None))
    near.socket(version).sendto(b"news", (group, 9000))
    assert job.until_rows(1).drain().lines == ["news"]
    wait_until(lambda: next_report() == (new, 3))


def test_each_worker_reads_its_own_queue(lab):
    near = lab.namespace()
    source = read(device=TAP, address=RECEIVER[4], queues=2)
    job = lab.start([source, SHOW], workers=3, wrapper=near.wrapper).listening()
    near.become_sender()
    lines = [f"{n}".ljust(n * 100, "x") for n in range(24)]
    for line in lines:
        near.socket().sendto(line.encode(), (RECEIVER[4], 9000))
    assert sorted(job.until_rows(len(lines)).drain().lines) == sorted(lines)


@pytest.mark.parametrize("address", ["10.0.0.1", "fd00::1"])
def test_a_written_capture_is_sound_and_reads_back(lab, address):
    path = str(lab.millrace.folder / "new/out.pcap")
    sink = write(pcap=path, address=address, format="TEXT", vlan=5, mac="2:0:0:0:0:7", mtu=1280)
    lab.start([create("an earlier run"), sink]).ends()
    lab.start([create("odd", LONG), sink], workers=2).ends()
    frames = read_pcap(path)
    assert all(f.startswith(bytes([2, 0, 0, 0, 0, 7])) and len(f) <= 1280 + 18 for f in frames)
    assert lab.start([read(pcap=path, vlan=5), SHOW]).ends().lines == ["odd", LONG]
    verdict = subprocess.check_output(["tcpdump", "-nvvr", "-"], input=Path(path).read_bytes())
    assert b"udp sum ok" in verdict and b"bad cksum" not in verdict


def test_a_device_that_cannot_be_had_is_a_clear_error(lab):
    log = lab.start([read(device="net_nonsense0"), SHOW]).ends(1).log
    assert "cannot create the device net_nonsense0" in log
    server, _ = lab.memif()
    lab.start([read(device=server), SHOW]).listening()
    assert "Address already in use" in lab.start([read(device=server), SHOW]).ends(1).log


def test_the_bare_loop_counts_what_loadgen_sent(lab):
    server, client = lab.memif()
    bare = lab.own(subprocess.Popen([BUILD / "tools/bare_rx", server], stdout=subprocess.PIPE))
    assert totals(lab.loadgen(client, NUMBERS[:20], "--linger=30"))["sent"] == 20
    assert totals(bare)["packets"] == 20


def test_the_demo_runs():
    demo = ROOT / "tools/demo.sh"
    shown = subprocess.check_output([demo, BUILD], text=True, timeout=PATIENCE_SECONDS)
    assert shown.count('"bids":') == 9
    assert shown.count('"reason":') == 3
