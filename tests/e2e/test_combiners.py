"""The combiners against Python, on enough rows to be merged between workers."""

import random
import statistics
from collections import defaultdict

import pytest
from harness import chain, step

pytestmark = pytest.mark.threads

FRACTIONS = [0.01, 0.5, 0.99]
COMBINE = {
    "numbers": {"value": "n", "fn": "count_distinct"},
    "texts": {"value": "s", "fn": "count_distinct"},
    "about": {"value": "s", "fn": "approx_count_distinct"},
    "first": {"value": "n", "fn": "first", "order_by": ["s", "n"]},
    "last": {"value": "s", "fn": "last", "order_by": "x"},
    "exact": {"value": "x", "fn": "quantile", "q": FRACTIONS},
    "near": {"value": "x", "fn": "approx_quantile", "q": FRACTIONS},
    "stddev": {"value": "n + 1e12", "fn": "stddev"},
}


@pytest.fixture
def groups(millrace):
    """Of 2 to 30,000 rows, dealt over several files."""
    rng = random.Random(1)
    rows = [
        {"k": size, "n": rng.randint(-size, size), "s": str(rng.randrange(size)), "x": 9**x}
        for size in (2, 40, 900, 1500, 30_000)
        for x in (rng.uniform(-9, 9) for _ in range(size))
    ]
    rng.shuffle(rows)
    for part in range(5):
        millrace.write(f"in-{part}", rows[part::5])
    by_key = defaultdict(list)
    for row in rows:
        by_key[row["k"]].append(row)
    return by_key


def results(millrace, transform, workers):
    steps = step("ReadFromJson", path="in-*"), step("Reshuffle"), transform
    result = millrace.run(chain(*steps, step("WriteToJson", path="-")), "--workers", workers)
    return {row.pop("k"): row for row in result.rows}


def test_combiners_agree_with_python_and_ignore_the_number_of_workers(millrace, groups):
    combine = step("Combine", group_by="k", combine=COMBINE)
    alone, together = results(millrace, combine, 1), results(millrace, combine, 4)

    for key, rows in groups.items():
        n, s, x = ([row[field] for row in rows] for field in "nsx")
        percentiles = statistics.quantiles(x, n=100, method="inclusive")
        quantiles = [percentiles[round(100 * q) - 1] for q in FRACTIONS]
        assert together[key] == {
            "numbers": len(set(n)),
            "texts": len(set(s)),
            "about": pytest.approx(len(set(s)), rel=0.025),
            "first": min(zip(s, n, strict=True))[1],
            "last": max(zip(x, s, strict=True))[1],
            "exact": pytest.approx(quantiles, rel=1e-9),
            "near": pytest.approx(quantiles, rel=0.004),
            "stddev": pytest.approx(statistics.stdev(n), rel=1e-9),
        }
        assert {**alone[key], "stddev": 0} == {**together[key], "stddev": 0}


@pytest.mark.parametrize("reverse", [False, True])
def test_top_agrees_with_sorting(millrace, groups, reverse):
    top = step("Top", n=100, order_by=["s", "x"], group_by="k", reverse=reverse)

    assert results(millrace, top, 3) == {
        key: {"values": sorted(rows, key=lambda r: (r["s"], r["x"]), reverse=not reverse)[:100]}
        for key, rows in groups.items()
    }
