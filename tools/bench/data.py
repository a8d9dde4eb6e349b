"""Seeded input files, made once and kept in the build folder."""

import json
import random
from collections.abc import Callable
from multiprocessing import Pool
from pathlib import Path
from typing import Any

CHUNK_ROWS = 50_000
START_MS = 1_700_000_000_000
CHANNELS = ["web", "mobile", "partner", "newsletter", "search"]


def bid(rng: random.Random, index: int) -> dict[str, Any]:
    """Ten thousand to a second of event time, on ten thousand auctions."""
    return {
        "auction": 1000 + rng.randrange(10_000),
        "bidder": rng.randrange(1_000_000),
        "price": int(10 ** rng.uniform(2, 8)),
        "channel": rng.choice(CHANNELS),
        "url": f"https://example.com/item/{rng.getrandbits(60):x}?ref={rng.randrange(1000)}",
        "ts": START_MS + index // 10 - rng.randrange(500),
        "extra": rng.randbytes(rng.randrange(20, 60)).hex(),
    }


def plain_line(rng: random.Random, index: int) -> str:
    return json.dumps(bid(rng, index), separators=(",", ":"))


def messy_line(rng: random.Random, index: int) -> str:
    """Every row has its own order of keys, and spaces, escapes and a nested field."""
    row = bid(rng, index)
    row["extra"] = rng.choice(['said "now"\n', "café\t", "C:\\bids\\", "€ "]) + row["extra"][:30]
    row["meta"] = {
        "tags": rng.sample(CHANNELS, rng.randrange(3)),
        "geo": {"lat": round(rng.uniform(-90, 90), 4), "ok": rng.random() < 0.5},
    }
    members = list(row.items())
    rng.shuffle(members)
    separators = rng.choice([(",", ":"), (", ", ": "), (" , ", " : ")])
    return json.dumps(dict(members), separators=separators, ensure_ascii=rng.random() < 0.5)


def datagram_line(rng: random.Random, ts: int, auctions: int) -> str:
    """Exactly 100 bytes."""
    row = {name: value for name, value in bid(rng, 0).items() if name not in ("url", "extra")}
    row |= {"auction": 1000 + rng.randrange(auctions), "ts": ts}
    row["channel"] += "-" * (100 - len(json.dumps(row, separators=(",", ":"))))
    return json.dumps(row, separators=(",", ":"))


def _chunk(job: tuple[Callable[[random.Random, int], str], range]) -> bytes:
    make_line, indexes = job
    rng = random.Random(indexes.start)
    return "".join(make_line(rng, index) + "\n" for index in indexes).encode()


def generate(path: Path, make_line: Callable[[random.Random, int], str], rows: int) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        chunks = [
            range(first, min(first + CHUNK_ROWS, rows)) for first in range(0, rows, CHUNK_ROWS)
        ]
        partial = path.with_suffix(".partial")
        with Pool() as pool, partial.open("wb") as file:
            file.writelines(pool.imap(_chunk, [(make_line, chunk) for chunk in chunks]))
        partial.rename(path)
    return path
