name: a misspelt transform
text: |
  pipeline:
    type: chain
    transforms:
      - {type: Create, config: {elements: [1]}}
      - name: Keep
        type: Fitler
refused: ["pipeline.yaml:6: step 'Keep'", "Did you mean 'Filter'?"]
---
name: a misspelt key
text: |
  pipeline:
    type: chain
    transforms:
      - {type: Create, config: {elements: [1]}}
      - type: WriteToJson
        config:
          path: out
          num_shard: 2
refused: ["pipeline.yaml:8: step 'WriteToJson'", "Did you mean 'num_shards'?"]
---
name: a misspelt field
text: |
  pipeline:
    type: chain
    transforms:
      - {type: Create, config: {elements: [{price: 1}]}}
      - type: Filter
        config:
          language: python
          keep: prise > 1
refused: ["pipeline.yaml:8: step 'Filter'", "Did you mean 'price'?"]
---
name: input inside a chain
text: |
  pipeline:
    type: chain
    transforms:
      - {type: Create, config: {elements: [1]}}
      - type: LogForTesting
        input: Create
refused: ["pipeline.yaml:6: step 'LogForTesting'", "Remove `input`"]
---
name: a misspelt config
steps: [{type: Create, confg: {elements: [1]}}]
refused: ["Did you mean 'config'?"]
---
name: broken YAML
text: "pipeline:\n  transforms:\n\t- type: Create\n"
refused: ["pipeline.yaml:3:", not tabs]
---
name: a repeated key
text: "pipeline:\n  type: chain\n  type: chain\n"
refused: ["pipeline.yaml:3:", given twice]
---
name: an empty file
text: ""
refused: ["starts with `pipeline:`"]
---
name: a misspelt input
pipeline:
  transforms:
    - {type: Create, name: Numbers, config: {elements: [1]}}
    - {type: LogForTesting, input: Nubmers}
refused: ["Did you mean 'Numbers'?"]
---
name: an input that could be two steps
pipeline:
  transforms:
    - {type: Create, config: {elements: [1]}}
    - {type: Create, config: {elements: [2]}}
    - {type: LogForTesting, input: Create}
refused: [its own `name`]
---
name: a cycle
pipeline:
  transforms:
    - {type: LogForTesting, name: A, input: B}
    - {type: LogForTesting, name: B, input: A}
refused: [cycle]
---
name: no source
steps: []
refused: [has no input]
---
name: an error output that nothing reads
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: Filter, config: {keep: element > 0, error_handling: {output: bad}}}
refused: ["`input: Filter.bad`"]
---
name: a pattern that matches nothing
steps: [{type: ReadFromJson, config: {path: "data/*.jsno"}}]
refused: ["no file matches 'data/*.jsno'"]
---
name: a folder as the path
files: {data/a.json: ""}
steps: [{type: ReadFromText, config: {path: data}}]
refused: ["`data/*`"]
---
name: a grouping that could never fire
beam: false
steps:
  - {type: ReadFromText, config: {path: "-", follow: true}}
  - {type: Combine, config: {group_by: line, combine: {n: count}}}
refused: [never closes, WindowInto]
---
name: a bad duration
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: WindowInto, windowing: {type: fixed, size: 10 fortnights}}
refused: ["`size` should be a duration"]
---
name: too many windows for each row
beam: false
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: WindowInto, windowing: {type: sliding, size: 1d, period: 1ms}}
refused: [86400000 windows]
---
name: a sum of strings
steps:
  - {type: Create, config: {elements: [{s: x}]}}
  - {type: Combine, config: {group_by: [], combine: {s: sum}}}
refused: [cannot take the sum of values of type string]
---
name: an unknown function
steps:
  - {type: Create, config: {elements: [{n: 1}]}}
  - {type: Combine, config: {group_by: [], combine: {n: avg}}}
refused: ["Did you mean 'mean'?"]
---
name: a misspelt type in a schema
beam: false
files: {in.json: ""}
steps: [{type: ReadFromJson, config: {path: in.json, schema: {type: object, properties: {a: {type: interger}}}}}]
refused: ["Did you mean 'integer'?"]
---
name: text from several fields
pipeline:
  type: chain
  transforms:
    - {type: Create, config: {elements: [{a: 1, b: 2}]}}
    - {type: WriteToText, config: {path: out}}
refused: [exactly one field]
---
name: two sinks with one path
beam: false
pipeline:
  transforms:
    - {type: Create, config: {elements: [1]}}
    - {type: WriteToJson, name: A, input: Create, config: {path: out/x}}
    - {type: WriteToText, name: B, input: Create, config: {path: ./out//x}}
refused: ["step 'A' already uses"]
---
name: times for a stream that has lost its order
beam: false
steps:
  - {type: ReadFromText, config: {path: "-", follow: true}}
  - {type: Reshuffle}
  - {type: AssignTimestamps, config: {timestamp: int(line)}}
refused: [Move AssignTimestamps up]
