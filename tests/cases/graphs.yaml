name: error_handling sends failed rows to an output
pipeline:
  transforms:
    - {type: Create, config: {elements: [{a: 2, k: x}, {a: 0, k: y}]}}
    - type: MapToFields
      name: Divide
      input: Create
      config: {language: python, fields: {q: 6 // a}, error_handling: {output: bad}}
    - {type: WriteToJson, input: Divide, config: {path: out}}
    - type: MapToFields
      name: Explain
      input: Divide.bad
      config: {language: python, fields: {element: element, why: "'modulo by zero' in msg", traced: len(stack) > 0}}
    - {type: WriteToJson, name: Errors, input: Explain, config: {path: errors}}
outputs:
  out: [{q: 3}]
  errors: [{element: {a: 0, k: y}, why: true, traced: true}]
---
name: error_handling on a source, from a chain
beam: false
files: {in.json: "{\"a\": 1}\nbad\n"}
pipeline:
  type: chain
  transforms:
    - {type: ReadFromJson, config: {path: in.json, error_handling: {output: bad}}}
    - {type: WriteToJson, config: {path: out}}
  extra_transforms:
    - {type: MapToFields, input: ReadFromJson.bad, config: {fields: {text: element.decode()}}}
    - {type: WriteToJson, name: Errors, input: MapToFields, config: {path: errors}}
outputs:
  out: [{a: 1}]
  errors: [{text: bad}]
---
name: steps in any order, branching and meeting again
pipeline:
  transforms:
    - {type: WriteToJson, input: Sum, config: {path: out}}
    - {type: Combine, name: Sum, input: [Small, Large], config: {group_by: k, combine: {n: sum}}}
    - {type: Filter, name: Small, input: Create, config: {language: python, keep: n <= 2}}
    - {type: Filter, name: Large, input: Create, config: {language: python, keep: n >= 2}}
    - {type: Create, config: {elements: [{k: a, n: 1}, {k: a, n: 2}, {k: b, n: 3}]}}
rows: [{k: a, n: 5}, {k: b, n: 3}]
---
name: Flatten widens its inputs to one type
beam: false
pipeline:
  transforms:
    - {type: Create, name: A, config: {elements: [{x: 1, y: a}]}}
    - {type: Create, name: B, config: {elements: [{y: null, x: 2.5}]}}
    - {type: Create, name: Nothing, config: {elements: []}}
    - {type: Flatten, input: [A, B, Nothing]}
    - {type: WriteToJson, input: Flatten, config: {path: out}}
rows: [{x: 1.0, y: a}, {x: 2.5, y: null}]
---
name: a sink fed from before and after a shuffle
pipeline:
  transforms:
    - {type: Create, config: {elements: [{k: a, n: 1}, {k: a, n: 2}]}}
    - {type: Combine, input: Create, config: {group_by: k, combine: {n: sum}}}
    - {type: WriteToJson, input: [Create, Combine], config: {path: out, num_shards: 2}}
rows: [{k: a, n: 1}, {k: a, n: 2}, {k: a, n: 3}]
---
name: source, sink and a nested chain
pipeline:
  type: chain
  source: {type: Create, config: {elements: [{n: 1}, {n: 2}]}}
  transforms:
    - type: chain
      name: Inner
      transforms:
        - {type: Filter, config: {language: python, keep: n > 1}}
        - {type: MapToFields, config: {language: python, fields: {m: n * 5}}}
  sink: {type: WriteToJson, config: {path: out}}
rows: [{m: 10}]
---
name: a composite with named inputs and outputs
pipeline:
  transforms:
    - {type: Create, config: {elements: [{n: 1}, {n: 2}]}}
    - type: composite
      name: Split
      input: {numbers: Create}
      transforms:
        - {type: Filter, name: Odd, input: numbers, config: {language: python, keep: n % 2}}
        - {type: Filter, name: Even, input: numbers, config: {language: python, keep: not n % 2}}
      output: {odd: Odd, even: Even}
    - {type: WriteToJson, input: Split.odd, config: {path: out}}
    - {type: WriteToJson, name: Rest, input: Split.even, config: {path: even}}
outputs:
  out: [{n: 1}]
  even: [{n: 2}]
---
name: anchors, merges and settings without config
beam: false
text: |
  x-files: &files {num_shards: 2}
  pipeline:
    type: chain
    transforms:
      - type: Create
        elements: [{zip: 00501, n: 1_000}]
      - type: WriteToJson
        config: {<<: *files, path: out}
rows: [{zip: "00501", n: 1000}]
---
name: a chain has the outputs of its last step
pipeline:
  transforms:
    - {type: Create, config: {elements: [{k: a}, {k: b}]}}
    - type: chain
      name: Route
      input: Create
      transforms: [{type: Partition, config: {by: k, outputs: [a, b]}}]
    - {type: WriteToJson, input: Route.b, config: {path: out}}
rows: [{k: b}]
---
name: a composite with an input may hold a source
pipeline:
  transforms:
    - {type: Create, config: {elements: [{n: 1}]}}
    - type: composite
      name: AddOne
      input: Create
      transforms:
        - {type: Create, name: More, config: {elements: [{n: 2}]}}
        - {type: Flatten, input: [input, More]}
      output: Flatten
    - {type: WriteToJson, input: AddOne, config: {path: out}}
rows: [{n: 1}, {n: 2}]
---
name: providers
beam: false
text: "providers: [{include: more.yaml}]\npipeline: {transforms: []}\n"
refused: ["pipeline.yaml:1: Millrace has no `providers`"]
---
name: a Jinja template
beam: false
text: |
  # Takes {{ folder }}.
  pipeline:
    source: {type: ReadFromText, config: {path: "{{ folder }}/*.txt"}}
refused: ["pipeline.yaml:3: this is a Jinja template"]
---
name: SQL
beam: false
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: Sql, config: {query: select * from PCOLLECTION}}
refused: [does not run Sql]
