"""JSON datagrams over memif into a windowed group-by, beside a bare DPDK receive loop."""

import json
import os
import random
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tools.bench import data
from tools.bench.bench import DATAGRAM_SCHEMA, WINDOWED_GROUP_BY, Bench, Step, heading, row, started

SCRIPT_LINES = 32_768
AUCTIONS = 1000
TRIAL_SECONDS = 0.5
TRIES_PER_RATE = 3
SEARCH_STEPS = 6


@dataclass
class Sent:
    accepted: int
    refused: int
    seconds: float


def device(role: str) -> str:
    """The client sizes the ring: 16,384 frames, which is the most that memif has."""
    ring = ",rsize=14" if role == "client" else ""
    return f"net_memif0,role={role},socket=/millrace-bench-{os.getpid()}{ring}"


def read_datagrams() -> Step:
    config = {"device": device("server"), "port": 9000, "format": "JSON", "schema": DATAGRAM_SCHEMA}
    return {"type": "ReadFromUdp", "config": config}


def send(bench: Bench, script: Path, *flags: object) -> Sent:
    """From the last core. The receiver has the first."""
    cpu = max(os.sched_getaffinity(0))
    loadgen = [bench.build / "tools/loadgen", "--cpu", cpu, "--linger", 0.1, *flags]
    command = [*map(str, loadgen), device("client"), str(script)]
    totals = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return Sent(totals["sent"], totals["notAccepted"], totals["seconds"])


def into_bare_loop(bench: Bench, script: Path, *flags: object) -> Sent:
    cpu = min(os.sched_getaffinity(0))
    command = [str(bench.build / "tools/bare_rx"), device("server"), str(cpu)]
    with started(command, ready=b"ready") as receiver:
        sent = send(bench, script, *flags)
        received = json.loads(receiver.communicate(timeout=60)[0])["packets"]
    if received != sent.accepted:
        raise RuntimeError(f"the bare loop received {received} of {sent.accepted}")
    return sent


def into_millrace(bench: Bench, script: Path, *flags: object) -> Sent:
    with bench.stream([read_datagrams(), *WINDOWED_GROUP_BY], "--workers=1") as job:
        sent = send(bench, script, *flags)
        job.drain()
    counted = 0
    for output in (bench.scratch / "stream").iterdir():
        counted += sum(json.loads(line)["bids"] for line in output.read_text().splitlines())
        output.unlink()
    if counted != sent.accepted:
        raise RuntimeError(f"the results count {counted} of {sent.accepted} bids")
    return sent


def lossless_rate(trial: Callable[..., Sent], ceiling: float, bench: Bench) -> float:
    """The highest rate that a paced sender keeps up with no frame refused."""

    def holds(rate: float) -> bool:
        seconds = 0.01 if bench.quick else TRIAL_SECONDS
        sent = trial("--rate", int(rate), "--count", int(rate * seconds))
        return not sent.refused and sent.seconds <= seconds * 1.01

    low, high = 0.0, ceiling * 1.1
    for _ in range(1 if bench.quick else SEARCH_STEPS):
        rate = (low + high) / 2
        if any(holds(rate) for _ in range(1 if bench.quick else TRIES_PER_RATE)):
            low = rate
        else:
            high = rate
    return low


def measure(bench: Bench) -> None:
    # The sender repeats its script, so the times stay within what the watermark allows for.
    rng = random.Random(1)
    times = (data.START_MS + 9500 + i * 1000 // SCRIPT_LINES for i in range(SCRIPT_LINES))
    script = bench.scratch / "datagrams.json"
    script.write_text("".join(data.datagram_line(rng, ts, AUCTIONS) + "\n" for ts in times))

    count = 100_000 if bench.quick else 20_000_000
    rates = {}
    for receiver in into_bare_loop, into_millrace:

        def trial(*flags: object, receiver: Callable[..., Sent] = receiver) -> Sent:
            return receiver(bench, script, *flags)

        peak = median(
            count / trial("--patient", "--count", count).seconds for _ in range(bench.runs)
        )
        rates[receiver] = (lossless_rate(trial, peak, bench), peak)

    heading("100-byte datagrams over memif, one core", "sender", "Millrace", "bare loop", "share")
    senders = "paced, none lost", "waits for room"
    for sender, ours, bare in zip(
        senders, rates[into_millrace], rates[into_bare_loop], strict=True
    ):
        share = f"{ours / bare:.0%}" if bare else "none"
        row(sender, f"{ours / 1e6:.1f} Mpps", f"{bare / 1e6:.1f} Mpps", share)
