"""Random expressions, defs and the rows to run them on."""

import re

from harness import schema

SCHEMA = schema(
    **dict.fromkeys(["id", "i", "j", "k"], "integer"),
    **dict.fromkeys(["x", "y"], "number"),
    **dict.fromkeys(["s", "t", "iso", "written", "ip", "net", "doc"], "string"),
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
    *["a string longer than sixteen bytes", "a\r\nb\n\rc\u2028\x1c\x85d\v"],
]
MIXED = [*SMALL, 2.5, -1.0, 2**64, "a", "12", "é\n", "", True, False, [1, "a"], [], {"a": 1}]
ISO_TEXTS = [
    *["2024-02-29T23:59:59.5Z", "1969-12-31 01:02:03-05:30", "0001-01-05", "20231105T0607"],
    *["9999-12-27T23:59:59.999999", "2021-01-03T12+0100", "2000-03-01x00:00:00,1234567-00:00:01"],
    *["2024-01-31T12:00:00+02:00", "2024-01-31T10:00:00Z", "2023-02-29", "2024-1-1", "1900-03-01"],
]
TIME_FORMATS = {
    "%Y-%m-%d": ["2024-02-29", "2024-1-5", "2023-02-29", "2024-01-011", "24-01-01"],
    "%d/%b/%Y:%H:%M:%S %z": ["10/Oct/2000:13:55:36 -0700", " 1/JAN/2000:1:2:3  +05:30"],
    "%A, %B %d %y %I:%M %p": ["monday, May 5 68 12:30 AM", "Friday, march 31 69 1:05 pm"],
    "%Y%m%d%H%M%S.%f%%": ["20241305060.12%", "2024111111161.1%", "19991231235959.123456%"],
    "%j %Y %Z": ["366 2023 UTC", "60 2024 gmt"],
}
ADDRESSES = [
    *["10.1.2.3", "8.8.8.8", "127.0.0.1", "100.64.0.1", "169.254.9.9", "224.0.0.1", "0.0.0.0"],
    *["172.31.255.255", "172.32.0.0", "255.255.255.255", "192.0.2.170", "01.2.3.4", "1.2.3"],
    *["::", "::1", "::ffff:10.0.0.1", "2001:DB8:0:0:1:0:0:1", "fe80::1", "ff02::", "2a00:1:0:1::"],
    *["fd00:1:2:3:4:5:0:7", "4000::1", "1::2::3"],
]
NETWORKS = [
    *["10.0.0.0/8", "10.1.2.3/24", "0.0.0.0/0", "172.16.0.0/255.240.0.0", "8.8.8.8", "1.1.1.1/33"],
    *["10.0.0.0/0.0.0.255", "10.0.0.0/255.0.255.0", "2001:db8::/32", "::/0", "fe80::1/120", "::/"],
]
DOCUMENTS = [
    *['{"a": 1, "b": [true, null, 2.50]}', ' {"a":{"é":"\\ud83d\\ude00\\n"}}\n', "[1, 2]", "null"],
    *['"x"', "-0.0", "12345678901234567890123", "{}", "", "{'a': 1}", "[1,]", "1 2"],
]
# Each has two groups, of which the second is named.
PATTERNS = [
    *[r"(\w+)(?P<n>\s)?", r"(a)|(?P<n>b*)", r"^(\d{,2})(?P<n>.*?)$", r"(?i)(STRA|οδ)(?P<n>\B.)"],
    *[r"([^\S\n]|,)(?P<n>\1*)", r"(\b)(?P<n>[\u0041-\x5a[]?)", r"(?a)(\W)(?P<n>\Z|\0)"],
    *[r"(?<!a)(.) (?P<n>.)? # (", r"(^|[]a-c])(?P<n>$)?"],
]
ORDERED = ["datetime", "date", "delta", "address", "network"]
ADDRESS_CLASSES = ["private", "global", "loopback", "multicast", "link_local", "reserved"]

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
            *(f"<datetime>.{name}" for name in ["year", "month", "day", "hour", "microsecond"]),
            *["<datetime>.weekday()", "<date>.isoweekday()", "<date>.toordinal()", "<delta>.days"],
            *["<delta>.seconds", "<delta> // <delta>", "int(<address>)", "<address>.version"],
            *["<network>.prefixlen", "<network>.num_addresses", "int(<str>, base=8)"],
            *["sum(n % 5 for n in <ints> if n > <int>)", "max(<ints>, default=<int>)"],
            *["min(<ints>, key=lambda n: n % 7)", "round(<int>, ndigits=-1)"],
            *["ord(<str>)", "ord(<str>[-1])", "ord(<str>.encode()[:1])", "sum(map(len, <words>))"],
            *["<ints>.count(<any>)", "<ints>.index(<number>)", "<words>.index(<str>)"],
            *["len(set(<str>))", "len(set(<ints> + <ints>))", "len(set(zip(<words>, <ints>)))"],
            *["len(set([<datetime>, <datetime>]))", "len(set([mixed == 1, k, None, t]))"],
            "int(hashlib.md5(<str>.encode()).hexdigest(), 16) % <int>",
            "int('-' + hashlib.sha512(<str>.encode()).hexdigest(), base=36) % <int>",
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
            *["mixed * <float>", "<datetime>.timestamp()", "<delta>.total_seconds()"],
            *["<delta> / <delta>", "divmod(<float>, <number>)[<bool>]"],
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
            *["'%s|%-6r|%4.2s%%' % (<any>, <str>, <str>)", "'%d %+05i' % (y, <int>)"],
            *["'%#x %-4o|' % (<int>, <int>)", "'%.2f % 9.1e %g' % (<number>, <float>, <float>)"],
            *["'%(n)s' % user", "'%3d' % <int>", "format(<float>, ',.1f')", "hex(<int>)"],
            *["'{} {{{:>5}}} {!r}'.format(<any>, <int>, <str>)", "'{0}{a:.1f}{0}'.format(s, a=x)"],
            *["<datetime>.isoformat()", "<datetime>.isoformat(' ', timespec='milliseconds')"],
            *["<datetime>.strftime('%Y-%m-%d %H:%M:%S.%f%z %Z é%%')", "<date>.isoformat()"],
            *[
                "<datetime>.strftime('%a %B %-d %y %I%p %j %U %G-%V %c %F')",
                "f'{datetime.date.fromisoformat(iso):%d %b}'",
            ],
            *["re.sub(<pattern>, r'[\\g<0>\\2\\n\\1]', <str>)", "re.escape(<str>)"],
            *["re.sub(<pattern>, '', <str>, count=<small>, flags=<flags>)", "<match>.group()"],
            *["re.sub(re.escape(t), '-', <str>)", "<match>.group('n')", "<match>[1]"],
            *["json.dumps(<json>)", "json.dumps(<json>, indent=1, sort_keys=True)"],
            "json.dumps(<any>, default=str, separators=(',', ':'), ensure_ascii=False)",
            *(f"hashlib.{name}(<str>.encode()).hexdigest()" for name in ["md5", "sha1", "sha512"]),
            *["hashlib.sha256(<str>.encode()).digest().hex()", "<address>.packed.hex()"],
            *["''.join(c for c in <str> if c.isalpha())", "max(<words>, key=len)"],
            *["chr(<int>)", "chr(ord(<str>[-1]) + 1)", "''.join(reversed(<str>))"],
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
            *(f"<{kind}> {op} <{kind}>" for kind in ORDERED for op in ["<", ">=", "=="]),
            *(f"<address>.is_{name}" for name in ADDRESS_CLASSES),
            *["<address> in <network>", "bool(<match>)", "<match> is None"],
            *["any(9 // n > <small> for n in <ints>)", "all(w < <str> for w in <words> if w)"],
            *["all(c != t for w in <words> for c in w)", "<datetime> in [<datetime>, <datetime>]"],
            *(f"isinstance(<any>, {name})" for name in ["int", "str", "(float, bool)", "dict"]),
            *["isinstance(mixed, (list, int))", "any(map(lambda n: 9 // n, <ints>))"],
            "all(filter(lambda n: 9 // (n - 1), <ints>))",
            "any(re.search(p, <str>) for p in ['^a', 'b$', t])",
        ],
    ),
    "ints": (
        ["ints"],
        [
            *["[<int>, <int>]", "<ints> + <ints>", "<ints> * <small>", "<ints> or <ints>"],
            *["<ints>[<int>:<int>]", "<ints>[::<int>]", "sorted(<ints>)", "list(counts.values())"],
            *["[n // <int> for n in <ints> if <any> if n]", "[len(w) + k for w in <words>]"],
            *[
                "[n ^ m for n in <ints> for m in <ints> if n < m]",
                "list(range(<small>, 9, <small>))",
            ],
            *[
                "[n + len(w) for n, w in enumerate(<words>, 1)]",
                "[sum(n > m for m in ints) for n in <ints>]",
            ],
            *["[n * len(w) for w, n in zip(<words>, <ints>)]", "[1 for _ in mixed]"],
            *["list(map(lambda n: n // <int>, <ints>))", "list(map(int, <words>))"],
            *["list(filter(lambda n: n > <int>, <ints>))", "list(filter(None, <ints>))"],
            *["list(divmod(<int>, <int>))", "list(reversed(<ints>))"],
        ],
    ),
    "words": (
        ["words"],
        [
            *["<str>.split()", "<str>.split(<str>)", "<str>.split(None, <small>)"],
            *["<str>.rsplit(None, <small>)", "<str>.rsplit(<str>, <small>)", "[<str>, <str>]"],
            *["<str>.split(maxsplit=<small>)", "sorted(<words>, key=str.lower, reverse=<bool>)"],
            *["[w.upper() * (n > 0) for w, n in sorted(counts.items())]", "sorted(counts)"],
            *["list(<match>.groups())", "re.split(<pattern>, <str>, maxsplit=<small>)"],
            *[r"re.findall(r'\w*', <str>)", "['/'.join(g) for g in re.findall(<pattern>, <str>)]"],
            *["list(<match>.groupdict().values())", "re.compile(' |,').split(<str>)"],
            *["<str>.splitlines()", "<str>.splitlines(keepends=<bool>)", "sorted(set(<str>))"],
            *["list(<str>.partition(<str>))", "list(<str>.rpartition(<str>))"],
            *["list(map(str.upper, <words>))", "list(filter(str.isdigit, <words>))"],
        ],
    ),
    "pattern": (list(map(repr, PATTERNS[:-2] + PATTERNS[-1:])), []),
    "flags": (["0", "re.I", "re.M | re.DOTALL", "re.X"], []),
    "match": (
        ["re.search(r'(\\w)(?P<n>.)?', s)", f"re.search({PATTERNS[-2]!r}, s, re.X)"],
        [
            *(f"re.{name}(<pattern>, <str>)" for name in ["search", "match", "fullmatch"]),
            "re.compile(<pattern>, <flags>).search(<str>)",
        ],
    ),
    "zone": (
        ["datetime.timezone.utc", "datetime.timezone(datetime.timedelta(hours=k, minutes=30))"],
        ["datetime.timezone(<delta>)"],
    ),
    "delta": (
        ["datetime.timedelta(hours=y)", "datetime.timedelta(k, milliseconds=y)"],
        [
            *["datetime.timedelta(weeks=<small>, seconds=<small>, microseconds=<small> / 2)"],
            *["<datetime> - <datetime>", "<date> - <date>", "<delta> + <delta>", "-<delta>"],
            *["<delta> * y", "<small> * <delta>", "<delta> / <small>", "<delta> // <small>"],
            *["<delta> % <delta>", "abs(<delta>)", "<datetime>.utcoffset()"],
        ],
    ),
    "datetime": (
        ["datetime.datetime.fromisoformat(iso)", "datetime.datetime.utcfromtimestamp(y * 1e8)"],
        [
            *["datetime.datetime.fromtimestamp(<number>, tz=<zone>)", "<datetime> + <delta>"],
            *["<datetime> - <delta>", "<datetime>.replace(day=<small>, second=0, microsecond=0)"],
            *["<datetime>.replace(tzinfo=<zone>)", "<datetime>.replace(tzinfo=None)"],
            *["<datetime>.astimezone(<zone>)", "max(<datetime>, <datetime>)"],
            *["datetime.datetime(2000, <small>, 29, minute=<small>, tzinfo=<zone>)"],
            *(f"datetime.datetime.strptime(written, {form!r})" for form in TIME_FORMATS),
        ],
    ),
    "date": (
        ["datetime.date(2023, 1 + k, 28)", "datetime.date.fromisoformat(iso[:10].split('T')[0])"],
        ["<datetime>.date()", "<date> + <delta>", "<date> - <delta>", "<date>.replace(day=31)"],
    ),
    "address": (
        ["ipaddress.ip_address(ip)"],
        [
            *["ipaddress.ip_address(<int>)", "ipaddress.IPv4Address(ip)"],
            *(f"<network>.{name}" for name in ["network_address", "broadcast_address", "netmask"]),
        ],
    ),
    "network": (
        ["ipaddress.ip_network(net)", "ipaddress.ip_network('10.0.0.0/8')"],
        [
            "ipaddress.ip_network(net, False)",
            "ipaddress.ip_network(f'{ip}/{k + 20}', strict=False)",
        ],
    ),
    "json": (
        ["json.loads(doc)", "mixed", "counts", "words"],
        ["json.loads(doc)['a']", "json.loads(json.dumps(<json>))", "dict(z=<str>, a=<ints>)"],
    ),
    "other": (
        ["mixed", "mixed", "None", "counts"],
        [
            "<int> or <str>",
            "<bool> and <ints>",
            "{'a': <int>, 'b': <words>}",
            "mixed - <small>",
            "mixed % <int> if isinstance(mixed, int) else None",
        ],
    ),
}
UNIONS = {
    "number": ["int", "float"],
    "any": ["int", "float", "str", "bool"] * 3
    + ["ints", "words", "other", "json", "zone", *ORDERED],
}


