name: a def with assignments and branches
steps:
  - {type: Create, config: {elements: [{line: "GET /a 200"}, {line: "PUT /b 503"}, {line: "?"}]}}
  - type: MapToFields
    config:
      language: python
      fields:
        verdict:
          callable: |
            import re
            def verdict(row):
                found = re.match(r'(?P<verb>[A-Z]+) \S+ (\d+)', row.line)
                if not found:
                    return 'unreadable'
                status = int(found.group(2))
                if status >= 500:
                    word = 'failed'
                else:
                    word = 'passed'
                return '%s %s' % (found.group('verb'), word)
rows: [{verdict: GET passed}, {verdict: PUT failed}, {verdict: unreadable}]
---
name: a datetime is an event time
beam: false
steps:
  - {type: Create, config: {elements: [{at: "01/01/1970 02:00 +0200"}, {at: "01/01/1970 00:59 Z"}, {at: "01/01/1970 01:00 Z"}]}}
  - type: AssignTimestamps
    config: {timestamp: "datetime.datetime.strptime(at, '%d/%m/%Y %H:%M %z')"}
  - {type: WindowInto, windowing: {type: fixed, size: 1h}}
  - {type: MapToFields, config: {fields: {key: 1}}}
  - {type: Combine, config: {group_by: key, combine: {n: {value: key, fn: count}}}}
rows: [{key: 1, n: 2}, {key: 1, n: 1}]
---
name: dates and networks are grouped by, stay what they are, and are written as text
beam: false
steps:
  - type: Create
    config:
      elements: [{ts: 1, ip: 10.0.0.1}, {ts: 7200, ip: 10.0.0.2}, {ts: 86400, ip: 10.0.1.1}]
  - type: MapToFields
    config:
      fields:
        at: datetime.datetime.fromtimestamp(ts, datetime.timezone(datetime.timedelta(hours=-5 * (ts == 7200))))
        day: datetime.datetime.fromtimestamp(ts).date()
        net: ipaddress.ip_network(ip + '/24', strict=False)
  - {type: Combine, config: {group_by: [day, net], combine: {last: {value: at, fn: max}}}}
  - type: MapToFields
    config: {append: true, fields: {weekday: day.weekday(), since: last - last.replace(hour=0)}}
rows:
  - {day: "1970-01-01", net: 10.0.0.0/24, last: "1970-01-01T02:00:00+00:00", weekday: 3, since: 7200000000}
  - {day: "1970-01-02", net: 10.0.1.0/24, last: "1970-01-02T00:00:00+00:00", weekday: 4, since: 0}
---
name: a field hides the module of its name, and a callable can be a function's name
beam: false
steps:
  - {type: Create, config: {elements: [{re: " é "}]}}
  - {type: MapToFields, config: {fields: {re: re.strip(), all: {callable: json.dumps}}}}
rows: [{re: é, all: '{"re": " \u00e9 "}'}]
---
name: a runaway match fails its row
beam: false
steps:
  - {type: Create, config: {elements: [{n: 3}, {n: 60}]}}
  - {type: Filter, config: {keep: "not re.fullmatch('(a|aa)+', 'a' * n + '!')"}}
rows: [{n: 3}]
dead_letters: [{msg: backtracks too much}]
---
name: a match that only goes deep succeeds
beam: false
steps:
  - {type: Create, config: {elements: [{n: 100000}]}}
  - {type: Filter, config: {keep: "re.fullmatch('(a|b)*', 'ab' * n)"}}
rows: [{n: 100000}]
---
name: a comprehension of any length, up to the limit on a value
beam: false
steps:
  - {type: Create, config: {elements: [{n: 3}, {n: 2500}, {n: 0}, {n: 100000}]}}
  - type: MapToFields
    config: {fields: {total: sum(i * n for i in range(n)), size: "len(['x' * 1000 for _ in range(n)])"}}
rows: [{total: 9, size: 3}, {total: 7809375000, size: 2500}, {total: 0, size: 0}]
dead_letters: [{msg: larger than the limit}]
---
name: a hash picks a bucket
steps:
  - {type: Create, config: {elements: [{s: a}, {s: b}]}}
  - type: MapToFields
    config:
      language: python
      fields:
        bucket:
          callable: |
            import hashlib
            def bucket(row):
                return int(hashlib.md5(row.s.encode()).hexdigest(), 16) % 1000
rows: [{bucket: 497}, {bucket: 343}]
---
name: timedeltas combine as microseconds, and addresses as numbers
beam: false
steps:
  - {type: Create, config: {elements: [{k: a, n: 9}, {k: a, n: 10}]}}
  - type: MapToFields
    config: {fields: {k: k, wait: datetime.timedelta(seconds=n), ip: "ipaddress.ip_address(f'0.0.0.{n}')"}}
  - type: Combine
    config:
      group_by: k
      combine:
        total: {fn: sum, value: wait}
        mean: {fn: mean, value: wait}
        median: {fn: median, value: wait}
        most: {fn: max, value: int(ip)}
        last: {fn: last, value: ip, order_by: ip.packed}
  - {type: MapToFields, config: {append: true, fields: {seconds: total.total_seconds()}}}
rows: [{k: a, total: 19000000, mean: 9500000.0, median: 9500000.0, most: 10, last: 0.0.0.10, seconds: 19.0}]
---
name: the greatest address is refused, with a conversion that works
beam: false
steps:
  - {type: Create, config: {elements: [{k: a, ip: 10.0.0.1}]}}
  - {type: Combine, config: {group_by: k, combine: {most: {fn: max, value: ipaddress.ip_address(ip)}}}}
refused: ["`value: int(x)`"]
---
name: the bounds of the global window in microseconds
beam: false
steps:
  - {type: Create, config: {elements: [{k: a, n: 1}]}}
  - {type: Combine, config: {group_by: k, combine: {n: sum}}}
  - {type: ExtractWindowingInfo}
  - type: MapToFields
    config: {fields: {start: window_start.micros, end: window_end.micros, at: timestamp.micros}}
rows: [{start: -9223372036854775000, end: 9223371950454775000, at: 253402300800000000}]
---
name: a hash is kept as an integer
steps:
  - {type: Create, config: {elements: [{s: a}, {s: b}]}}
  - type: MapToFields
    config:
      language: python
      fields:
        parts:
          callable: |
            import hashlib
            def parts(row):
                n = int(hashlib.sha256(row.s.encode()).hexdigest(), 16)
                return f'{n % 10} {n % -7} {n}'
rows:
  - {parts: "9 -6 91634880152443617534842621287039938041581081254914058002978601050179556493499"}
  - {parts: "5 -1 28106838057724633541991236405213533498809717615002287594759165789551252471965"}
