"""Receiving and sending through the kernel: sockets, interfaces, and what tcpdump captures."""

import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_SECONDS
from packets import datagram, frame
from udp_lab import COUNT_ROWS, LONG, SCHEMA, SHOW, create, read, window, write


@pytest.mark.parametrize(
    ("address", "peer"), [(None, "127.0.0.1"), ("::1", "::1")], ids=["default", "IPv6"]
)
def test_a_socket_reads_what_came_before_the_drain(lab, address, peer):
    port, sender = lab.free_port(), lab.socket(peer)
    metadata = ["sender", "sender_port", "destination", "receive_time"]
    job = lab.start([read(port=port, address=address, metadata=metadata), SHOW], workers=2)
    job.listening()
    before = time.time()
    for payload in ("a\nb", "c", LONG):
        sender.sendto(payload.encode(), (peer, port))
    assert job.drain().lines == ["a", "b", "c", LONG]
    for row in job.rows:
        assert (row["sender"], row["sender_port"]) == sender.getsockname()[:2]
        assert row["destination"] == peer
        assert before - 1 <= row["receive_time"] <= time.time() + 1


def test_the_wall_clock_closes_windows_while_nothing_arrives(lab):
    port = lab.free_port()
    job = lab.start(
        [read(port=port, schema=SCHEMA), window("0.1s"), COUNT_ROWS, SHOW], workers=2
    ).listening()
    lab.socket().sendto(b'{"n":7}\n{"n":7}', ("127.0.0.1", port))
    assert job.until_rows(1).drain().rows == [{"n": 7, "rows": 2}]


def test_a_drain_ends_though_the_sender_never_stops(lab):
    port, sender = lab.free_port(), lab.socket()
    job = lab.start([read(port=port), SHOW]).listening()

    def flood():
        while job.job.process.poll() is None:
            sender.sendto(b"x\n" * 100, ("127.0.0.1", port))

    with ThreadPoolExecutor(1) as thread:
        thread.submit(flood)
        try:
            job.until_rows(1).drain()
        finally:
            job.job.process.kill()


def test_a_socket_counts_every_drop(lab):
    port, sender, sent = lab.free_port(), lab.socket(), 1500
    job = lab.start([read(port=port, schema=SCHEMA), SHOW]).listening()
    with job.frozen():
        for _ in range(sent):
            sender.sendto(b'{"n":1}'.ljust(60000), ("127.0.0.1", port))
    assert len(job.drain().rows) + job.counters()["drops"]["socketFull"] == sent


def test_a_port_in_use_is_a_clear_error(lab):
    port = lab.socket().getsockname()[1]
    log = lab.start([read(port=port), SHOW]).ends(1).log
    assert f"127.0.0.1:{port}: Address already in use" in log


def test_the_wildcard_socket_takes_both_families(lab):
    space = lab.namespace()
    job = lab.start([read(address="::", metadata="destination"), SHOW], wrapper=space.wrapper)
    job.listening()
    space.socket(4).sendto(b"four", ("127.0.0.9", 9000))
    space.socket(6).sendto(b"six", ("::1", 9000))
    assert [row["destination"] for row in job.until_rows(2).drain().rows] == ["127.0.0.9", "::1"]


@pytest.mark.parametrize("key", ["join_on", "interface"])
@pytest.mark.parametrize("group", ["239.1.2.3", "ff15::123"])
def test_a_group_is_joined_and_sent_to(lab, key, group):
    near, far = lab.cable()
    far.ip("address add 10.0.0.1/24 dev eth0", "address add fd00::1/64 dev eth0 nodad")
    job = lab.start([read(address=group, **{key: "eth0"}), SHOW], wrapper=far.wrapper).listening()
    assert group in subprocess.check_output([*far.wrapper, "ip", "maddress"], text=True)
    sink = write(address=group, interface="eth0", format="TEXT")
    lab.start([create("news", LONG), sink], wrapper=near.wrapper).ends()
    assert job.until_rows(2).drain().lines == ["news", LONG]


def test_an_interface_reads_loopback_once_and_leaves_the_rest_alone(lab):
    space = lab.namespace()
    job = lab.start([read(interface="lo"), SHOW], workers=2, wrapper=space.wrapper).listening()
    neighbour = space.socket()
    neighbour.bind(("127.0.0.1", 9001))
    payloads = ["a", LONG, LONG[:1930], "b"]
    for version, address in ((4, "127.0.0.1"), (6, "::1")):
        # A connected socket fails to send once it has been told that the port is unreachable.
        sender = space.socket(version)
        sender.connect((address, 9000))
        for payload in payloads:
            sender.send(payload.encode())
    neighbour.sendto(b"not ours", ("127.0.0.1", 9001))
    assert neighbour.recv(100) == b"not ours"
    assert job.drain().lines == payloads * 2
    assert job.counters()["drops"] == {}


