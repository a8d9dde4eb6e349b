name: every function
steps:
  - type: Create
    config:
      elements:
        - {k: a, n: 1, x: -0.5, s: pear}
        - {k: a, n: -4, x: -2.25, s: apple}
        - {k: b, n: 7, x: 3.0, s: fig}
  - type: Combine
    config:
      group_by: k
      combine:
        rows: {value: n, fn: count}
        n: sum
        mean: {value: n, fn: mean}
        low: {value: n, fn: min}
        high: {value: n, fn: {type: max}}
        x: sum
        x_low: {value: x, fn: min}
        x_high: {value: x, fn: max}
        first: {value: s, fn: min}
        last: {value: s, fn: max}
rows:
  - {k: a, rows: 2, n: -3, mean: -1.5, low: -4, high: 1, x: -2.75, x_low: -2.25, x_high: -0.5, first: apple, last: pear}
  - {k: b, rows: 1, n: 7, mean: 7.0, low: 7, high: 7, x: 3.0, x_low: 3.0, x_high: 3.0, first: fig, last: fig}
---
name: compound keys, null keys and an expression as the value
steps:
  - type: Create
    config:
      elements: [{a: x, b: 1, n: 1}, {a: x, b: 1, n: 2}, {a: x, b: null, n: 3}, {a: null, b: 0, n: 4}, {a: "", b: 0, n: 5}]
  - {type: Combine, config: {language: python, group_by: [a, b], combine: {t: {value: n * 10, fn: sum}}}}
rows: [{a: x, b: 1, t: 30}, {a: x, b: null, t: 30}, {a: null, b: 0, t: 40}, {a: "", b: 0, t: 50}]
---
name: no keys
steps:
  - {type: Create, config: {elements: [{n: 1}, {n: 2}]}}
  - {type: Combine, config: {group_by: [], combine: {n: sum}}}
rows: [{n: 3}]
---
name: nested keys
beam: false
steps:
  - {type: Create, config: {elements: [{k: {l: [1, 2]}}, {k: {l: [1, 2]}}, {k: {l: []}}, {k: null}]}}
  - {type: Combine, config: {group_by: k, combine: {rows: count}}}
rows: [{k: {l: [1, 2]}, rows: 2}, {k: {l: []}, rows: 1}, {k: null, rows: 1}]
---
name: only count counts nulls
beam: false
steps:
  - {type: Create, config: {elements: [{k: a, n: 4}, {k: a, n: null}, {k: b, n: null}]}}
  - type: Combine
    config:
      group_by: k
      combine: {c: {value: n, fn: count}, s: {value: n, fn: sum}, m: {value: n, fn: mean}, l: {value: n, fn: min}}
rows: [{k: a, c: 2, s: 4, m: 4.0, l: 4}, {k: b, c: 1, s: null, m: null, l: null}]
---
name: a sum is judged by its total
steps:
  - type: Create
    config:
      elements:
        - {k: fits, n: 9223372036854775807}
        - {k: fits, n: 9223372036854775807}
        - {k: fits, n: -9223372036854775807}
        - {k: over, n: 9223372036854775807}
        - {k: over, n: 1}
  - {type: Combine, config: {group_by: k, combine: {n: sum}}}
rows: [{k: fits, n: 9223372036854775807}]
dead_letters: [{step: Combine, msg: "9223372036854775808 does not fit", element: {k: over, n: null}}]
---
name: GroupByKey keeps whole rows, in order
beam: false
steps:
  - {type: Create, config: {elements: [{k: a, v: [1]}, {k: b, v: null}, {k: a, v: [2, 3]}]}}
  - {type: GroupByKey, config: {group_by: k}}
rows:
  - {k: a, values: [{k: a, v: [1]}, {k: a, v: [2, 3]}]}
  - {k: b, values: [{k: b, v: null}]}
---
name: the two zeros are one key
beam: false
files:
  in.json: [{k: -0.0}, {k: 0.0}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: Combine, config: {group_by: k, combine: {n: {fn: count}}}}
rows: [{k: 0.0, n: 2}]
---
name: the two zeros are one inside a key, and among mixed types
beam: false
files:
  in.json:
    - {k: [{z: -0.0}], m: -0.0}
    - {k: [{z: 0.0}], m: 0.0}
    - {k: [], m: x}
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: Combine, config: {group_by: [k, m], combine: {n: {fn: count}}}}
rows: [{k: [{z: 0.0}], m: 0.0, n: 2}, {k: [], m: x, n: 1}]
