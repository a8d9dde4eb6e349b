"""Random expressions on random rows give CPython's values, and fail the rows where it raises."""

import ast
import datetime
import hashlib
import ipaddress
import json
import math
import os
import random
import re
import time

import pytest
from expression_grammar import SCHEMA, random_def, random_expression, random_row
from harness import chain, graph, step

SEEDS = int(os.environ.get("MILLRACE_EXPRESSION_SEEDS", "3"))
EXPRESSIONS_PER_SEED = 600
DEFS_PER_SEED = 40
ROWS_PER_SEED = 40

MODULES = {m.__name__: m for m in [datetime, hashlib, ipaddress, json, math, re]}


class Fields(dict):
    __getattr__ = dict.__getitem__


def fits(value):
    size = value // value.resolution if isinstance(value, datetime.timedelta) else value
    if isinstance(size, int) and not -(2**63) <= size < 2**63:
        raise OverflowError
    return value


def is_remainder_of_text(node):
    return (
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Mod)
        and isinstance(node.left, ast.Call)
        and getattr(node.left.func, "id", "") == "int"
        and len(node.left.args + node.left.keywords) == 2
    )


class Bounded(ast.NodeTransformer):
    """The one difference that the grammar can reach: integers are computed in 64 bits."""

    def visit(self, node):
        if isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant):
            return node
        if is_remainder_of_text(node):
            self.generic_visit(node.left)
            node.right = self.visit(node.right)
            return node
        node = self.generic_visit(node)
        is_size = isinstance(node, ast.Attribute) and node.attr == "num_addresses"
        is_read = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "loads"
        if is_size or (isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call) and not is_read):
            return ast.Call(ast.Name("fits", ast.Load()), [node], [])
        return node


def python_results(text, rows):
    """Each row's value, or None where Python raises."""
    source = text if text.startswith("def ") else f"def f(row): return {text}"
    code = compile(ast.fix_missing_locations(Bounded().visit(ast.parse(source))), "<text>", "exec")
    for row in rows:
        fields = Fields(row, user=row["user"] and Fields(row["user"]))
        names = MODULES | fields | {"fits": fits}
        exec(code, names)
        try:
            yield names["f"](fields)
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            NameError,
            OSError,
            TypeError,
            ValueError,
            re.error,
        ):
            yield None


@pytest.fixture
def python_in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::FutureWarning")
@pytest.mark.usefixtures("python_in_utc")
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_expressions_agree_with_cpython(millrace, seed):
    rng = random.Random(seed)
    rows = [random_row(rng, number) for number in range(ROWS_PER_SEED)]
    texts = [
        f"repr({random_expression(rng, 'any', rng.randint(1, 3))})"
        for _ in range(EXPRESSIONS_PER_SEED)
    ]
    texts += [random_def(rng) for _ in range(DEFS_PER_SEED)]
    millrace.write("rows.json", rows)

    # A step each, since a row that fails one field of a step has none of the others.
    steps = [step("ReadFromJson", name="rows", path="rows.json", schema=SCHEMA)]
    for case, text in enumerate(texts):
        value = {"callable": text} if text.startswith("def ") else text
        fields = {"case": str(case), "id": "id", "value": value}
        steps += [
            step("MapToFields", name=f"case {case}", input="rows", fields=fields),
            step("WriteToJson", name=f"write {case}", input=f"case {case}", path="-"),
        ]
    env = {"MILLRACE_ISA": "avx2" if seed else "baseline", "TZ": "EST5"}
    result = millrace.run(graph(*steps), status=3, env=env)

    values = {(row["case"], row["id"]): row["value"] for row in result.rows}
    failed = {
        (letter["step"], letter["element"]["id"]): letter["msg"] for letter in millrace.dead_letters
    }
    mismatches = {}
    for case, text in enumerate(texts):
        for row, expected in zip(rows, python_results(text, rows), strict=True):
            value, error = values.get((case, row["id"])), failed.get((f"case {case}", row["id"]))
            if value != expected or (error is None) == (expected is None):
                used = {name: row[name] for name in row if re.search(rf"\b{name}\b", text)}
                mismatches[text] = f"{text} on {used} gave {value or error!r}, not {expected!r}"
    assert not mismatches, "\n".join(sorted(mismatches.values(), key=len))


def test_large_results_are_made_a_few_rows_at_a_time(millrace):
    millrace.write("rows.json", [{"n": n} for n in range(48)])
    pipeline = chain(
        step("ReadFromJson", path="rows.json"),
        step("MapToFields", fields={"n": "n", "text": "'x' * 1000 * (20_000 + n)"}),
        step("Filter", keep="len(text + text) // (n - 7)"),
        step("MapToFields", fields={"n": "len(text) // 1000 % 100"}),
        step("WriteToJson", path="-"),
    )
    rows = millrace.run(pipeline, "--workers", "1", status=3).rows
    assert [row["n"] for row in rows] == [n for n in range(48) if n != 7]
    assert [letter["msg"] for letter in millrace.dead_letters] == [
        "integer division or modulo by zero"
    ]


def test_a_callable_reads_only_its_fields_and_a_failure_has_pythons_message(millrace):
    millrace.write("rows.json", [{"a": 7, "b": 2, "unused": "x"}, {"a": 1, "b": 0, "unused": "y"}])
    ratio = {"callable": "import math\ndef ratio(row):\n    return math.ceil(row.a / row['b'])"}
    pipeline = chain(
        step("ReadFromJson", path="rows.json"),
        step("MapToFields", language="python", fields={"ratio": ratio}),
        step("WriteToJson", path="-"),
    )
    assert millrace.run(pipeline, status=3).rows == [{"ratio": 4}]
    assert [letter["msg"] for letter in millrace.dead_letters] == ["division by zero"]


def test_a_mistake_is_refused_with_its_place_and_the_fix(millrace):
    pipeline = chain(step("Create", elements=[{"price": 1}]), step("Filter", keep="price = 1"))
    stderr = millrace.run(pipeline, status=2).stderr
    assert "write '=='" in stderr
    assert "^ column 7" in stderr
