"""Random expressions on random rows give CPython's values, and fail the rows where it raises."""

import ast
import math
import random
import re

import pytest
from harness import chain, graph, schema, step

EXPRESSIONS_PER_SEED = 400
ROWS_PER_SEED = 40

SCHEMA = schema(
    **dict.fromkeys(["id", "i", "j", "k"], "integer"),
    **dict.fromkeys(["x", "y"], "number"),
    **dict.fromkeys(["s", "t"], "string"),
    flag="boolean",
    ints={"type": "array", "items": {"type": "integer"}},
    words={"type": "array", "items": {"type": "string"}},
    counts={"type": "object", "additionalProperties": {"type": "integer"}},
    user=schema(n="integer", s="string"),
    mixed={},
)

SMALL = [0, 1, -1, 2, 3, -3, 5, 7, 10]
INTS = [*SMALL, 123, -1000, 10**9, 2**31, 2**53 + 1, -(2**62), 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 2.5, 2.675, -7.25, 1234.5678, 1e-7, 2.0**53, 1e22, 1e308]
TEXTS = [
    *["", " ", "a", "b", "view", "View all", "a,b,,c", " a  b\t", "it's", '"q"\\\n', "aaa"],
    *["12", "-7", " 1_000 ", "2.50", "1e3", "ff", "٣", "²", "Straße", "ΟΔΟΣ İǅ", "añb😀", "\0"],
    "a string longer than sixteen bytes",
]
MIXED = [*SMALL, 2.5, -1.0, 2**64, "a", "12", "é\n", "", True, False, [1, "a"], [], {"a": 1}]

# Each type's leaves, then its forms, in which <type> stands for an expression of that type.
# `small` keeps powers and repeats within reach.
GRAMMAR = {
    "small": (["k", *(f"({n})" for n in SMALL)], ["k"]),
    "int": (
        ["i", "j", "k"] * 4 + ["user.n", *(f"({n})" for n in INTS)],
        [
            *(f"<int> {op} <int>" for op in ["+", "-", "*", "//", "%", "&", "|", "^", "and", "or"]),
            *["<int> << <small>", "<int> >> <small>", "<int> ** abs(<small>)", "<bool> + <int>"],
            *["-<int>", "+<int>", "~<int>", "abs(<int>)", "<int> if <any> else <int>"],
            *["int(<float>)", "int(<str>)", "int(<str>, 16)", "int(<bool>)", "int(mixed)"],
            *["round(<float>)", "round(<int>, +<small>)", "math.floor(<float>)", "math.ceil(x)"],
            *["min(<int>, <int>)", "max(<int>, <int>, <int>)", "max(<ints>)", "sum(<ints>)"],
            *["len(<str>)", "len(<ints>)", "len(<str>.encode())", "<ints>[<int>]", "ints[0]"],
            *(f"<str>.{name}(<str>)" for name in ["find", "rfind", "index", "count"]),
            *["counts[<str>]", "counts.get(<str>)", "counts.get(<str>, <int>)"],
        ],
    ),
    "float": (
        ["x", "y"] * 6 + [f"({x!r})" for x in FLOATS],
        [
            *(f"<float> {op} <number>" for op in ["+", "-", "*", "/", "//", "%"]),
            *["<int> / <int>", "<int> - <float>", "<float> ** <small>", "abs(<float>) ** y"],
            *["-<float>", "<float> if <any> else <float>", "max(<float>, <float>)"],
            *["float(<int>)", "float(<str>)", "float(mixed)", "round(<float>, +<small>)"],
            *(f"math.{name}(<number>)" for name in ["sqrt", "exp", "log", "log10", "sin", "acos"]),
            *(f"math.{name}(<number>, <number>)" for name in ["pow", "log", "atan2", "fmod"]),
            "mixed * <float>",
        ],
    ),
    "str": (
        ["s", "t"] * 9 + ["user.s", *map(repr, TEXTS)],
        [
            *["<str> + <str>", "<str> * <small>", "<small> * <str>", "<str> or <str>"],
            *["<str>[<int>]", "<str>[<int>:]", "<str>[<int>:<int>]", "<str>[<int>:<int>:<int>]"],
            *["str(<any>)", "repr(<any>)", "<str> if <any> else <str>", "<words>[<small>]"],
            *(f"<str>.{name}()" for name in ["lower", "upper", "title", "capitalize", "casefold"]),
            *(f"<str>.{name}(<str>)" for name in ["strip", "lstrip", "removesuffix"]),
            *["<str>.strip()", "<str>.rstrip()", "<str>.zfill(<small>)", "<str>.rjust(9, 'é')"],
            *["<str>.replace(<str>, <str>)", "<str>.replace(<str>, 'x', <small>)"],
            *["<str>.join(<words>)", "<str>.encode().hex()", "<str>.encode().decode()"],
            *(f"f'{{i:{spec}}}'" for spec in ["", "05d", "+,", "012,", "#_x", "*^9b", ".1f"]),
            *(f"f'{{x:{spec}}}'" for spec in [".2f", "012,.1f", " e", ".1%", "G", ".4", ">9"]),
            *["f'{s!r:>9}|{t:.2}|{k + 1 = }{{}}'", "f'{mixed}{flag}{ints}'", "f'{mixed:5}'"],
        ],
    ),
    "bool": (
        ["flag", "flag", "True", "False"],
        [
            *(f"<number> {op} <number>" for op in ["<", "<=", ">", ">=", "==", "!="]),
            *(f"<str> {op} <str>" for op in ["<", ">=", "==", "!=", "in", "not in"]),
            *["<any> == <any>", "<any> != <any>", "<any> is None", "<any> is not True"],
            *["not <any>", "bool(<any> and <any>)", "<bool> or <bool>", "<bool> ^ <bool>"],
            *["<int> < <int> <= <number>", "<ints> < <ints>", "mixed > <number>", "<any> in mixed"],
            *["<any> in <ints>", "<int> in (0, 1, 7)", f"<int> in {set(INTS)}", "<str> in counts"],
            *["<str> in ['', 'a', 'view']", f"<str> not in {TEXTS[:12]}", "any(<ints>)"],
            *["<str>.startswith(<str>)", "<str>.endswith(<str>)", "<str>.endswith(('a', t))"],
            *(f"<str>.is{name}()" for name in ["digit", "alpha", "alnum", "space", "lower"]),
            *["all(<words>)", "not ((<any> or <any>) and <any>)", "math.isinf(<float>)"],
        ],
    ),
    "ints": (
        ["ints"],
        [
            *["[<int>, <int>]", "<ints> + <ints>", "<ints> * <small>", "<ints> or <ints>"],
            *["<ints>[<int>:<int>]", "<ints>[::<int>]"],
        ],
    ),
    "words": (
        ["words"],
        [
            *["<str>.split()", "<str>.split(<str>)", "<str>.split(None, <small>)"],
            *["<str>.rsplit(None, <small>)", "<str>.rsplit(<str>, <small>)", "[<str>, <str>]"],
        ],
    ),
    "other": (
        ["mixed", "mixed", "None", "counts"],
        ["<int> or <str>", "<bool> and <ints>", "{'a': <int>, 'b': <words>}", "mixed - <small>"],
    ),
}
UNIONS = {"number": ["int", "float"], "any": [kind for kind in GRAMMAR if kind != "small"]}


