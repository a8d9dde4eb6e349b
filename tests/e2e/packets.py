"""Frames and capture files, built byte by byte and with none of the engine's code."""

import ipaddress
import struct
from pathlib import Path

PORT = 9000
SENDER = {4: "10.0.0.2", 6: "fd00::2"}
RECEIVER = {4: "10.0.0.1", 6: "fd00::1"}
SENDER_MAC = bytes.fromhex("020000000002")
RECEIVER_MAC = bytes.fromhex("020000000001")
START = 1_700_000_000

ICMP, IGMP, UDP, ICMPV6 = 1, 2, 17, 58
HOP_BY_HOP, ROUTING, FRAGMENT, DESTINATION_OPTIONS = 0, 43, 44, 60
LOOPBACK, ETHERNET, RAW_IP, COOKED_V1, COOKED_V2 = 0, 1, 101, 113, 276


def packed(address):
    return ipaddress.ip_address(address).packed


def checksum(data):
    total = sum(struct.unpack(f"!{(len(data) + 1) // 2}H", data + b"\0" * (len(data) % 2)))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return ~total & 0xFFFF


def with_checksum(message, at, covered=b""):
    return message[:at] + struct.pack("!H", checksum(covered + message)) + message[at + 2 :]


def pseudo_header(source, destination, protocol, length):
    return packed(source) + packed(destination) + struct.pack("!HH", protocol, length)


def udp(payload, version=4, port=PORT, to=None):
    message = struct.pack("!HHHH", 1234, port, 8 + len(payload), 0) + payload
    pseudo = pseudo_header(SENDER[version], to or RECEIVER[version], UDP, len(message))
    return with_checksum(message, 6, pseudo)


def ipv4(body, protocol=UDP, to=None, options=b"", ident=0, offset=0, more=False):
    size = 20 + len(options)
    fragment = more << 13 | offset // 8
    header = struct.pack(
        "!BxHHHBBxx", 0x40 | size // 4, size + len(body), ident, fragment, 64, protocol
    )
    return (
        with_checksum(header + packed(SENDER[4]) + packed(to or RECEIVER[4]) + options, 10) + body
    )


def ipv6(body, protocol=UDP, to=None, extensions=()):
    for extension in reversed(extensions):
        body, protocol = bytes([protocol]) + bytes(7) + body, extension
    header = struct.pack("!IHBB", 6 << 28, len(body), protocol, 255)
    return header + packed(SENDER[6]) + packed(to or RECEIVER[6]) + body


def datagram(payload, version=4, port=PORT, to=None, **headers):
    return (ipv4 if version == 4 else ipv6)(udp(payload, version, port, to), to=to, **headers)


def fragments(payload, version=4, port=PORT, ident=1, size=1448):
    message = udp(payload, version, port)
    packets = []
    for offset in range(0, len(message), size):
        piece, more = message[offset : offset + size], offset + size < len(message)
        if version == 4:
            packets.append(ipv4(piece, ident=ident, offset=offset, more=more))
        else:
            packets.append(ipv6(struct.pack("!BxHI", UDP, offset | more, ident) + piece, FRAGMENT))
    return packets


def frame(packet, link=ETHERNET, vlans=(), ether_type=None):
    v4 = packet[0] >> 4 == 4
    kind = struct.pack("!H", ether_type or (0x0800 if v4 else 0x86DD))
    for depth, vlan in enumerate(reversed(vlans)):
        kind = struct.pack("!HH", 0x88A8 if depth else 0x8100, vlan) + kind
    header = {
        ETHERNET: RECEIVER_MAC + SENDER_MAC + kind,
        LOOPBACK: struct.pack("<I", 2 if v4 else 30),
        RAW_IP: b"",
        COOKED_V1: bytes(14) + kind,
        COOKED_V2: kind + bytes(18),
    }[link]
    return header + packet


def pcap(frames, link=ETHERNET, snap=262144, order="<", nano=False):
    """Frame N is stamped N quarters of a second after START."""
    out = [struct.pack(order + "IHH8xII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, snap, link)]
    quarter = 250_000_000 if nano else 250_000
    for n, whole in enumerate(frames):
        time = (START + n // 4, n % 4 * quarter)
        out += [struct.pack(order + "IIII", *time, len(whole[:snap]), len(whole)), whole[:snap]]
    return b"".join(out)


def pcapng(frames_with_links, order="<"):
    """An interface for each link type, in nanoseconds, with the same times as pcap() gives."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        size = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + size + body + size

    out = [block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))]
    links = []
    for n, (whole, link) in enumerate(frames_with_links):
        if link not in links:
            links.append(link)
            out += [
                block(1, struct.pack(order + "HxxIHHB3x", link, 0, 9, 1, 9)),
                block(4, bytes(4)),
            ]
        high, low = divmod(START * 10**9 + n * 250_000_000, 1 << 32)
        header = struct.pack(order + "5I", links.index(link), high, low, len(whole), len(whole))
        out.append(block(6, header + whole))
    return b"".join(out)


def read_pcap(path):
    """The frames that are there so far."""
    data = Path(path).read_bytes() if Path(path).exists() else b""
    frames, at = [], 24
    while at + 16 <= len(data):
        end = at + 16 + struct.unpack_from("<I", data, at + 8)[0]
        if end <= len(data):
            frames.append(data[at + 16 : end])
        at = end
    return frames
