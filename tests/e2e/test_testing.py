"""`millrace test`."""

import json

import pytest
from harness import chain, graph, step

PIPELINE = graph(
    step("ReadFromJson", name="Read", path="in.json"),
    step(
        "MapToFields",
        name="Divide",
        input="Read",
        fields={"q": "6 // a"},
        error_handling={"output": "bad"},
    ),
    step("Filter", input="Divide", keep="6 // (q - 1) > 1"),
    step("WriteToJson", name="Write", input="Filter", path="out"),
    step("StripErrorMetadata", name="Strip", input="Divide.bad"),
    step("WriteToJson", name="Errors", input="Strip", path="errors"),
)


def rows(name, **column):
    ((field, values),) = column.items()
    return [{"name": name, "elements": [{field: value} for value in values]}]


def run_tests(millrace, *tests, pipeline=PIPELINE, status=0, args=()):
    temporary = millrace.scratch / "tmp"
    temporary.mkdir(exist_ok=True)
    file = millrace.save({**pipeline, "tests": list(tests)})
    result = millrace.command("test", file, *args, status=status, env={"TMPDIR": str(temporary)})
    assert set(millrace.files("**/*")) <= {file, "in.json"}
    assert list(temporary.iterdir()) == []
    return result


@pytest.mark.parametrize("workers", [1, 3])
def test_mocks_and_expectations(millrace, workers):
    millrace.write("in.json", [{"a": 3}])
    read = rows("Read", a=[1, 2, 0])
    result = run_tests(
        millrace,
        {"name": "whole", "mock_outputs": read, "expected_inputs": rows("Write", q=[3])},
        {"mock_outputs": read, "expected_inputs": rows("Errors", a=[0])},
        {"mock_inputs": rows("Filter", q=[2, 9]), "expected_outputs": rows("Filter", q=[2])},
        {
            "mock_outputs": rows("Divide.bad", element=[{"a": 5}]),
            "expected_outputs": rows("Strip", a=[5]),
        },
        {"allowed_sources": ["Read"], "expected_outputs": rows("Divide", q=[2])},
        {"mock_outputs": rows("Read", a=[]), "expected_inputs": rows("Write", q=[])},
        args=("--workers", workers),
    )
    assert result.stdout.decode().startswith("ok    whole\nok    test 2\n")
    assert result.stdout.decode().endswith("6 of 6 passed.\n")


def test_a_failure_shows_every_difference(millrace):
    wrong = {
        "name": "wrong",
        "mock_outputs": rows("Read", a=[2, 3]),
        "expected_outputs": rows("Divide", q=[3, 4]) + rows("Filter", q=range(100, 130)),
    }
    right = {"mock_outputs": rows("Read", a=[2]), "expected_outputs": rows("Divide", q=[3])}
    text = run_tests(millrace, wrong, right, status=1).stdout.decode()
    assert "FAIL  wrong" in text and "1 of 2 passed." in text
    assert "expected_outputs[Divide]: 1 missing (-), 1 unexpected (+)" in text
    assert '- {"q": 4}\n      + {"q": 2}\n' in text and "- and 10 more" in text

    report = json.loads(run_tests(millrace, wrong, status=1, args=("--format", "json")).stdout)
    first, second = report["tests"][0]["differences"]
    assert not report["passed"]
    assert (first["missing"], first["unexpected"]) == ([{"q": 4}], [{"q": 2}])
    assert (second["missingCount"], second["unexpectedCount"]) == (30, 2)


def test_dead_letters_are_reported(millrace):
    test = {"mock_inputs": rows("Filter", q=[1, 2]), "expected_outputs": rows("Filter", q=[2])}
    assert b"1 dead letter; the first, from Filter" in run_tests(millrace, test, status=3).stdout


def test_a_sink_inside_a_composite_does_not_write(millrace):
    inner = {
        "type": "chain",
        "name": "Inner",
        "transforms": [step("Filter", keep="a > 1")],
        "extra_transforms": [step("WriteToJson", input="Filter", path="out")],
    }
    pipeline = chain(step("ReadFromJson", path="in.json"), inner)
    test = {"mock_inputs": rows("Inner", a=[1, 2]), "expected_outputs": rows("Inner", a=[2])}
    run_tests(millrace, test, pipeline=pipeline)


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ([], "there are no tests"),
        ([{"mock_outputs": rows("Read", a=[1])}], "expects nothing"),
        ([{"expected_outputs": rows("Divide", q=[])}], "would read from 'Read'"),
        ([{"expected_outputs": rows("Divid", q=[])}], "Did you mean 'Divide'?"),
        ([{"expected_output": []}], "Did you mean 'expected_outputs'?"),
        ([{"expected_inputs": rows("Read", a=[])}], "has no input"),
        (
            [{"mock_outputs": rows("Divide", q=[1]), "expected_outputs": rows("Strip", a=[])}],
            "all that are read must be",
        ),
    ],
)
def test_mistakes(millrace, tests, message):
    result = run_tests(millrace, *tests, status=2)
    assert message in result.stderr and "pipeline.yaml:" in result.stderr
