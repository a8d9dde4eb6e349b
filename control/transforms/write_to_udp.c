#include <sys/stat.h>

#include <netinet/ether.h>

#include "control/transforms/formats.h"
#include "control/transforms/transforms.h"
#include "control/transforms/udp_settings.h"

#define UNICAST_TTL 64
#define MULTICAST_TTL 1

static char *read_destination(const struct config *config, Via via)
{
    if (via == VIA__INTERFACE && strcmp(config_string(config, "interface", ""), "lo") != 0)
        config_require(config, "address", "10.0.0.1");
    char *address = udp_read_address(config, "address",
                                     via == VIA__DEVICE ? "255.255.255.255" : DEFAULT_UDP_ADDRESS);
    if (config_ok(config) && ip_is_any(ip_of(address)))
        config_fail(config, config_get(config, "address"),
                    "`address` is where the datagrams go, so it cannot be %s.", address);
    return address;
}

static ProtobufCBinaryData read_mac(const struct config *config)
{
    const char *text = config_string(config, "mac", NULL);
    struct ether_addr *mac = ARENA_NEW(config->arena, struct ether_addr);
    if (text && !ether_aton_r(text, mac))
        config_fail(config, config_get(config, "mac"),
                    "`mac` must be a MAC address such as 02:00:00:00:00:01, not '%s'.", text);
    return (ProtobufCBinaryData){text ? sizeof *mac : 0, mac->ether_addr_octet};
}

static void check_family(const struct config *config, const char *key, const char *address,
                         const UdpSink *sink)
{
    if (*address && ip_is_v4(ip_of(address)) != ip_is_v4(ip_of(sink->address)))
        config_fail(config, config_get(config, key),
                    "`%s` and `address` must both be IPv4, or both IPv6.", key);
}

static UdpSink *read_sink(struct planning *p)
{
    const struct config *config = &p->config;
    UdpSink *sink = PLAN_NEW(p->arena, UdpSink, udp_sink);
    const Attachment *attachment = sink->attachment = udp_read_attachment(p);
    sink->port = udp_read_port(config);
    sink->address = read_destination(config, attachment->via);
    sink->local_port = (uint32_t)config_int(config, "local_port", 1, UINT16_MAX, 0);
    sink->ttl =
        (uint32_t)config_int(config, "ttl", 1, UINT8_MAX,
                             ip_is_multicast(ip_of(sink->address)) ? MULTICAST_TTL : UNICAST_TTL);
    sink->gateway = udp_read_address(config, "gateway", "");
    sink->mac = read_mac(config);

    /* The kernel has settings of its own for these. */
    udp_allow(config, attachment, "gateway", WAY(DEVICE));
    udp_allow(config, attachment, "mac", WAY(DEVICE) | WAY(CAPTURE));
    udp_allow(config, attachment, "mtu", WAY(DEVICE) | WAY(CAPTURE));
    udp_allow(config, attachment, "vlan", WAY(DEVICE) | WAY(CAPTURE));
    check_family(config, "local_address", attachment->local_address, sink);
    check_family(config, "gateway", sink->gateway, sink);
    if (*sink->gateway && sink->mac.len)
        config_fail(config, config_get(config, "mac"), "give only one of `gateway` and `mac`.");
    if (*sink->gateway)
        config_require(config, "local_address", "10.0.0.2");
    return sink;
}

static bool plan_write_to_udp(struct planning *p)
{
    UdpSink *sink = read_sink(p);
    enum format_name format = format_choose(p, AS_JSON);
    if (config_ok(&p->config) && sink->attachment->via == VIA__CAPTURE) {
        const char *path = sink->attachment->name;
        const struct node *at = config_get(&p->config, "pcap");
        planning_claim(p, udp_describe(p->arena, sink->attachment), at);
        planning_replaces_file(p, path, at);
        struct stat status;
        const char *slash = strrchr(path, '/');
        if (!p->rows.unbounded && (lstat(path, &status) < 0 || S_ISREG(status.st_mode)))
            sink->temporary_path =
                arena_printf(p->arena, "%.*s%scapture", slash ? (int)(slash + 1 - path) : 0, path,
                             planning_temporary_prefix(p));
    }
    if (!config_ok(&p->config) || !format_plan_encode(p, format, MEDIUM_MESSAGES))
        return false;

    char endpoint[ENDPOINT_TEXT_MAX];
    planning_explain(p, "sends a datagram for each row to %s, through %s",
                     endpoint_format(endpoint, ip_of(sink->address), (uint16_t)sink->port),
                     udp_describe(p->arena, sink->attachment));
    planning_add(p, OPERATOR__KIND_UDP_SINK, p->rows.type, COLUMNS_ALL)->udp_sink = sink;
    return true;
}

const struct transform write_to_udp_transform = {
    .name = "WriteToUdp",
    .role = TRANSFORM_SINK,
    .keys = KEYS(UDP_KEYS, FORMAT_WRITE_KEYS, "local_port", "ttl", "gateway", "mac"),
    .plan = plan_write_to_udp,
};