def test_an_interface_sees_vlan_tags_and_checksums(lab):
    near, far = lab.cable()
    job = lab.start(
        [read(interface="eth0", metadata="vlan"), SHOW], wrapper=far.wrapper
    ).listening()
    wire = near.socket(None, socket.SOCK_RAW)
    wire.bind(("eth0", 0))
    wire.send(frame(datagram(b"bad"))[:-1] + b"!")
    for vlans in ([], [5], [6, 7]):
        wire.send(frame(datagram(b"x"), vlans=vlans))
    assert [row["vlan"] for row in job.until_rows(3).drain(3).rows] == [None, 5, 6]
    assert job.dead == [("corrupt", b"ba!")]


def test_an_interface_counts_every_drop(lab):
    space, sent = lab.namespace(), 20000
    job = lab.start([read(interface="lo"), SHOW], wrapper=space.wrapper).listening()
    sender = space.socket()
    with job.frozen():
        for _ in range(sent):
            sender.sendto(b"x", ("127.0.0.1", 9000))
        sender.sendto(b"not a drop", ("127.0.0.1", 9001))
    assert len(job.drain().rows) + job.counters()["drops"]["packetRingFull"] == sent


def test_an_interface_names_the_privilege_that_it_lacks(lab):
    wrapper = [*lab.namespace().wrapper, "setpriv", "--bounding-set=-net_raw"]
    assert "cap_net_raw" in lab.start([read(interface="lo"), SHOW], wrapper=wrapper).ends(1).log
    log = lab.start([read(interface="eth9"), SHOW], wrapper=wrapper).ends(1).log
    assert "no interface named eth9" in log


@pytest.mark.parametrize("interface", ["lo", "any"])
def test_tcpdump_captures_a_stock_sender(lab, interface):
    space, path = lab.namespace(), lab.file(b"")
    command = ["tcpdump", "-i", interface, "--immediate-mode", "-Z", "root", "-c", "3", "-w", path]
    tcpdump = lab.own(
        subprocess.Popen([*space.wrapper, *command, "udp port 9000"], stderr=subprocess.PIPE)
    )
    assert any(b"listening on" in line for line in tcpdump.stderr)
    for n in range(3):
        socat = [*space.wrapper, "socat", "-u", "-", "UDP-SENDTO:127.0.0.1:9000"]
        subprocess.run(socat, input=b'{"n":%d}\n' % n, check=True)
    assert tcpdump.wait(PATIENCE_SECONDS) == 0
    job = lab.start([read(pcap=path, schema=SCHEMA), SHOW]).ends()
    assert job.rows == [{"n": n} for n in range(3)]


def test_a_socket_sends_a_datagram_for_each_row_that_fits(lab):
    receiver = lab.socket()
    sink = write(port=receiver.getsockname()[1])
    job = lab.start([create("a", "x" * 70000, LONG), sink]).ends(3)
    assert [receiver.recv(65536).decode() for _ in "12"] == [
        f'{{"line":"{t}"}}' for t in ("a", LONG)
    ]
    assert [letter["reason"] for letter in job.letters] == ["too_large"]
    counters = job.counters("0-1")
    assert (counters["rowsIn"], counters["rowsUsed"], counters["datagrams"]) == (3, 2, 2)


MISTAKES = {
    "`port` is missing": [read(port=None), SHOW],
    "only one of `interface` and `pcap`": [read(interface="lo", pcap="a.pcap"), SHOW],
    "cannot read absent.pcap": [read(pcap="absent.pcap"), SHOW],
    "write `interface: eth9`": [read(device="eth9"), SHOW],
    "must be an IP address": [read(address="127.0.0.1:9000"), SHOW],
    "`queues` goes only with `device`": [read(queues=2), SHOW],
    "It takes sender, sender_port": [read(metadata=["source"]), SHOW],
    "already have a field": [read(metadata={"line": "sender"}), SHOW],
    "must be a MAC address": [create("a"), write(pcap="out.pcap", mac="nope")],
    "must both be IPv4": [create("a"), write(pcap="out.pcap", local_address="::1")],
}


@pytest.mark.parametrize("complaint", MISTAKES)
def test_a_mistake_is_refused_before_anything_runs(lab, complaint):
    assert complaint in lab.start(MISTAKES[complaint]).ends(2).log
