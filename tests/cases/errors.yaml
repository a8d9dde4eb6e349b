name: output_type fails the values of other types, and None
pipeline:
  transforms:
    - {type: Create, config: {elements: [{v: 1}, {v: one}, {v: null}]}}
    - type: MapToFields
      input: Create
      config:
        language: python
        fields: {n: {expression: v, output_type: integer}}
        error_handling: {output: bad, main_tag: fine}
    - {type: StripErrorMetadata, input: MapToFields.bad}
    - {type: WriteToJson, name: Good, input: MapToFields.fine, config: {path: out}}
    - {type: WriteToJson, name: Bad, input: StripErrorMetadata, config: {path: errors}}
outputs:
  out: [{n: 1}]
  errors: [{v: one}, {v: null}]
---
name: an output_type may allow None
steps:
  - {type: Create, config: {elements: [{v: 1}, {v: null}]}}
  - type: MapToFields
    config:
      language: python
      fields: {n: {callable: "lambda row: row.v", output_type: {type: [integer, "null"]}}}
rows: [{n: 1}, {n: null}]
---
name: the output_type number makes integers into floats
beam: false
steps:
  - {type: Create, config: {elements: [{v: 1}]}}
  - {type: MapToFields, config: {language: python, fields: {x: {expression: v, output_type: number}}}}
rows: [{x: 1.0}]
---
name: code in a file
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: Filter, config: {language: python, keep: {path: udf.py, name: keep}}}
refused: [cannot be loaded from a file]
---
name: failures at the threshold are allowed
pipeline:
  transforms:
    - {type: Create, config: {elements: [0, 1, 2, 3]}}
    - type: Filter
      input: Create
      config: {language: python, keep: 3 // element > 1, error_handling: {output: bad, threshold: 0.25}}
    - {type: StripErrorMetadata, input: Filter.bad}
    - {type: WriteToJson, input: [Filter, StripErrorMetadata], config: {path: out}}
rows: [{element: 0}, {element: 1}]
---
name: failures over the threshold fail the job
pipeline:
  transforms:
    - {type: Create, config: {elements: [0, 1, 2, 3]}}
    - type: Filter
      input: Create
      config: {language: python, keep: 3 // element > 1, error_handling: {output: bad, threshold: 0.2}}
    - {type: WriteToJson, input: Filter.bad, config: {path: out}}
fails: ["Filter: 1 of 4 rows failed", "`threshold` of 0.2"]
---
name: a threshold as a percentage
beam: false
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: Filter, config: {keep: element, error_handling: {output: bad, threshold: 5}}}
refused: [a number from 0 to 1]
---
name: StripErrorMetadata on rows that are not errors
steps:
  - {type: Create, config: {elements: [{a: 1}]}}
  - {type: StripErrorMetadata}
refused: [not an error output]
---
name: LogForTesting takes error_handling, and shows even an infinity
pipeline:
  transforms:
    - {type: Create, config: {elements: [1.0e+308]}}
    - {type: MapToFields, name: Grow, input: Create, config: {language: python, fields: {x: element * 10}}}
    - {type: LogForTesting, input: Grow, config: {error_handling: {output: bad}}}
    - {type: MapToFields, name: Test, input: LogForTesting, config: {language: python, fields: {big: x > 0}}}
    - {type: WriteToJson, name: Good, input: Test, config: {path: out}}
    - {type: WriteToJson, name: Bad, input: LogForTesting.bad, config: {path: errors}}
outputs:
  out: [{big: true}]
  errors: []
