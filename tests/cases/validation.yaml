name: ValidateWithSchema checks numbers, strings and required fields
pipeline:
  transforms:
    - type: Create
      config:
        elements:
          - {id: 1, age: 0, code: éa, size: S, step: 1.5}
          - {id: 2, age: -1}
          - {id: 3, age: 150}
          - {id: 4, age: 1, code: a}
          - {id: 5, age: 1, code: abcd}
          - {id: 6, age: 1, code: a1}
          - {id: 7, age: 1, size: XL}
          - {id: 8, age: 1, step: 0.7}
          - {id: 9}
          - {id: 10, age: 149}
    - type: ValidateWithSchema
      input: Create
      config:
        error_handling: {output: bad}
        schema:
          type: object
          title: People
          required: [id, age]
          additionalProperties: false
          properties:
            id: {type: integer, description: the key}
            age: {type: integer, minimum: 0, exclusiveMaximum: 150}
            code: {type: string, minLength: 2, maxLength: 3, pattern: '^\D+$'}
            size: {type: string, enum: [S, M]}
            step: {type: number, multipleOf: 0.5}
            absent: {type: string}
    - {type: StripErrorMetadata, input: ValidateWithSchema.bad}
    - {type: MapToFields, name: Good, input: ValidateWithSchema, config: {fields: {id: id}}}
    - {type: MapToFields, name: Bad, input: StripErrorMetadata, config: {fields: {id: id}}}
    - {type: WriteToJson, name: WriteGood, input: Good, config: {path: out}}
    - {type: WriteToJson, name: WriteBad, input: Bad, config: {path: errors}}
outputs:
  out: [{id: 1}, {id: 10}]
  errors: [{id: 2}, {id: 3}, {id: 4}, {id: 5}, {id: 6}, {id: 7}, {id: 8}, {id: 9}]
---
name: ValidateWithSchema checks lists, nested rows and combinations
pipeline:
  transforms:
    - type: Create
      config:
        elements:
          - {id: 1, tags: [1, 2], at: {x: 1}}
          - {id: 2, tags: [], at: {x: 1}}
          - {id: 3, tags: [1, 1], at: {x: 1}}
          - {id: 4, tags: [1, 10], at: {x: 1}}
          - {id: 5, tags: [2], at: {x: 1}}
          - {id: 6, tags: [1], at: {x: 5}}
          - {id: 7, tags: [1], at: {x: 6}}
          - {id: 8, tags: [1], at: {x: 1}}
          - {id: 9, tags: [1], at: {x: 2}}
          - {id: 10, tags: [1, 3], at: {x: 2}}
    - type: ValidateWithSchema
      input: Create
      config:
        error_handling: {output: bad}
        schema:
          type: object
          properties:
            id: {type: integer, not: {const: 8}}
            tags:
              {type: array, items: {type: integer, maximum: 9}, minItems: 1, uniqueItems: true, contains: {const: 1}}
            at:
              type: object
              properties: {x: {type: integer, oneOf: [{maximum: 1}, {multipleOf: 2}, {multipleOf: 3}]}}
          if: {properties: {id: {minimum: 9}}}
          then: {anyOf: [{properties: {tags: {minItems: 2}}}, {required: [other]}]}
    - {type: MapToFields, name: Good, input: ValidateWithSchema, config: {fields: {id: id}}}
    - {type: LogForTesting, input: ValidateWithSchema.bad}
    - {type: WriteToJson, input: Good, config: {path: out}}
rows: [{id: 1}, {id: 10}]
---
name: a row that breaks its schema is told where and how
beam: false
files:
  in.json: [{n: 1, u: {l: [1]}}, {n: x}, {n: true}, {n: 2.0}, {n: 1, u: {l: [1, -2]}}, {n: 1, z: 0}, {}]
steps:
  - {type: ReadFromJson, config: {path: in.json}}
  - type: ValidateWithSchema
    config:
      schema: >
        {"required": ["n"], "additionalProperties": false, "properties": {
          "n": {"type": "integer"}, "u": {"properties": {"l": {"items": {"minimum": 0}}}}}}
  - {type: MapToFields, config: {fields: {n: n}}}
rows: [{n: 1}, {n: 2.0}]
dead_letters:
  - {reason: schema_mismatch, msg: "field 'n': 'x' is not of type 'integer'", element: {n: x}}
  - {msg: "field 'n': True is not of type 'integer'"}
  - {msg: "field 'u.l[1]': -2 is less than the minimum of 0"}
  - {msg: "field 'z': 0 is not allowed"}
  - {msg: "field 'n' is required"}
---
name: a schema that no row could fit
steps:
  - {type: Create, config: {elements: [{a: x}]}}
  - {type: ValidateWithSchema, config: {schema: {type: object, properties: {a: {type: integer}}}}}
