/* Python's `ipaddress`. */
#include "dataplane/expr/ipaddress.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "dataplane/base/ip.h"
#include "dataplane/expr/kernel.h"

typedef unsigned __int128 address_bits;

/* An address is a network with no host bits. */
struct network {
    address_bits address;
    unsigned width; /* 32 or 128; 0 for what is not an address */
    unsigned prefix;
};

#define V4(a, b, c, d, prefix)                                                                     \
    {                                                                                              \
        (uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d), 32, prefix                               \
    }
#define V6(first, second, prefix)                                                                  \
    {                                                                                              \
        (address_bits)((uint32_t)(first) << 16 | (second)) << 96, 128, prefix                      \
    }
#define V4_MAPPED                                                                                  \
    {                                                                                              \
        (address_bits)0xffff << 32, 128, 96                                                        \
    }

static address_bits host_mask(struct network network)
{
    unsigned count = network.width - network.prefix;
    return count ? ~(address_bits)0 >> (128 - count) : 0;
}

static bool holds(struct network outer, struct network inner)
{
    return outer.width == inner.width && outer.prefix <= inner.prefix &&
           (inner.address & ~host_mask(outer)) == outer.address;
}

static struct network address_of_bytes(const void *bytes, size_t size)
{
    struct network network = {.width = 8 * (unsigned)size, .prefix = 8 * (unsigned)size};
    for (size_t i = 0; i < size; i++)
        network.address = network.address << 8 | ((const uint8_t *)bytes)[i];
    return network;
}

static struct network parse_address(struct str text)
{
    char terminated[IP_TEXT_MAX] = {0};
    uint8_t bytes[16];
    if (text.len >= sizeof terminated || memchr(text.ptr, '\0', text.len))
        return (struct network){0};
    memcpy(terminated, text.ptr, text.len);
    if (inet_pton(AF_INET, terminated, bytes) == 1)
        return address_of_bytes(bytes, 4);
    return address_of_bytes(bytes, inet_pton(AF_INET6, terminated, bytes) == 1 ? 16 : 0);
}

/* A length, or for IPv4 a net mask or a host mask. More than `width` if it is none of them. */
static unsigned parse_prefix(struct str text, unsigned width)
{
    unsigned length = 0;
    size_t at = 0;
    for (; at < text.len && length <= width && isdigit((uint8_t)text.ptr[at]); at++)
        length = length * 10 + (unsigned)(text.ptr[at] - '0');
    if (at && at == text.len)
        return length;
    struct network mask = parse_address(text);
    uint32_t bits = (uint32_t)mask.address, hosts = (~bits & -bits) ? bits : ~bits;
    bool is_mask = width == 32 && mask.width == 32 && !(hosts & (hosts + 1));
    return is_mask ? 32 - (unsigned)__builtin_popcount(hosts) : width + 1;
}

static struct network parse_network(struct str text)
{
    const char *slash = memchr(text.ptr, '/', text.len);
    if (!slash)
        return parse_address(text);
    struct network network = parse_address(str_between(text.ptr, slash));
    network.prefix = parse_prefix(str_between(slash + 1, text.ptr + text.len), network.width);
    return network.prefix <= network.width ? network : (struct network){0};
}

static unsigned hextet(address_bits address, int index)
{
    return (uint16_t)(address >> (112 - 16 * index));
}

/* Not inet_ntop(), which writes the end of some addresses as IPv4. */
static void put_ipv6(struct buffer *out, address_bits address)
{
    int gap = -1, gap_length = 1;
    for (int i = 0, run = 0; i < 8; i++) {
        run = hextet(address, i) ? 0 : run + 1;
        if (run > gap_length) {
            gap = i + 1 - run;
            gap_length = run;
        }
    }
    for (int i = 0; i < 8; i += i == gap ? gap_length : 1) {
        if (i == gap)
            buffer_append(out, i ? STR(":") : STR("::"));
        else
            buffer_printf(out, i < 7 ? "%x:" : "%x", hextet(address, i));
    }
}

/* As the IP_ADDRESS or IP_NETWORK that the call gives. */
static struct value network_result(struct call *call, struct network network)
{
    struct buffer *out = call_text(call);
    char text[IP_TEXT_MAX];
    if (network.width == 32)
        buffer_append(out, str_of(ip_format(text, ip_from_v4(htonl((uint32_t)network.address)))));
    else
        put_ipv6(out, network.address);
    if (call->expr->type->logical == LOGICAL__IP_NETWORK) {
        buffer_put(out, '/');
        value_put_repr(out, int_value(network.prefix));
    }
    return call_text_value(call, VALUE_STR);
}

