name: Explode gives a row for each element, and none for an empty list
steps:
  - {type: Create, config: {elements: [{k: a, v: [1, 2]}, {k: b, v: []}, {k: c, v: [3]}]}}
  - {type: Explode, config: {fields: v}}
rows: [{k: a, v: 1}, {k: a, v: 2}, {k: c, v: 3}]
---
name: Explode makes a cross product
steps:
  - {type: Create, config: {elements: [{a: [x, y], b: [1, 2, 3]}, {a: [z], b: []}]}}
  - {type: Explode, config: {fields: [a, b], cross_product: true}}
rows: [{a: x, b: 1}, {a: x, b: 2}, {a: x, b: 3}, {a: y, b: 1}, {a: y, b: 2}, {a: y, b: 3}]
---
name: Explode pads the shorter of zipped lists
steps:
  - {type: Create, config: {elements: [{a: [x], b: [{n: 1}, {n: 2}]}, {a: [y], b: []}]}}
  - {type: Explode, config: {fields: [a, b], cross_product: false}}
rows: [{a: x, b: {n: 1}}, {a: null, b: {n: 2}}, {a: y, b: null}]
---
name: words are counted
steps:
  - {type: Create, config: {elements: [to be or, not to be]}}
  - type: MapToFields
    config:
      language: python
      fields:
        word: {expression: element.split(), output_type: {type: array, items: {type: string}}}
        one: 1
  - {type: Explode, config: {fields: [word]}}
  - {type: Combine, config: {language: python, group_by: word, combine: {one: sum}}}
rows: [{word: to, one: 2}, {word: be, one: 2}, {word: or, one: 1}, {word: not, one: 1}]
---
name: a row with no list fails in Explode, and can be recovered
pipeline:
  transforms:
    - {type: Create, config: {elements: [{k: a, v: [1, two]}, {k: b, v: null}, {k: c, v: 5}]}}
    - {type: Explode, input: Create, config: {fields: v, error_handling: {output: bad}}}
    - {type: StripErrorMetadata, input: Explode.bad}
    - {type: WriteToJson, name: Good, input: Explode, config: {path: out}}
    - {type: WriteToJson, name: Bad, input: StripErrorMetadata, config: {path: errors}}
outputs:
  out: [{k: a, v: 1}, {k: a, v: two}]
  errors: [{k: b, v: null}, {k: c, v: 5}]
---
name: a dead letter after Explode holds the element, and fields that nothing read
beam: false
files: {in.json: [{v: [2, 0], note: x}]}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: Explode, config: {fields: v}}
  - {type: MapToFields, config: {language: python, fields: {q: 6 // v}}}
rows: [{q: 3}]
dead_letters: [{element: {v: 0, note: x}}]
---
name: Explode with no rows
beam: false
steps:
  - {type: Create, config: {elements: []}}
  - {type: Explode, config: {fields: v}}
rows: []
---
name: several fields need cross_product
steps:
  - {type: Create, config: {elements: [{a: [1], b: [2]}]}}
  - {type: Explode, config: {fields: [a, b]}}
refused: ["`cross_product: true`"]
---
name: Explode of a number
steps:
  - {type: Create, config: {elements: [{a: 1}]}}
  - {type: Explode, config: {fields: a}}
refused: [field 'a' is of type integer]
---
name: Partition sends unknown names and None to unknown_output
pipeline:
  transforms:
    - {type: Create, config: {elements: [{k: a}, {k: b}, {k: c}, {k: null}, {k: a}]}}
    - {type: Partition, input: Create, config: {by: k, outputs: [a, b, unread], unknown_output: rest}}
    - {type: WriteToJson, name: A, input: Partition.a, config: {path: out}}
    - {type: WriteToJson, name: Others, input: [Partition.b, Partition.rest], config: {path: others}}
outputs:
  out: [{k: a}, {k: a}]
  others: [{k: b}, {k: c}, {k: null}]
---
name: Partition with error_handling
pipeline:
  transforms:
    - {type: Create, config: {elements: [{n: 1}, {n: 2}, {n: 3}, {n: 0}]}}
    - type: Partition
      input: Create
      config:
        language: python
        by: "'q' + str(6 // n)"
        outputs: [q6, q3]
        error_handling: {output: bad}
    - {type: StripErrorMetadata, input: Partition.bad}
    - {type: WriteToJson, name: Six, input: Partition.q6, config: {path: out}}
    - {type: WriteToJson, name: Three, input: Partition.q3, config: {path: three}}
    - {type: WriteToJson, name: Bad, input: StripErrorMetadata, config: {path: errors}}
outputs:
  out: [{n: 1}]
  three: [{n: 2}]
  errors: [{n: 3}, {n: 0}]
---
name: a name that Partition does not know fails its row
steps:
  - {type: Create, config: {elements: [{k: a}, {k: b}]}}
  - {type: Partition, config: {by: k, outputs: [a]}}
rows: [{k: a}]
dead_letters: [{step: Partition, msg: "'b' is not among `outputs`", element: {k: b}}]
---
name: a step after Partition must name an output
steps:
  - {type: Create, config: {elements: [{k: a}]}}
  - {type: Partition, config: {by: k, outputs: [a, b]}}
refused: ["`input: Partition.a`"]
---
name: a misspelt output of Partition
pipeline:
  transforms:
    - {type: Create, config: {elements: [{k: even}]}}
    - {type: Partition, input: Create, config: {by: k, outputs: [even, odd]}}
    - {type: LogForTesting, input: Partition.evne}
refused: ["Did you mean 'even'?"]
---
name: Partition by a number
steps:
  - {type: Create, config: {elements: [{n: 1}]}}
  - {type: Partition, config: {by: n, outputs: ["1"]}}
refused: [Put str() around it]
---
name: Flatten gives its rows the fields of every input
pipeline:
  transforms:
    - {type: Create, name: A, config: {elements: [{a: 1, both: x}]}}
    - {type: Create, name: B, config: {elements: [{b: [2], both: 3}]}}
    - {type: Flatten, input: [A, B]}
    - {type: WriteToJson, input: Flatten, config: {path: out}}
rows: [{a: 1, both: x, b: null}, {a: null, both: 3, b: [2]}]
