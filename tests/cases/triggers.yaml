name: early, on-time and late panes
beam: false
files:
  in.json: [{t: 1}, {t: 2}, {t: 3}, {t: 11}, {t: 12}, {t: 4}, {t: 20}, {t: 21}, {t: 5}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: AssignTimestamps, config: {timestamp: t, max_out_of_orderness: 0s}}
  - {type: Filter, config: {keep: t < 10}}
  - type: WindowInto
    windowing:
      type: fixed
      size: 10s
      trigger: {after_watermark: {early: {after_count: 2}, late: {after_count: 1}}}
      allowed_lateness: 10s
      accumulation_mode: accumulating
  - {type: Combine, config: {group_by: [], combine: {t: group}}}
  - {type: ExtractWindowingInfo, config: {fields: {p: pane_info}}}
rows:
  - {t: [1, 2], p: {is_first: true, is_last: false, timing: EARLY, index: 0, nonspeculative_index: -1}}
  - {t: [1, 2, 3], p: {is_first: false, is_last: false, timing: ON_TIME, index: 1, nonspeculative_index: 0}}
  - {t: [1, 2, 3, 4], p: {is_first: false, is_last: false, timing: LATE, index: 2, nonspeculative_index: 1}}
dead_letters: [{reason: late, element: {t: 5}, msg: allowed lateness}]
---
name: a count fires at exactly that many rows, and the rest come at the end
beam: false
steps:
  - {type: Create, config: {elements: [1, 2, 3, 4, 5, 6, 7]}}
  - type: Combine
    windowing: {type: global, trigger: {repeatedly: {after_count: 3}}, accumulation_mode: discarding}
    config: {group_by: [], combine: {element: group}}
rows: [{element: [1, 2, 3]}, {element: [4, 5, 6]}, {element: [7]}]
---
name: after_each goes from one trigger to the next, and or_finally ends one
beam: false
steps:
  - {type: Create, config: {elements: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}}
  - type: Combine
    windowing:
      type: global
      accumulation_mode: discarding
      trigger:
        after_each:
          - {repeatedly: {after_count: 2}, or_finally: {after_count: 5}}
          - after_all: [{after_count: 1}, {after_count: 3}]
          - always
    config: {group_by: [], combine: {element: group}}
rows: [{element: [1, 2]}, {element: [3, 4]}, {element: [5]}, {element: [6, 7, 8]}, {element: [9]}, {element: [10]}]
---
name: a second grouping passes each pane on, and does not count to the same number again
beam: false
steps:
  - {type: Create, config: {elements: [1, 2, 3, 4, 5, 6]}}
  - {type: WindowInto, windowing: {type: global, trigger: {repeatedly: {after_count: 3}}, accumulation_mode: discarding}}
  - {type: Combine, name: First, config: {group_by: [], combine: {element: sum}}}
  - {type: Combine, name: Second, config: {group_by: [], combine: {element: group}}}
rows: [{element: [6]}, {element: [15]}]
---
name: a late row joins two sessions that have fired
beam: false
files:
  in.json: [{t: 0}, {t: 16}, {t: 40}, {t: 41}, {t: 8}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: AssignTimestamps, config: {timestamp: t, max_out_of_orderness: 0s}}
  - {type: WindowInto, windowing: {type: sessions, gap: 10s, allowed_lateness: 1m, accumulation_mode: accumulating}}
  - {type: Combine, config: {group_by: [], combine: {n: count}}}
  - {type: ExtractWindowingInfo, config: {fields: {w: window_string}}}
rows: [{n: 1, w: "[0.0, 10.0)"}, {n: 1, w: "[16.0, 26.0)"}, {n: 3, w: "[0.0, 26.0)"}, {n: 2, w: "[40.0, 51.0)"}]
---
name: a trigger that fires once is refused
beam: false
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: WindowInto, windowing: {type: global, trigger: {after_any: [{after_count: 3}, after_watermark]}}}
refused: [drop the rows that follow, repeatedly]
---
name: allowed lateness with no late trigger is refused
beam: false
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: WindowInto, windowing: {type: fixed, size: 1s, trigger: after_watermark, allowed_lateness: 1s}}
refused: [drop the rows that follow, "late: {after_count: 1}"]
---
name: an early trigger needs an accumulation mode
beam: false
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: WindowInto, windowing: {type: global, trigger: always}}
refused: ["accumulation_mode: discarding"]
---
name: a misspelt trigger
beam: false
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: WindowInto, windowing: {type: global, trigger: {repeatedly: {after_cout: 3}}}}
refused: [Did you mean 'after_count']
---
name: a stream's global window needs a trigger that fires before its end
beam: false
steps:
  - {type: ReadFromText, config: {path: "-", follow: true}}
  - {type: WindowInto, windowing: {type: global, trigger: after_watermark}}
  - {type: GroupByKey, config: {group_by: line}}
refused: [never closes, trigger]
---
name: batches for each key and window
beam: false
steps:
  - {type: Create, config: {elements: [{k: a, t: 1}, {k: b, t: 2}, {k: a, t: 3}, {k: a, t: 4}, {k: a, t: 11}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: GroupIntoBatches, windowing: {type: fixed, size: 10s}, config: {group_by: k, batch_size: 2}}
rows:
  - {k: a, values: [{k: a, t: 1}, {k: a, t: 3}]}
  - {k: a, values: [{k: a, t: 4}]}
  - {k: a, values: [{k: a, t: 11}]}
  - {k: b, values: [{k: b, t: 2}]}
---
name: a batch stays within its bytes, unless one row is larger
beam: false
steps:
  - {type: Create, config: {elements: [aaaa, bbbb, cccc, dddddddddddddddddddddddd, e]}}
  - {type: GroupIntoBatches, config: {batch_size_bytes: 20, with_sharded_key: true}}
rows:
  - values: [{element: aaaa}, {element: bbbb}]
  - values: [{element: cccc}]
  - values: [{element: dddddddddddddddddddddddd}]
  - values: [{element: e}]
---
name: batches cannot be made in sessions
beam: false
steps:
  - {type: Create, config: {elements: [1]}}
  - {type: GroupIntoBatches, windowing: {type: sessions, gap: 1s}, config: {batch_size: 2}}
refused: [sessions]
---
name: equal rows are duplicates only in the same window
beam: false
steps:
  - {type: Create, config: {elements: [{k: a, t: 1}, {k: a, t: 2}, {k: b, t: 3}, {k: a, t: 11}]}}
  - {type: AssignTimestamps, config: {timestamp: t}}
  - {type: MapToFields, config: {fields: {k: k}}}
  - {type: Deduplicate, windowing: {type: fixed, size: 10s}}
  - {type: ExtractWindowingInfo, config: {fields: [timestamp]}}
rows: [{k: a, timestamp: 1.0}, {k: b, timestamp: 3.0}, {k: a, timestamp: 11.0}]
---
name: the first row of each key goes on whole
beam: false
files:
  in.json: [{v: null, id: 1, w: [1]}, {v: x, id: 1, w: [2]}, {v: y, id: 2, w: []}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - {type: Deduplicate, config: {group_by: id, event_time_duration: 1m}}
rows: [{v: null, id: 1, w: [1]}, {v: y, id: 2, w: []}]
