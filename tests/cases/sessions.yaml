name: gap 10 and t = 0, 16, 8 is one session
steps:
  - {type: Create, config: {elements: [{k: a, t: 0}, {k: a, t: 16}, {k: a, t: 8}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: sessions, gap: 10s}}
  - {type: Combine, config: {group_by: k, combine: {t: sum}}}
  - {type: ExtractWindowingInfo, config: {fields: [window_string]}}
rows: [{k: a, t: 24, window_string: "[0.0, 26.0)"}]
---
name: each key has its own sessions, and rows a whole gap apart are in two
steps:
  - type: Create
    config: {elements: [{k: a, t: 1}, {k: b, t: 6}, {k: a, t: 11}, {k: b, t: 15}, {k: a, t: 20}]}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: sessions, gap: 10s}}
  - {type: Combine, config: {group_by: k, combine: {t: sum}}}
rows: [{k: a, t: 1}, {k: a, t: 31}, {k: b, t: 21}]
---
name: a second grouping merges the sessions of different keys
steps:
  - type: Create
    config:
      elements: [{g: x, k: a, t: 1}, {g: x, k: b, t: 6}, {g: x, k: b, t: 15}, {g: x, k: a, t: 40}]
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: sessions, gap: 10s}}
  - {type: Combine, name: PerKey, config: {group_by: [g, k], combine: {t: sum}}}
  - {type: Combine, name: Overall, config: {group_by: g, combine: {t: sum}}}
  - {type: ExtractWindowingInfo, config: {fields: {w: window_string}}}
rows: [{g: x, t: 22, w: "[1.0, 25.0)"}, {g: x, t: 40, w: "[40.0, 50.0)"}]
---
name: a session that its partition has closed is not reopened
beam: false
files:
  in.json: [{t: 0}, {t: 1}, {t: 30}, {t: 31}, {t: 10}, {t: 25}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: AssignTimestamps, config: {timestamp: t, max_out_of_orderness: 0s}}
  - {type: WindowInto, windowing: {type: sessions, gap: 10s}}
  - {type: Combine, config: {group_by: [], combine: {t: sum}}}
rows: [{t: 1}, {t: 86}]
dead_letters: [{reason: late, element: {t: 10}}]
---
name: sessions need a gap
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: WindowInto, windowing: {type: sessions, size: 10s}}
refused: [size, gap]
---
name: a row's time and window are seconds
steps:
  - {type: Create, config: {elements: [{t: 4.5}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: sliding, size: 5s, period: 3s}}
  - {type: ExtractWindowingInfo}
rows:
  - {t: 4.5, timestamp: 4.5, window_start: 0.0, window_end: 5.0}
  - {t: 4.5, timestamp: 4.5, window_start: 3.0, window_end: 8.0}
---
name: a time has microseconds
steps:
  - {type: Create, config: {elements: [{t: 1700000004.25}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: WindowInto, windowing: {type: fixed, size: 10s}}
  - {type: ExtractWindowingInfo}
  - {type: MapToFields, config: {language: python, fields: {at: timestamp.micros, to: float(window_end)}}}
rows: [{at: 1700000004250000, to: 1700000010.0}]
---
name: the global window's names
steps:
  - {type: Create, config: {elements: [{t: 1}]}}
  - {type: ExtractWindowingInfo, config: {fields: [window_string, window_type]}}
rows: [{t: 1, window_string: GlobalWindow, window_type: GlobalWindow}]
---
name: a row that has not been grouped has an unknown pane
steps:
  - {type: Create, config: {elements: [{t: 1}]}}
  - {type: ExtractWindowingInfo, config: {fields: {p: pane_info}}}
rows: [{t: 1, p: {is_first: true, is_last: true, timing: UNKNOWN, index: 0, nonspeculative_index: 0}}]
---
name: windowing information does not replace a field
steps:
  - {type: Create, config: {elements: [{timestamp: 1}]}}
  - {type: ExtractWindowingInfo}
refused: [already has a field named 'timestamp', my_timestamp]
---
name: a misspelt windowing parameter
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: ExtractWindowingInfo, config: {fields: [window_ends]}}
refused: [Did you mean 'window_end']
