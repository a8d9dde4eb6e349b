name: a sequence leaves out its stop
beam: false
steps:
  - {type: GenerateSequence, config: {start: -1, stop: 2}}
rows: [{value: -1}, {value: 0}, {value: 1}]
---
name: an empty sequence
beam: false
steps:
  - {type: GenerateSequence, config: {start: 3, end: 3}}
rows: []
---
name: the workers share a long sequence
beam: false
steps:
  - {type: GenerateSequence, config: {stop: 1000001}}
  - {type: Combine, config: {group_by: [], combine: {n: count, value: sum}}}
rows: [{n: 1000001, value: 500000500000}]
---
name: a sequence reaches the largest integers
beam: false
steps:
  - {type: GenerateSequence, config: {start: 9223372036854775805, stop: 9223372036854775807}}
rows: [{value: 9223372036854775805}, {value: 9223372036854775806}]
---
name: a sequence with a rate is a stream that can end
beam: false
steps:
  - {type: GenerateSequence, config: {start: 0, end: 3, rate: {elements: 100, seconds: 1}}}
rows: [{value: 0}, {value: 1}, {value: 2}]
---
name: a sequence stops after its longest time
beam: false
steps:
  - {type: GenerateSequence, config: {elements_per_period: 1, period: 1h, max_read_time: 20ms}}
  - {type: Filter, config: {keep: value > 0}}
rows: []
---
name: a failed row of a sequence is a dead letter
beam: false
steps:
  - {type: GenerateSequence, config: {stop: 2}}
  - {type: MapToFields, config: {fields: {x: 1 // value}}}
rows: [{x: 1}]
dead_letters: [{reason: failed, element: {value: 0}}]
---
name: a sequence cannot run backwards
beam: false
steps:
  - {type: GenerateSequence, config: {start: 5, stop: 2}}
refused: [stop]