void address_put_repr(struct buffer *out, struct value value)
{
    buffer_printf(out, "IPv%d%s('%.*s')", parse_network(value.text).width == 32 ? 4 : 6,
                  value.logical == LOGICAL__IP_NETWORK ? "Network" : "Address",
                  STR_ARGS(value.text));
}

enum order address_compare(struct value a, struct value b)
{
    struct network x = parse_network(a.text), y = parse_network(b.text);
    if (x.width != y.width)
        return ORDER_INCOMPARABLE;
    return x.address == y.address ? ORDER_OF(x.prefix, y.prefix) : ORDER_OF(x.address, y.address);
}

/* `width` is the one that is wanted, or 0 for either. */
static struct network network_of(struct value value, bool is_network, unsigned width)
{
    if (value.kind == VALUE_STR || value.logical == LOGICAL__IP_ADDRESS ||
        value.logical == LOGICAL__IP_NETWORK)
        return (is_network ? parse_network : parse_address)(value.text);
    if (value.kind == VALUE_BYTES && (value.text.len == 4 || value.text.len == 16))
        return address_of_bytes(value.text.ptr, value.text.len);
    if (!value_is_int(value) || value.integer < 0)
        return (struct network){0};
    width = value.integer > UINT32_MAX ? 128 : MAX(width, 32);
    return (struct network){(address_bits)value.integer, width, width};
}

/* The variant is the width that is wanted. */
static struct value make(struct call *call, const struct value *args)
{
    bool is_network = call->expr->type->logical == LOGICAL__IP_NETWORK;
    unsigned width = (unsigned)call->kernel->variant;
    struct network network = network_of(args[0], is_network, width);
    if (!network.width || (width && network.width != width))
        return call_fail(call, "%s does not appear to be an %s %s", call_quote(call, args[0]),
                         !width        ? "IPv4 or IPv6"
                         : width == 32 ? "IPv4"
                                       : "IPv6",
                         is_network ? "network" : "address");
    if (network.address & host_mask(network) && (call->arg_count == 1 || value_truth(args[1])))
        return call_fail(call, "%.*s has host bits set", STR_ARGS(args[0].text));
    network.address &= ~host_mask(network);
    /* IPv4 has only one spelling. */
    if (!is_network && network.width == 32 && args[0].kind == VALUE_STR)
        return args[0];
    return network_result(call, network);
}

enum reading {
    IS_PRIVATE,
    IS_LOOPBACK,
    IS_MULTICAST,
    IS_LINK_LOCAL,
    IS_RESERVED,
    IS_UNSPECIFIED,
    IS_GLOBAL,
    READ_VERSION,
    READ_INT,
    READ_PACKED,
    READ_PREFIX,
    READ_SIZE,
    READ_FIRST,
    READ_LAST,
    READ_NETMASK,
};

/* IANA's special-purpose blocks, as Python 3.11.7 has them. A width of 0 ends each list. */
static const struct network *const blocks[] = {
    [IS_PRIVATE] = (const struct network[]){V4(10, 0, 0, 0, 8),      V4(172, 16, 0, 0, 12),
                                            V4(192, 168, 0, 0, 16),  V4(0, 0, 0, 0, 8),
                                            V4(127, 0, 0, 0, 8),     V4(169, 254, 0, 0, 16),
                                            V4(192, 0, 0, 0, 29),    V4(192, 0, 0, 170, 31),
                                            V4(192, 0, 2, 0, 24),    V4(198, 18, 0, 0, 15),
                                            V4(198, 51, 100, 0, 24), V4(203, 0, 113, 0, 24),
                                            V4(240, 0, 0, 0, 4),     V6(0, 0, 127),
                                            V6(0x100, 0, 64),        V6(0x2001, 0, 23),
                                            V6(0x2001, 0xdb8, 32),   V6(0xfc00, 0, 7),
                                            V6(0xfe80, 0, 10),       {0}},
    [IS_LOOPBACK] = (const struct network[]){V4(127, 0, 0, 0, 8), {1, 128, 128}, {0}},
    [IS_MULTICAST] = (const struct network[]){V4(224, 0, 0, 0, 4), V6(0xff00, 0, 8), {0}},
    [IS_LINK_LOCAL] = (const struct network[]){V4(169, 254, 0, 0, 16), V6(0xfe80, 0, 10), {0}},
    [IS_RESERVED] = (const struct network[]){V4(240, 0, 0, 0, 4),
                                             V6(0, 0, 3),
                                             V6(0x4000, 0, 2),
                                             V6(0x8000, 0, 2),
                                             V6(0xc000, 0, 3),
                                             V6(0xe000, 0, 4),
                                             V6(0xf000, 0, 5),
                                             V6(0xf800, 0, 6),
                                             V6(0xfe00, 0, 9),
                                             {0}},
    [IS_UNSPECIFIED] = (const struct network[]){V4(0, 0, 0, 0, 32), V6(0, 0, 128), {0}},
};