def random_expression(rng, kind, depth):
    leaves, forms = GRAMMAR[rng.choice(UNIONS.get(kind, [kind]))]
    if depth <= 0 or not forms:
        return rng.choice(leaves)

    def fill(hole):
        return random_expression(rng, hole[1], rng.randrange(depth))

    return "(" + re.sub(r"<([a-z]{3,})>", fill, rng.choice(forms)) + ")"


def random_block(rng, depth):
    """Lines that assign to fields, and to `late`, which a row may reach before it has a value."""
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(["assign", "assign", "return", *["if"] * depth])
        if kind == "assign":
            target, kind = rng.choice(
                [("i =", "int"), ("j ^=", "int"), ("s +=", "str"), ("late =", "ints")]
            )
            yield f"{target} {random_expression(rng, kind, 1)}"
        elif kind == "return":
            yield f"return repr({random_expression(rng, 'any', 1)})"
        else:
            for word in ["if", *["elif"] * rng.randrange(2), *["else"] * rng.randrange(2)]:
                yield "else:" if word == "else" else f"{word} {random_expression(rng, 'bool', 1)}:"
                yield from ("  " + line for line in random_block(rng, depth - 1))


def random_def(rng):
    lines = [f"{name} = row.{name}" for name in SCHEMA["properties"]]
    lines += ["if flag: late = ints", *random_block(rng, 2), "return f'{i} {j} {s} {late}'"]
    return "def f(row):" + "".join("\n  " + line for line in lines)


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
        "iso": rng.choice(ISO_TEXTS),
        "written": rng.choice(rng.choice(list(TIME_FORMATS.values()))),
        "ip": rng.choice(ADDRESSES),
        "net": rng.choice(NETWORKS),
        "doc": rng.choice(DOCUMENTS),
    }
    return {"id": number} | {key: None if rng.random() < 0.05 else row[key] for key in row}