def random_expression(rng, kind, depth):
    leaves, forms = GRAMMAR[rng.choice(UNIONS.get(kind, [kind]))]
    if depth <= 0:
        return rng.choice(leaves)

    def fill(hole):
        return random_expression(rng, hole[1], rng.randrange(depth))

    return "(" + re.sub(r"<(\w+)>", fill, rng.choice(forms)) + ")"


def random_row(rng, number):
    row = {
        "i": rng.choice(INTS),
        "j": rng.choice([rng.choice(SMALL), rng.randrange(-(2**63), 2**63) >> rng.randrange(64)]),
        "k": rng.choice(SMALL),
        "x": rng.choice(FLOATS),
        "y": round(rng.uniform(-100, 100), rng.randrange(4)),
        "s": rng.choice(TEXTS),
        "t": rng.choice(TEXTS[:6]),
        "flag": rng.random() < 0.5,
        "ints": rng.choices(INTS, k=rng.randrange(4)),
        "words": rng.choices(TEXTS, k=rng.randrange(4)),
        "counts": {key: rng.choice(INTS) for key in rng.sample(TEXTS[:6], rng.randrange(4))},
        "user": {"n": rng.choice(INTS), "s": rng.choice(TEXTS)},
        "mixed": rng.choice(MIXED),
    }
    return {"id": number} | {key: None if rng.random() < 0.05 else row[key] for key in row}


class Fields(dict):
    __getattr__ = dict.__getitem__


def fits(value):
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise OverflowError
    return value


class Bounded(ast.NodeTransformer):
    """The one difference that the grammar can reach: integers are computed in 64 bits."""

    def visit(self, node):
        if isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant):
            return node
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return ast.Call(ast.Name("fits", ast.Load()), [node], [])
        return node


def python_results(text, rows):
    """The repr() of each row's value, or None where Python raises."""
    tree = ast.fix_missing_locations(Bounded().visit(ast.parse(text, mode="eval")))
    code = compile(tree, "<expression>", "eval")
    for row in rows:
        names = {"math": math, "fits": fits, "user": row["user"] and Fields(row["user"])}
        try:
            yield repr(eval(code, row | names))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            yield None


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(("seed", "isa"), [(0, "baseline"), (1, "avx2"), (2, "avx2")])
def test_random_expressions_agree_with_cpython(millrace, seed, isa):
    rng = random.Random(seed)
    rows = [random_row(rng, number) for number in range(ROWS_PER_SEED)]
    texts = [random_expression(rng, "any", rng.randint(1, 3)) for _ in range(EXPRESSIONS_PER_SEED)]
    millrace.write("rows.json", rows)

    # A step each, since a row that fails one field of a step has none of the others.
    steps = [step("ReadFromJson", name="rows", path="rows.json", schema=SCHEMA)]
    for case, text in enumerate(texts):
        fields = {"case": str(case), "id": "id", "value": f"repr({text})"}
        steps += [
            step("MapToFields", name=f"case {case}", input="rows", fields=fields),
            step("WriteToJson", name=f"write {case}", input=f"case {case}", path="-"),
        ]
    result = millrace.run(graph(*steps), status=3, env={"MILLRACE_ISA": isa})

    values = {(row["case"], row["id"]): row["value"] for row in result.rows}
    failed = {(letter["step"], letter["element"]["id"]) for letter in millrace.dead_letters}
    for case, text in enumerate(texts):
        for row, expected in zip(rows, python_results(text, rows), strict=True):
            assert values.get((case, row["id"])) == expected, (text, row)
            assert ((f"case {case}", row["id"]) in failed) == (expected is None), (text, row)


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
