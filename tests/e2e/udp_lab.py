"""Jobs that run beside a test while it sends to them, and the networks that they run in."""

import ctypes
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import BUILD, PATIENCE_SECONDS, graph, payload, schema, step, wait_until
from packets import SENDER

SCHEMA = schema(["n"], n="integer")
SHOW = step("WriteToJson", path="-")
COUNT_ROWS = step("Combine", group_by="n", combine={"rows": {"value": "n", "fn": "count"}})
LONG = "".join(f"{n:05}" for n in range(13000))


def read(**config):
    return step("ReadFromUdp", **{"port": 9000, **config})


def write(**config):
    return step("WriteToUdp", **{"port": 9000, **config})


def create(*texts):
    return step("Create", elements=[{"line": text} for text in texts])


def window(size):
    return step("WindowInto", windowing={"type": "fixed", "size": size})


class Run:
    """A job of one or more chains, whose steps are named "0-0", "0-1", "1-0" and so on."""

    def __init__(self, millrace, name, chains, workers, wrapper):
        steps = [
            {**link, "name": f"{c}-{i}", **({"input": f"{c}-{i - 1}"} if i else {})}
            for c, links in enumerate(chains)
            for i, link in enumerate(links)
        ]
        self.millrace, self.dead_folder, self.result = millrace, f"{name}-dead", None
        args = ("--workers", workers, "--dead-letter-dir", self.dead_folder)
        self.job = millrace.start(graph(*steps), *args, file=f"{name}.yaml", wrapper=wrapper)

    def listening(self, sources=1):
        self.job.wait_for(lambda: self.log.count("listening on") == sources)
        return self

    def until_rows(self, count):
        self.job.wait_for(lambda: self.job.out.read_bytes().count(b"\n") >= count)
        return self

    def ends(self, status=0):
        self.result = self.job.finish(status)
        return self

    def drain(self, status=0):
        self.job.interrupt()
        return self.ends(status)

    @contextmanager
    def frozen(self):
        """Stops the dataplane for a while, so that any sender is too fast for it."""
        pid = self.job.process.pid
        child = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        threads = list(Path(f"/proc/{child}/task").glob("*/status"))
        os.kill(child, signal.SIGSTOP)
        try:
            wait_until(lambda: all("T (stopped)" in thread.read_text() for thread in threads))
            yield
        finally:
            os.kill(child, signal.SIGCONT)

    def counters(self, name="0-0"):
        return self.result.step(name)

    @property
    def log(self):
        return self.job.stderr

    @property
    def rows(self):
        return self.result.rows

    @property
    def lines(self):
        return [row["line"] for row in self.rows]

    @property
    def letters(self):
        return self.millrace.rows(f"{self.dead_folder}/*.jsonl")

    @property
    def dead(self):
        return [(letter["reason"], payload(letter)) for letter in self.letters]


class Namespace:
    """A network namespace, with nothing in it but what the test puts there."""

    def __init__(self, name, stack):
        self.name, self.stack = name, stack
        self.wrapper = ["ip", "netns", "exec", name]
        if os.geteuid() or subprocess.run(["ip", "netns", "add", name]).returncode:
            pytest.skip("needs the privilege to make a network namespace")
        stack.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
        self.ip("link set lo up")

    def ip(self, *commands):
        for command in commands:
            subprocess.run(["ip", "-n", self.name, *command.split()], check=True)

    def become_sender(self):
        self.ip("link set eth0 up", f"address add {SENDER[4]}/24 dev eth0")
        self.ip(f"address add {SENDER[6]}/64 dev eth0 nodad", "route add 224.0.0.0/4 dev eth0")

    def call(self, function):
        def inside():
            with open(f"/run/netns/{self.name}") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            return function()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(inside).result()

    def socket(self, version=4, kind=socket.SOCK_DGRAM, protocol=0):
        family = {4: socket.AF_INET, 6: socket.AF_INET6, None: socket.AF_PACKET}[version]
        made = self.stack.enter_context(self.call(lambda: socket.socket(family, kind, protocol)))
        made.settimeout(PATIENCE_SECONDS)
        return made


class Lab:
    """Makes things for one test, and removes them all afterwards."""

    def __init__(self, millrace, stack):
        self.millrace, self.stack, self.count = millrace, stack, 0

    def _name(self):
        self.count += 1
        return f"millrace-{os.getpid()}-{self.count}"

    def own(self, process):
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def start(self, *chains, workers=1, wrapper=()):
        return Run(self.millrace, self._name(), chains, workers, wrapper)

    def file(self, content):
        return str(self.millrace.write(self._name(), content))

    def socket(self, address="127.0.0.1"):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        made = self.stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))
        made.settimeout(PATIENCE_SECONDS)
        try:
            made.bind((address, 0))
        except OSError:
            pytest.skip(f"this machine has no {address}")
        return made

    def free_port(self):
        with self.socket() as probe:
            return probe.getsockname()[1]

    def namespace(self):
        return Namespace(self._name(), self.stack)

    def cable(self):
        """Two namespaces, joined by their `eth0`. The first is the sender."""
        near, far = self.namespace(), self.namespace()
        near.ip(f"link add eth0 type veth peer name eth0 netns {far.name}")
        far.ip("link set eth0 addrgenmode none", "link set eth0 up")
        near.become_sender()
        return near, far

    def memif(self):
        """The `device` of a server and of its client."""
        path = f"/{self._name()}"
        return f"net_memif0,role=server,socket={path}", f"net_memif0,role=client,socket={path}"

    def loadgen(self, device, lines, *options):
        command = [BUILD / "tools/loadgen", *options, device, self.file("\n".join(lines))]
        return self.own(subprocess.Popen(command, stdout=subprocess.PIPE))
