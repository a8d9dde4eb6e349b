name: pandas's keys for rows are accepted
files: {in.json: [{a: 1}]}
steps:
  - {type: ReadFromJson, config: {path: in.json, orient: records, lines: true}}
rows: [{a: 1}]
---
name: an integer past 53 bits keeps its digits
files: {in.json: "{\"id\":9007199254740993}\n{\"id\":9007199254740992}\n"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: Filter, config: {language: python, keep: id > 9007199254740992}}
rows: [{id: 9007199254740993}]
---
name: an integer past 64 bits is never rounded
beam: false
files: {in.json: "{\"id\":123456789012345678901234567890}\n{\"id\":1}\n"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{id: 123456789012345678901234567890}, {id: 1}]
---
name: a long integer among floats is never rounded
beam: false
files: {in.json: "{\"x\":9007199254740993}\n{\"x\":0.5}\n"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{x: 9007199254740993}, {x: 0.5}]
---
name: the last of a repeated key counts, and case matters
beam: false
files: {in.json: "{\"k\":1,\"k\":2,\"K\":3}\n{\"k\":\"x\",\"K\":null,\"k\":2,\"K\":3}\n"}
steps:
  - type: ReadFromJson
    config: {path: in.json, schema: {type: object, properties: {k: {type: integer}, K: {type: integer}}}}
rows: [{k: 2, K: 3}, {k: 2, K: 3}]
---
name: missing and mistyped fields
beam: false
files:
  in.json: |
    {"id": 1, "age": 30, "extra": [1, {"a": 2}]}
    {"id": 2}
    {"age": 30}
    {"id": 4, "age": "30"}
    {"id": 5, "age": 30.0}
    {"id": 6, "age": 30.5}
    {"id": null}
    {"id": 9223372036854775808}
    [1]
steps:
  - type: ReadFromJson
    config:
      path: in.json
      schema: {type: object, properties: {id: {type: integer}, age: {type: integer}}, required: [id]}
rows: [{id: 1, age: 30}, {id: 2, age: null}, {id: 5, age: 30}]
dead_letters:
  - {reason: schema_mismatch, msg: "field 'id' is required", payload: '{"age": 30}'}
  - {reason: schema_mismatch, msg: "field 'age' should be an integer, but is \"30\""}
  - {reason: schema_mismatch, msg: "but is 30.5"}
  - {reason: schema_mismatch, msg: "field 'id' should be an integer, but is null"}
  - {reason: schema_mismatch, msg: 64-bit}
  - {reason: schema_mismatch, msg: the row should be an object}
---
name: a field is checked even if nothing reads it
beam: false
files: {in.json: "{\"a\":1,\"b\":2}\n{\"a\":1,\"b\":\"2\"}\n{\"a\":1,\"c\":01}\n"}
steps:
  - type: ReadFromJson
    config: {path: in.json, schema: {type: object, properties: {a: {type: integer}, b: {type: integer}}}}
  - {type: MapToFields, config: {fields: {a: a}}}
rows: [{a: 1}]
dead_letters: [{reason: schema_mismatch}, {reason: unparsable}]
---
name: a schema as a JSON string, with arrays, maps and free objects
beam: false
files:
  in.json: |
    {"l": [{"x": 1}, {"x": 2.5}], "m": {"a": 1, "b": 2, "a": 3}, "any": {"z": [1, "two"]}, "s": null}
steps:
  - type: ReadFromJson
    config:
      path: in.json
      schema: >
        {"type": "object", "required": ["s"], "properties": {
          "l": {"type": "array", "items": {"type": "object", "properties": {"x": {"type": "number"}}}},
          "m": {"type": "object", "additionalProperties": {"type": "integer"}},
          "any": {"type": "object"},
          "s": {"type": ["string", "null"]}}}
