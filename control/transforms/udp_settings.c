#include "control/transforms/udp_settings.h"

#include <ctype.h>

#define DEFAULT_MTU 1500
#define LEAST_MTU 576
#define MOST_MTU 16000
#define MOST_VLAN 4094
#define MOST_QUEUES 255

static const struct {
    const char *key;
    const char *noun;
} ways[] = {
    [VIA__SOCKET] = {NULL, "a kernel socket"},
    [VIA__INTERFACE] = {"interface", "the kernel interface"},
    [VIA__DEVICE] = {"device", "the DPDK device"},
    [VIA__CAPTURE] = {"pcap", "the capture"},
};

/* DPDK names a NIC by its whole address in lower case, where lspci leaves the domain out. */
static char *spell_device(const struct config *config, char *text)
{
    size_t length = strcspn(text, ",");
    const char *first = memchr(text, ':', length);
    if (!first) {
        if (!str_starts_with(str_of(text), STR("net_")))
            config_fail(config, config_get(config, "device"),
                        "`device` is a PCI address such as 0000:3b:00.0, or a DPDK virtual device "
                        "such as net_memif0. For a kernel interface, write `interface: %s`.",
                        text);
        return text;
    }
    for (size_t i = 0; i < length; i++)
        text[i] = (char)tolower((unsigned char)text[i]);
    return first == memrchr(text, ':', length) ? arena_printf(config->arena, "0000:%s", text)
                                               : text;
}

static void read_way(const struct config *config, Attachment *attachment)
{
    for (Via via = VIA__INTERFACE; via < LENGTH_OF(ways); via++) {
        const struct node *node = config_get(config, ways[via].key);
        if (!node)
            continue;
        if (attachment->via != VIA__SOCKET)
            config_fail(config, node, "give only one of `%s` and `%s`.", ways[attachment->via].key,
                        ways[via].key);
        attachment->via = via;
        attachment->name =
            arena_string(config->arena, str_of(config_string(config, ways[via].key, "")));
        if (!*attachment->name)
            config_fail(config, node, "`%s` is empty.", ways[via].key);
    }
    if (attachment->via == VIA__DEVICE)
        attachment->name = spell_device(config, attachment->name);
}

Attachment *udp_read_attachment(struct planning *p)
{
    const struct config *config = &p->config;
    Attachment *attachment = PLAN_NEW(p->arena, Attachment, attachment);
    read_way(config, attachment);
    attachment->local_address = udp_read_address(config, "local_address", "");
    if (*attachment->local_address && !ip_is_unicast(ip_of(attachment->local_address)))
        config_fail(config, config_get(config, "local_address"),
                    "`local_address` must be the address of one host.");
    attachment->vlan = (uint32_t)config_int(config, "vlan", 1, MOST_VLAN, 0);
    attachment->mtu = (uint32_t)config_int(config, "mtu", LEAST_MTU, MOST_MTU, DEFAULT_MTU);
    attachment->queues = (uint32_t)config_int(config, "queues", 1, MOST_QUEUES, 0);
    udp_allow(config, attachment, "queues", WAY(DEVICE));
    return attachment;
}

uint32_t udp_read_port(const struct config *config)
{
    config_require(config, "port", "9000");
    return (uint32_t)config_int(config, "port", 1, UINT16_MAX, 0);
}

char *udp_read_address(const struct config *config, const char *key, const char *fallback)
{
    const char *text = config_string(config, key, fallback);
    char *spelling = arena_zalloc(config->arena, IP_TEXT_MAX);
    struct ip_addr ip;
    if (ip_parse(strcmp(text, "localhost") == 0 ? DEFAULT_UDP_ADDRESS : text, &ip))
        ip_format(spelling, ip);
    else if (config_get(config, key))
        config_fail(config, config_get(config, key),
                    "`%s` must be an IP address such as 10.0.0.1 or fd00::1, with no port or "
                    "prefix, not '%s'.",
                    key, text);
    return spelling;
}

void udp_allow(const struct config *config, const Attachment *attachment, const char *key,
               unsigned allowed)
{
    const struct node *node = config_get(config, key);
    if (!node || allowed & 1U << attachment->via)
        return;
    const char *list = NULL;
    for (Via via = VIA__SOCKET; via < LENGTH_OF(ways); via++) {
        if (!(allowed & 1U << via))
            continue;
        const char *way =
            ways[via].key ? arena_printf(config->arena, "`%s`", ways[via].key) : ways[via].noun;
        list = list ? arena_printf(config->arena, "%s or %s", list, way) : way;
    }
    config_fail(config, node, "`%s` goes only with %s. Remove it.", key, list);
}

const char *udp_describe(struct arena *arena, const Attachment *attachment)
{
    return arena_printf(arena, "%s%s%s", ways[attachment->via].noun, *attachment->name ? " " : "",
                        attachment->name);
}
