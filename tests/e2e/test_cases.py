"""Runs the cases in tests/cases."""

import pytest
import yaml
from harness import ROOT, chain, payload, step, unordered


def all_cases():
    for path in sorted((ROOT / "tests/cases").glob("*.yaml")):
        for case in yaml.safe_load_all(path.read_text()):
            yield f"{path.stem}: {case['name']}", case


def each_run():
    for name, case in all_cases():
        for workers in (1,) if "refused" in case else (1, 3):
            yield pytest.param(case, workers, id=f"{name}: {workers}")


def write_files(millrace, case):
    for name, content in case.get("files", {}).items():
        millrace.write(name, content)


def expected_rows(case):
    """By the prefix of the files that hold them."""
    if "refused" in case or "fails" in case:
        return {}
    return case.get("outputs") or {"out": case["rows"]}


def pipeline_of(case):
    if "steps" in case:
        return chain(*case["steps"], step("WriteToJson", path="out"))
    return case["text"] if "text" in case else {"pipeline": case["pipeline"]}


def matches(letter, expected):
    def holds(key, value):
        if key == "payload":
            return payload(letter) == value.encode()
        return value in letter["msg"] if key == "msg" else letter[key] == value

    return all(holds(key, value) for key, value in expected.items())


@pytest.mark.parametrize(("case", "workers"), list(each_run()))
def test_case(millrace, case, workers):
    write_files(millrace, case)
    expected_letters = case.get("dead_letters", [])
    status = 2 if "refused" in case else 1 if "fails" in case else 3 if expected_letters else 0

    result = millrace.run(pipeline_of(case), "--workers", workers, status=status)

    for part in case.get("refused", []) + case.get("fails", []):
        assert part in result.stderr
    if status in (1, 2):
        assert millrace.files("out*") == []
    for prefix, rows in expected_rows(case).items():
        assert unordered(millrace.rows(f"{prefix}-*")) == unordered(rows)
    letters = millrace.dead_letters
    assert len(letters) == len(expected_letters), letters
    for expected in expected_letters:
        assert any(matches(letter, expected) for letter in letters), letters
    assert millrace.files(".millrace*") == []
