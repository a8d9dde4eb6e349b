name: t = -1 is in the window before zero
steps:
  - {type: Create, config: {elements: [{t: -10}, {t: -1}, {t: 0}, {t: 9}, {t: 10}, {t: -11}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: fixed, size: 10s}}
  - {type: Combine, config: {group_by: [], combine: {low: {value: t, fn: min}, high: {value: t, fn: max}}}}
rows: [{low: -11, high: -11}, {low: -10, high: -1}, {low: 0, high: 9}, {low: 10, high: 10}]
---
name: an offset, and windowing on the grouping itself
steps:
  - {type: Create, config: {elements: [{t: 2}, {t: 3}, {t: 12}, {t: 13}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - type: Combine
    windowing: {type: fixed, size: 10, offset: 3s}
    config: {group_by: [], combine: {t: sum}}
rows: [{t: 2}, {t: 15}, {t: 13}]
---
name: a day is 24 hours
steps:
  - {type: Create, config: {elements: [{t: 0}, {t: 86399}, {t: 86400}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: fixed, size: 1d}}
  - {type: Combine, config: {group_by: [], combine: {t: sum}}}
rows: [{t: 86399}, {t: 86400}]
---
name: sliding size 5 period 3 puts t = 4 in two windows
steps:
  - {type: Create, config: {elements: [{t: 0, n: 1}, {t: 4, n: 10}, {t: 7, n: 100}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: sliding, size: 5s, period: 3s}}
  - {type: Combine, config: {group_by: [], combine: {n: sum}}}
rows: [{n: 1}, {n: 11}, {n: 110}, {n: 100}]
---
name: sliding size 2 period 5 puts t = 3 in none
steps:
  - {type: Create, config: {elements: [{t: 1}, {t: 2}, {t: 3}, {t: 5}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: sliding, size: 2s, period: 5s}}
rows: [{t: 1}, {t: 5}]
---
name: a row is written once for each of its windows
steps:
  - {type: Create, config: {elements: [{t: 2}, {t: 4}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: sliding, size: 5s, period: 3s}}
rows: [{t: 2}, {t: 4}, {t: 4}]
---
name: results stay in their windows, and can be windowed again
steps:
  - {type: Create, config: {elements: [{t: 1, k: a}, {t: 2, k: b}, {t: 3, k: a}, {t: 11, k: a}, {t: 21, k: a}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: fixed, size: 10s}}
  - {type: Combine, name: PerKey, config: {group_by: k, combine: {n: {value: t, fn: count}}}}
  - {type: Combine, name: Busiest, config: {group_by: [], combine: {n: max}}}
  - {type: WindowInto, name: Wider, windowing: {type: fixed, size: 20s}}
  - {type: Combine, name: Total, config: {group_by: [], combine: {n: sum}}}
rows: [{n: 3}, {n: 1}]
---
name: dates in every usual spelling, with their zones
beam: false
steps:
  - type: Create
    config:
      elements:
        - {t: "2024-01-01T01:00+02:00"}
        - {t: "2023-12-31T23:00:00Z"}
        - {t: "2023-12-31 23:00:00.999"}
        - {t: "2023/12/31 18:00:00 -0500"}
        - {t: "2023-12-31t23:00:00z"}
        - {t: "2023-12-31 23:00:00 UTC"}
        - {t: "2024-01-01"}
        - {t: "01/02/2024"}
        - {t: "2023-02-29"}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: fixed, size: 1s}}
  - {type: Combine, config: {group_by: [], combine: {rows: count}}}
rows: [{rows: 6}, {rows: 1}]
dead_letters: [{element: {t: "01/02/2024"}}, {element: {t: "2023-02-29"}}]
---
name: milliseconds are not taken for seconds
beam: false
steps:
  - {type: Create, config: {elements: [{ts: 1700000000000}]}}
  - {type: AssignTimestamps, config: {timestamp: ts}}
fails: [milliseconds, seconds]
dead_letters: [{step: AssignTimestamps}]
---
name: no row of a file is late by default
files:
  in.json: [{t: 100}, {t: 101}, {t: 102}, {t: 1}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: fixed, size: 10s}}
  - {type: Combine, config: {group_by: [], combine: {t: sum}}}
rows: [{t: 303}, {t: 1}]
---
name: a late row is a dead letter, and one behind in an open window is not
beam: false
files:
  in.json: [{t: 8}, {t: 9}, {t: 11}, {t: 7}, {t: 12}, {t: 6, note: too late}, {t: 10}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: AssignTimestamps, config: {timestamp: t, max_out_of_orderness: 2s}}
  - {type: WindowInto, windowing: {type: fixed, size: 10s}}
  - {type: Combine, config: {group_by: [], combine: {t: sum}}}
rows: [{t: 24}, {t: 33}]
dead_letters: [{step: Combine, reason: late, element: {t: 6, note: too late}}]
---
name: each file has its own watermark
beam: false
files:
  a.json: [{t: 100}, {t: 101}, {t: 102}]
  b.json: [{t: 1}, {t: 2}]
steps:
  - {type: ReadFromJson, config: {path: "?.json"}}
  - {type: AssignTimestamps, config: {timestamp: t, max_out_of_orderness: 0s}}
  - {type: WindowInto, windowing: {type: fixed, size: 10s}}
  - {type: Combine, config: {group_by: [], combine: {t: sum}}}
rows: [{t: 303}, {t: 3}]
---
name: a lone row from a day ahead makes no other late
beam: false
files:
  in.json: [{t: 1}, {t: 2}, {t: 86400}, {t: 3}, {t: 86401}, {t: 4}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: AssignTimestamps, config: {timestamp: t, max_out_of_orderness: 2s}}
  - {type: WindowInto, windowing: {type: fixed, size: 10s}}
  - {type: Combine, config: {group_by: [], combine: {t: sum}}}
rows: [{t: 10}, {t: 172801}]
---
name: a row that is late for one sliding window still counts in the next
beam: false
files:
  in.json: [{t: 10, n: 1}, {t: 11, n: 10}, {t: 7, n: 100}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: AssignTimestamps, config: {timestamp: t, max_out_of_orderness: 0s}}
  - {type: WindowInto, windowing: {type: sliding, size: 10s, period: 5s}}
  - {type: Combine, config: {group_by: [], combine: {n: sum}}}
rows: [{n: 111}, {n: 11}]
dead_letters: [{reason: late, element: {t: 7, n: 100}}]
---
name: lists in 100,000 overlapping windows
beam: false
steps:
  - {type: Create, config: {elements: [{t: 0}, {t: 50000}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: sliding, size: 100000s, period: 1s}}
  - {type: Combine, config: {group_by: [], combine: {t: group}}}
  - {type: Combine, name: Tally, windowing: {type: global}, config: {group_by: t, combine: {n: count}}}
rows: [{t: [0], n: 50000}, {t: [0, 50000], n: 50000}, {t: [50000], n: 50000}]