static bool is_special(struct network address, enum reading kind)
{
    if (kind == IS_PRIVATE && holds((struct network)V4_MAPPED, address))
        address = (struct network){(uint32_t)address.address, 32, 32};
    for (const struct network *block = blocks[kind]; block->width; block++)
        if (holds(*block, address))
            return true;
    return false;
}

static struct value wide_int(struct call *call, address_bits number)
{
    return number <= INT64_MAX ? int_value((int64_t)number) : call_fail(call, INT_OVERFLOW_MESSAGE);
}

static struct value packed(struct call *call, struct network address)
{
    struct buffer *out = call_text(call);
    for (unsigned left = address.width; left; left -= 8)
        buffer_put(out, (char)(address.address >> (left - 8)));
    return call_text_value(call, VALUE_BYTES);
}

static struct value read_network(struct call *call, const struct value *args)
{
    struct network network = parse_network(args[0].text);
    switch (call->kernel->variant) {
    case IS_GLOBAL:
        return bool_value(!is_special(network, IS_PRIVATE) &&
                          !holds((struct network)V4(100, 64, 0, 0, 10), network));
    case READ_VERSION:
        return int_value(network.width == 32 ? 4 : 6);
    case READ_INT:
        return wide_int(call, network.address);
    case READ_PACKED:
        return packed(call, network);
    case READ_PREFIX:
        return int_value(network.prefix);
    case READ_SIZE:
        return wide_int(call, MIN(host_mask(network), UINT64_MAX) + 1);
    case READ_FIRST:
        return network_result(call, network);
    case READ_LAST:
        network.address |= host_mask(network);
        return network_result(call, network);
    case READ_NETMASK:
        network.address = ~host_mask(network);
        return network_result(call, network);
    default:
        return bool_value(is_special(network, (enum reading)call->kernel->variant));
    }
}

static void *prepare_network(const struct call *call, struct arena *arena)
{
    if (!call->constants[1] || call->constants[1]->kind == VALUE_NONE)
        return NULL;
    struct network network = parse_network(call->constants[1]->text);
    return arena_copy(arena, &network, sizeof network);
}

static struct value contains(struct call *call, const struct value *args)
{
    const struct network *constant = call->prepared;
    return bool_value(
        holds(constant ? *constant : parse_network(args[1].text), parse_address(args[0].text)));
}

const struct kernel ipaddress_kernels[] = {
    {"ipaddress.ip_address", .row = make},
    {"ipaddress.ip_network", .row = make},
    {"ipaddress.IPv4Address", .row = make, .variant = 32},
    {"ipaddress.IPv4Network", .row = make, .variant = 32},
    {"ipaddress.IPv6Address", .row = make, .variant = 128},
    {"ipaddress.IPv6Network", .row = make, .variant = 128},
    {"ip.in", .row = contains, .prepare = prepare_network},
    {"ip.is_private", .row = read_network, .variant = IS_PRIVATE},
    {"ip.is_loopback", .row = read_network, .variant = IS_LOOPBACK},
    {"ip.is_multicast", .row = read_network, .variant = IS_MULTICAST},
    {"ip.is_link_local", .row = read_network, .variant = IS_LINK_LOCAL},
    {"ip.is_reserved", .row = read_network, .variant = IS_RESERVED},
    {"ip.is_unspecified", .row = read_network, .variant = IS_UNSPECIFIED},
    {"ip.is_global", .row = read_network, .variant = IS_GLOBAL},
    {"ip.version", .row = read_network, .variant = READ_VERSION},
    {"ip.int", .row = read_network, .variant = READ_INT},
    {"ip.packed", .row = read_network, .variant = READ_PACKED},
    {"ip.prefixlen", .row = read_network, .variant = READ_PREFIX},
    {"ip.num_addresses", .row = read_network, .variant = READ_SIZE},
    {"ip.network_address", .row = read_network, .variant = READ_FIRST},
    {"ip.broadcast_address", .row = read_network, .variant = READ_LAST},
    {"ip.netmask", .row = read_network, .variant = READ_NETMASK},
    {0},
};