rows: [{l: [{x: 1.0}, {x: 2.5}], m: {a: 3, b: 2}, any: {z: [1, two]}, s: null}]
---
name: escapes survive a round trip
beam: false
files:
  in.json: |
    {"s": "a\"b\\c\/\b\f\n\r\t\u0000\u001f\u00e9\ud83d\ude00 é😀", "k\u0000ey": 1}
    {"s": "\ud83d"}
    {"s": "\x"}
    {"s": "tab	inside"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{s: "a\"b\\c/\b\f\n\r\t\0\x1fé😀 é😀", "k\0ey": 1}]
dead_letters: [{msg: invalid escape}, {msg: invalid escape}, {msg: control character}]
---
name: a field of mixed types passes through, and fails only where it is used wrongly
files:
  in.json: [{v: 5}, {v: 50}, {v: n/a}, {v: 7.5}]
pipeline:
  transforms:
    - {type: ReadFromJson, config: {path: in.json}}
    - {type: WriteToJson, name: All, input: ReadFromJson, config: {path: all}}
    - {type: Filter, input: ReadFromJson, config: {keep: v > 6}}
    - {type: WriteToJson, input: Filter, config: {path: out}}
outputs:
  all: [{v: 5}, {v: 50}, {v: n/a}, {v: 7.5}]
  out: [{v: 50}, {v: 7.5}]
dead_letters: [{step: Filter, element: {v: n/a}}]
---
name: one indented array
beam: false
files:
  in.json: |
    [
      {
        "a": 1,
        "s": "], {\" \\"
      },
      {"a": oops},
      {"a": 2, "s": "x"}
    ]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{a: 1, s: "], {\" \\"}, {a: 2, s: x}]
dead_letters: [{payload: '{"a": oops}'}]
---
name: indented objects, one after another
beam: false
files:
  in.json: |
    {
      "a": [
        1
      ]
    }
    {
      "a": []
    }
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{a: [1]}, {a: []}]
---
name: an array that is cut off
beam: false
files: {in.json: "[{\"a\": 1},\n {\"a\": 2},\n"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
fails: [in.json is cut off]
---
name: a bad first line does not change how the rest is read
beam: false
files: {in.json: "[INFO] export\n{\"a\": 1,\n{\"a\": 2}\n{\"a\": 3}\n"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{a: 2}, {a: 3}]
dead_letters: [{payload: "[INFO] export"}, {payload: '{"a": 1,'}]
---
name: a byte-order mark, CRLF, blank lines and no final newline
beam: false
files: {in.json: "\uFEFF{\"a\": 1}\r\n\r\n  \r\n\t{\"a\": 2} \r\n{\"a\": 3}"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{a: 1}, {a: 2}, {a: 3}]
---
name: text keeps its blank lines
beam: false
files: {in.txt: "\uFEFFone\r\n\r\ntwo"}
steps:
  - {type: ReadFromText, config: {path: in.txt}}
rows: [{line: one}, {line: ""}, {line: two}]
---
name: an empty file
beam: false
files: {in.json: ""}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: AssignTimestamps, config: {timestamp: ts / 1000}}
  - {type: MapToFields, config: {append: true, drop: x, fields: {b: a + 1}}}
  - {type: Combine, config: {group_by: k, combine: {b: sum, c: max, d: mean}}}
rows: []
---
name: patterns
beam: false
files:
  d/a.json: [{n: 1}]
  d/x/y/b.json: [{n: 2}]
  d/x/c.txt: [{n: 3}]
  d/.hidden/e.json: [{n: 4}]
  f[1].json: [{n: 5}]
steps:
  - {type: ReadFromJson, config: {path: ["d/**/*.json", "f[1].json"]}}
rows: [{n: 1}, {n: 2}, {n: 5}]
---
name: a lost quote spoils only its own element
beam: false
files: {in.json: "[\n{\"a\":1},\n{\"a\":\"x},\n{\"a\":3}\n]\n"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{a: 1}, {a: 3}]
dead_letters: [{payload: '{"a":"x},'}]
---
name: a line that is cut off does not swallow those after an array
beam: false
files: {in.json: "[{\"a\":0}]\n{\"a\":\n{\"a\":1}\n{\"a\":2}\n"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
rows: [{a: 0}, {a: 1}, {a: 2}]
dead_letters: [{payload: '{"a":'}]
