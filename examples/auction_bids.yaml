# Bids arrive as JSON datagrams on a DPDK port. For each auction and each ten seconds of event
# time, this writes how many bids there were, and the highest. `make demo` runs it.
#
# The port is a memif, which needs no NIC and no privileges. Give `device` a PCI address to use a
# NIC, or leave it out to listen on an ordinary socket.
pipeline:
  type: chain
  transforms:
    - type: ReadFromUdp
      config:
        device: net_memif0,role=server,socket=/tmp/bids.sock
        port: 9000
        format: JSON
        schema:
          type: object
          properties:
            auction: {type: integer}
            price: {type: integer}
            ts: {type: integer}
          required: [auction, price, ts]
    - type: AssignTimestamps
      config: {language: python, timestamp: ts / 1000}
    - type: WindowInto
      windowing: {type: fixed, size: 10s}
    - type: Combine
      config:
        group_by: auction
        combine:
          bids: {value: price, fn: count}
          top: {value: price, fn: max}
    - type: WriteToJson
      config: {path: out/top}
