name: duplicates, nested values and nulls all come through
steps:
  - type: Create
    config:
      elements:
        - &twice {s: a, b: true, l: [[x, y], [], [z]], r: {n: 1, t: ""}}
        - *twice
        - {s: null, b: false, l: null, r: null}
  - type: Reshuffle
rows:
  - &again {s: a, b: true, l: [[x, y], [], [z]], r: {n: 1, t: ""}}
  - *again
  - {s: null, b: false, l: null, r: null}
---
name: times and windows stay
beam: false
steps:
  - {type: Create, config: {elements: [1, 4, 12]}}
  - {type: AssignTimestamps, config: {timestamp: element}}
  - {type: WindowInto, windowing: {type: sliding, size: 20s, period: 10s}}
  - type: Reshuffle
  - {type: Combine, config: {group_by: [], combine: {n: {fn: count}, element: last}}}
rows: [{n: 2, element: 4}, {n: 3, element: 12}, {n: 1, element: 12}]
