name: any and all follow Python's truth
steps:
  - {type: Create, config: {elements: [{k: a, n: 1}, {k: a, n: 0}, {k: b, n: 2}, {k: c, n: 0}]}}
  - {type: Combine, config: {group_by: k, combine: {some: {value: n, fn: any}, every: {value: n, fn: all}}}}
rows: [{k: a, some: true, every: false}, {k: b, some: true, every: true}, {k: c, some: false, every: false}]
---
name: concat joins lists
steps:
  - {type: Create, config: {elements: [{k: a, l: [1, 1]}, {k: a, l: [1]}, {k: b, l: [2, 3]}]}}
  - {type: Combine, config: {group_by: k, combine: {l: concat}}}
rows: [{k: a, l: [1, 1, 1]}, {k: b, l: [2, 3]}]
---
name: first and last go by event time, and pass over nulls
beam: false
steps:
  - type: Create
    config:
      elements: [{t: 5, v: middle}, {t: 9, v: end}, {t: 10, v: null}, {t: -3, v: start}, {t: 70, v: null}]
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: fixed, size: 60s, offset: 30s}}
  - {type: Combine, config: {group_by: [], combine: {a: {value: v, fn: first}, z: {value: v, fn: last}}}}
rows: [{a: start, z: end}, {a: null, z: null}]
---
name: first and last by other orders, in which null comes last either way
beam: false
steps:
  - type: Create
    config:
      elements:
        - {s: a, x: -1.5, v: [1]}
        - {s: "a\0", x: -7.0, v: [2]}
        - {s: a, x: 2.0, v: [3]}
        - {s: null, x: null, v: [4]}
  - type: Combine
    config:
      group_by: []
      combine:
        a: {value: v, fn: first, order_by: [s, x]}
        b: {value: v, fn: last, order_by: s}
        c: {value: v, fn: first, order_by: x}
        d: {value: v, fn: last, order_by: x}
rows: [{a: [1], b: [2], c: [2], d: [3]}]
---
name: distinct counts, quantiles and variance
beam: false
steps:
  - type: Create
    config:
      elements:
        - {k: a, n: 2, x: 0.0, s: "", r: {a: 1}}
        - {k: a, n: 2, x: -0.0, s: x, r: {a: 1}}
        - {k: a, n: 4, x: 1.0, s: x, r: {a: 2}}
        - {k: a, n: 8, x: null, s: null, r: null}
        - {k: b, n: 5}
        - {k: c}
  - type: Combine
    config:
      group_by: k
      combine:
        n: count_distinct
        x: count_distinct
        s: approx_count_distinct
        r: count_distinct
        median: {value: n, fn: median}
        q: {value: n, fn: quantile, q: [0, 0.75, 1]}
        variance: {value: n, fn: variance}
        spread: {value: n, fn: variance, population: true}
rows:
  - {k: a, n: 3, x: 2, s: 2, r: 2, median: 3.0, q: [2.0, 5.0, 8.0], variance: 8.0, spread: 6.0}
  - {k: b, n: 1, x: 0, s: 0, r: 0, median: 5.0, q: [5.0, 5.0, 5.0], variance: null, spread: 0.0}
  - {k: c, n: 0, x: 0, s: 0, r: 0, median: null, q: null, variance: null, spread: null}
---
name: the top rows of each key
beam: false
steps:
  - {type: Create, config: {elements: [{k: a, n: 1}, {k: a, n: 9}, {k: a, n: null}, {k: a, n: 4}, {k: b, n: 2}]}}
  - {type: Top, config: {n: 2, order_by: n, group_by: k}}
rows: [{k: a, values: [{k: a, n: 9}, {k: a, n: 4}]}, {k: b, values: [{k: b, n: 2}]}]
---
name: the least rows of all
beam: false
steps:
  - {type: Create, config: {elements: [pear, fig, apple, figs]}}
  - {type: Top, config: {n: 3, order_by: element, reverse: true}}
rows: [{values: [{element: apple}, {element: fig}, {element: figs}]}]
---
name: a quantile is a fraction, not a percentage
beam: false
steps:
  - {type: Create, config: {elements: [{n: 1}]}}
  - {type: Combine, config: {group_by: [], combine: {n: {fn: quantile, q: 99}}}}
refused: ["from 0 to 1", "'99'"]
---
name: a setting of another function
beam: false
steps:
  - {type: Create, config: {elements: [{n: 1}]}}
  - {type: Combine, config: {group_by: [], combine: {n: {fn: sum, order_by: n}}}}
refused: [order_by]
---
name: concat takes lists
beam: false
steps:
  - {type: Create, config: {elements: [{n: 1}]}}
  - {type: Combine, config: {group_by: [], combine: {n: concat}}}
refused: ["cannot take the concat of values of type integer"]
---
name: a field that is always null
beam: false
steps:
  - {type: Create, config: {elements: [{v: null}]}}
  - type: Combine
    config:
      group_by: []
      combine:
        a: {value: v, fn: concat}
        b: {value: v, fn: stddev}
        c: {value: v, fn: median}
        d: {value: v, fn: first, order_by: v}
        e: {value: v, fn: count_distinct}
        f: {value: v, fn: all}
rows: [{a: [], b: null, c: null, d: null, e: 0, f: false}]
