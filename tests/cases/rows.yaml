name: Create fills missing fields with null
steps:
  - {type: Create, config: {elements: [{a: 1, b: 2}, {a: 3}]}}
rows: [{a: 1, b: 2}, {a: 3, b: null}]
---
name: Create makes plain values into rows
steps:
  - {type: Create, config: {elements: [1, 2]}}
  - {type: MapToFields, config: {language: python, fields: {twice: element * 2}}}
rows: [{twice: 2}, {twice: 4}]
---
name: Create keeps nested values and long integers
beam: false
steps:
  - type: Create
    config:
      elements: [{u: {id: 9223372036854775807, tags: [a, b]}, x: 1.5, ok: true, n: 123456789012345678901234}]
rows: [{u: {id: 9223372036854775807, tags: [a, b]}, x: 1.5, ok: true, n: 123456789012345678901234}]
---
name: Create with no elements
beam: false
steps:
  - {type: Create, config: {elements: []}}
  - {type: Filter, config: {language: python, keep: a > 1}}
rows: []
---
name: MapToFields takes names, literals, expressions and callables
steps:
  - {type: Create, config: {elements: [{a: 7, first_name: Ada}]}}
  - type: MapToFields
    config:
      language: python
      fields:
        name: first_name
        one: 1
        word: "'x'"
        half: {expression: a / 2}
        next: {callable: "lambda row: row.a + 1"}
rows: [{name: Ada, one: 1, word: x, half: 3.5, next: 8}]
---
name: a field's name need not be an identifier
beam: false
steps:
  - {type: Create, config: {elements: [{first name: Ada}]}}
  - {type: MapToFields, config: {fields: {name: first name}}}
rows: [{name: Ada}]
---
name: MapToFields appends and drops
steps:
  - {type: Create, config: {elements: [{a: 1, b: 2, c: 3}]}}
  - {type: MapToFields, config: {language: python, append: true, drop: [b], fields: {b: a + c}}}
rows: [{a: 1, c: 3, b: 4}]
---
name: Filter uses Python's truth
steps:
  - {type: Create, config: {elements: [{s: x}, {s: ""}, {s: null}]}}
  - {type: Filter, config: {language: python, keep: s}}
rows: [{s: x}]
---
name: a failing row is a dead letter with all of its fields
files:
  in.json: [{a: 1, unused: {deep: [1]}}, {a: 0, unused: {deep: [2]}}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: MapToFields, name: Divide, config: {language: python, fields: {q: 6 // a}}}
rows: [{q: 6}]
dead_letters:
  - step: Divide
    reason: failed
    msg: by zero
    element: {a: 0, unused: {deep: [2]}}
    source: {file: in.json, offset: 34}
---
name: a dead letter holds fields that were passed on but never read
files:
  in.json: [{a: 1, note: x}, {a: 0, note: y}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: MapToFields, config: {language: python, append: true, fields: {b: a + 10}}}
  - {type: MapToFields, config: {language: python, fields: {q: b // a}}}
rows: [{q: 11}]
dead_letters: [{step: MapToFields#2, element: {a: 0, note: y, b: 10}}]
---
name: a row fails even if nothing reads the field that failed
steps:
  - {type: Create, config: {elements: [{a: 1}, {a: 0}]}}
  - {type: MapToFields, config: {language: python, fields: {a: a, q: 1 // a}}}
  - {type: MapToFields, config: {language: python, fields: {a: a}}}
rows: [{a: 1}]
dead_letters: [{reason: failed}]
---
name: an integer never wraps
beam: false
steps:
  - {type: Create, config: {elements: [{a: 1}, {a: 9223372036854775807}]}}
  - {type: MapToFields, config: {fields: {b: a + 1}}}
rows: [{b: 2}]
dead_letters: [{element: {a: 9223372036854775807}}]
---
name: an infinity is not written as invalid JSON
beam: false
steps:
  - {type: Create, config: {elements: [{x: 1.0}, {x: 1.0e+308}]}}
  - {type: MapToFields, config: {fields: {y: x * 10}}}
rows: [{y: 10.0}]
dead_letters: [{step: WriteToJson, element: {y: inf}}]
---
name: every row a dead letter, after being logged
beam: false
steps:
  - {type: Create, config: {elements: [0]}}
  - {type: LogForTesting}
  - {type: MapToFields, config: {fields: {q: 1 // element}}}
fails: [every input row]
dead_letters: [{step: MapToFields}]
---
name: every row a dead letter
beam: false
files: {in.json: "nonsense\nmore\n"}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: Filter, config: {keep: a > 1}}
fails: [every input row]
dead_letters: [{payload: nonsense}, {payload: more}]
