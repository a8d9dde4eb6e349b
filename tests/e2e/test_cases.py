"""Runs the cases in tests/cases."""

import pytest
import yaml
from harness import ROOT, chain, payload, step, unordered


def load_cases():
    for path in sorted((ROOT / "tests/cases").glob("*.yaml")):
        for case in yaml.safe_load_all(path.read_text()):
            for workers in (1,) if "refused" in case else (1, 3):
                yield pytest.param(case, workers, id=f"{path.stem}: {case['name']}: {workers}")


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


@pytest.mark.parametrize(("case", "workers"), list(load_cases()))
def test_case(millrace, case, workers):
    for name, content in case.get("files", {}).items():
        millrace.write(name, content)
    expected_letters = case.get("dead_letters", [])
    status = 2 if "refused" in case else 1 if "fails" in case else 3 if expected_letters else 0

    result = millrace.run(pipeline_of(case), "--workers", workers, status=status)

    for part in case.get("refused", []) + case.get("fails", []):
        assert part in result.stderr
    if status in (1, 2):
        assert millrace.files("out*") == []
    else:
        for prefix, rows in (case.get("outputs") or {"out": case["rows"]}).items():
            assert unordered(millrace.rows(f"{prefix}-*")) == unordered(rows)
    letters = millrace.dead_letters
    assert len(letters) == len(expected_letters), letters
    for expected in expected_letters:
        assert any(matches(letter, expected) for letter in letters), letters
    assert millrace.files(".millrace*") == []
