# Nasdaq's TotalView-ITCH 5.0 comes in MoldUDP64 packets: a header, then messages with a length
# before each. For each stock and second, this writes a bar: open, high, low, close and volume.
#
# The bars are of the messages that carry a stock and a price: trades (P) and crosses (Q). Executions
# of displayed orders (E and C) name only an order, and need the book. Lost packets are not asked
# for again. Add `address`, and `device` or `interface`, for the feed's group, or `pcap` for a capture.
pipeline:
  type: chain
  transforms:
    - type: ReadFromUdp
      config:
        port: 26477
        format: BINARY
        layout:
          header:
            - {name: session, type: text, size: 10}
            - {name: first_sequence, type: u64}
            - {name: count, type: u16}
          count: count
          empty_count: 65535  # the end of the session
          length: u16
          index: place
          fields:
            - {name: kind, type: text, size: 1}
            - {name: stock_locate, type: u16}
            - {name: tracking_number, type: u16}
            - {name: nanoseconds, type: u48}  # since midnight
          variant_by: kind
          other_variants: skip
          variants:
            P:
              - {skip: 8}
              - {name: side, type: text, size: 1}
              - {name: shares, type: u32}
              - {name: stock, type: text, size: 8}
              - {name: price, type: u32, decimals: 4}
              - {name: match_number, type: u64}
            Q:
              - {name: shares, type: u64}
              - {name: stock, type: text, size: 8}
              - {name: price, type: u32, decimals: 4}
              - {name: match_number, type: u64}
              - {name: cross_type, type: text, size: 1}
    - type: Filter
      config: {language: python, keep: shares > 0}
    - type: MapToFields
      config:
        language: python
        fields:
          second: nanoseconds // 1000000000
          sequence: first_sequence + place
          stock: stock
          price: price
          shares: shares
    - type: AssignTimestamps
      config: {timestamp: second}
    - type: WindowInto
      windowing: {type: fixed, size: 1s}
    - type: Combine
      config:
        group_by: [second, stock]
        combine:
          open: {value: price, fn: first, order_by: sequence}
          high: {value: price, fn: max}
          low: {value: price, fn: min}
          close: {value: price, fn: last, order_by: sequence}
          volume: {value: shares, fn: sum}
    - type: WriteToJson
      config: {path: out/bars}
