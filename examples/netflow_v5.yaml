# Routers export NetFlow version 5: a 24-byte header, then up to 30 flows of 48 bytes. For each
# exporter, source address and minute, this writes how many flows, packets and bytes there were.
#
# It listens on this machine only. Set `address` to hear routers, or add `pcap` to read a capture.
pipeline:
  type: chain
  transforms:
    - type: ReadFromUdp
      config:
        port: 2055
        metadata: {exporter: sender}
        format: BINARY
        layout:
          header:
            - {name: version, type: u16, value: 5}
            - {name: count, type: u16}
            - {name: uptime_ms, type: u32}
            - {name: unix_secs, type: u32}
            - {name: unix_nsecs, type: u32}
            - {name: flow_sequence, type: u32}
            - {name: engine_type, type: u8}
            - {name: engine_id, type: u8}
            - {name: sampling, type: u16}  # two bits of mode, then the interval
          count: count
          fields:
            - {name: source, type: ipv4}
            - {name: destination, type: ipv4}
            - {name: next_hop, type: ipv4}
            - {name: input_interface, type: u16}
            - {name: output_interface, type: u16}
            - {name: packets, type: u32}
            - {name: octets, type: u32}
            - {name: first_ms, type: u32}
            - {name: last_ms, type: u32}
            - {name: source_port, type: u16}
            - {name: destination_port, type: u16}
            - {skip: 1}
            - {name: tcp_flags, type: u8}
            - {name: protocol, type: u8}
            - {name: tos, type: u8}
            - {name: source_as, type: u16}
            - {name: destination_as, type: u16}
            - {name: source_mask, type: u8}
            - {name: destination_mask, type: u8}
            - {skip: 2}
    - type: MapToFields
      config:
        language: python
        fields:
          minute: unix_secs // 60 * 60
          exporter: exporter
          source: source
          packets: packets * max(sampling % 16384, 1)
          octets: octets * max(sampling % 16384, 1)
          exported: unix_secs
    - type: AssignTimestamps
      config: {timestamp: exported}
    - type: WindowInto
      windowing: {type: fixed, size: 1m}
    - type: Combine
      config:
        group_by: [minute, exporter, source]
        combine:
          flows: {value: source, fn: count}
          packets: sum
          octets: sum
    - type: WriteToCsv
      config: {path: out/talkers, suffix: .csv}