refused: ["field \"a\", of type string, is not of type 'integer'"]
---
name: a misspelt required field
steps:
  - {type: Create, config: {elements: [{price: 1}]}}
  - {type: ValidateWithSchema, config: {schema: {type: object, properties: {}, required: [prise]}}}
refused: ["Did you mean 'price'?"]
---
name: a misspelt keyword
beam: false
steps:
  - {type: Create, config: {elements: [{a: 1}]}}
  - {type: ValidateWithSchema, config: {schema: {properties: {a: {minimun: 1}}}}}
refused: ["Did you mean 'minimum'?"]
---
name: rows that miss the output_schema join the step's errors
pipeline:
  transforms:
    - {type: Create, config: {elements: [{a: 1}, {a: 0}, {a: 6}]}}
    - type: MapToFields
      name: Divide
      input: Create
      config:
        language: python
        fields: {q: {expression: 6 // a, output_type: integer}}
        error_handling: {output: bad}
        output_schema: {type: object, properties: {q: {type: integer, minimum: 2}}}
    - {type: WriteToJson, name: Good, input: Divide, config: {path: out}}
    - {type: StripErrorMetadata, name: Failed, input: Divide.bad}
    - {type: WriteToJson, name: Bad, input: Failed, config: {path: errors}}
outputs:
  out: [{q: 6}]
  errors: [{a: 0}, {q: 1}]
---
name: output_schema on a source
steps:
  - type: Create
    config:
      elements: [{a: 1}, {a: 2}]
      output_schema: {type: object, properties: {a: {type: integer, maximum: 1}}}
rows: [{a: 1}]
dead_letters: [{step: Create/ValidateWithSchema, element: {a: 2}}]
---
name: AssertEqual ignores order and nulls, and takes 1.0 for 1
pipeline:
  transforms:
    - {type: Create, config: {elements: [{a: 1.0, b: x}, {a: 2.5}, {a: 2.5}]}}
    - {type: AssertEqual, input: Create, config: {elements: [{a: 2.5}, {b: x, a: 1}, {a: 2.5, b: null}]}}
rows: []
---
name: AssertEqual counts repeated rows
pipeline:
  transforms:
    - {type: Create, config: {elements: [{a: 1}, {a: 1}, {a: 2}]}}
    - {type: AssertEqual, input: Create, config: {elements: [{a: 1}, {a: 2}, {a: 2}]}}
    - {type: WriteToJson, input: Create, config: {path: out}}
fails: ["1 missing (-), 1 unexpected (+)", '- {"a": 2}', '+ {"a": 1}']
---
name: dates and addresses are judged as they are written
beam: false
steps:
  - type: Create
    config:
      elements:
        - {d: "2023-01-01", ip: 10.0.0.1, n: 1}
        - {d: "2023-01-02", ip: 10.0.0.1, n: 1}
        - {d: "2023-01-01", ip: 11.0.0.1, n: 1}
        - {d: "2023-01-01", ip: 10.0.0.1, n: 2}
  - type: MapToFields
    config:
      fields:
        d: datetime.date.fromisoformat(d)
        at: datetime.datetime.fromisoformat(d)
        ips: "[ipaddress.ip_address(ip)]"
        wait: datetime.timedelta(seconds=n)
      output_schema: {type: object, properties: {at: {type: string, minLength: 19}}}
  - type: ValidateWithSchema
    config:
      schema:
        type: object
        minProperties: 4
        properties:
          d: {type: string, minLength: 1, enum: ["2023-01-01"]}
          ips: {type: array, items: {type: string, pattern: ^10}}
          wait: {type: integer, maximum: 1000000}
        anyOf: [{properties: {at: {type: string, pattern: T00}}}]
rows: [{d: "2023-01-01", at: "2023-01-01T00:00:00", ips: [10.0.0.1], wait: 1000000}]
dead_letters: [{msg: "field 'd': '2023-01-02'"}, {msg: "field 'ips[0]': '11.0.0.1'"}, {msg: "field 'wait': 2000000"}]
---
name: Partition, output_type and AssertEqual see a date as it is written
beam: false
pipeline:
  transforms:
    - {type: Create, config: {elements: [{d: "20230101"}]}}
    - type: MapToFields
      input: Create
      config:
        fields:
          d: datetime.date.fromisoformat(d)
          text: {expression: datetime.date.fromisoformat(d), output_type: string}
          us: {expression: datetime.timedelta(seconds=1), output_type: integer}
    - type: AssertEqual
      input: MapToFields
      config: {elements: [{d: "2023-01-01", text: "2023-01-01", us: 1000000}]}
    - {type: Partition, input: AssertEqual, config: {by: d, outputs: ["2023-01-01"]}}
    - {type: WriteToJson, input: Partition.2023-01-01, config: {path: out}}
rows: [{d: "2023-01-01", text: "2023-01-01", us: 1000000}]
