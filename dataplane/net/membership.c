#include "dataplane/net/membership.h"

#include <netinet/icmp6.h>

/* IGMP and MLD differ only in these. An "old" message is of IGMP 2 or MLD 1. */
struct dialect {
    uint8_t protocol;
    uint8_t report_type;
    uint8_t old_report_type;
    size_t address_size;
    size_t group_at; /* in a query or an old report, where the group comes last */
    struct ip_addr routers;
};

static const struct dialect igmp = {
    IPPROTO_IGMP, 0x22, 0x16, 4, 4, {.bytes = {[10] = 0xff, 0xff, 224, 0, 0, 22}},
};
static const struct dialect mld = {
    IPPROTO_ICMPV6, 143, MLD_LISTENER_REPORT, 16, 8, {.bytes = {0xff, 0x02, [15] = 0x16}},
};

static const struct dialect *dialect_of(struct ip_addr ip)
{
    return ip_is_v4(ip) ? &igmp : &mld;
}

/* The bytes of an address that go on the wire. */
static struct str wire_form(const struct ip_addr *ip)
{
    size_t size = dialect_of(*ip)->address_size;
    return (struct str){(const char *)(ip + 1) - size, size};
}

/* Routers ignore an MLD report from any other kind of address. */
static struct ip_addr link_local_address(struct mac mac)
{
    const uint8_t *b = mac.bytes;
    return (struct ip_addr){
        .bytes = {0xfe, 0x80, [8] = b[0] ^ 2, b[1], b[2], 0xff, 0xfe, b[3], b[4], b[5]}};
}

static void report(const struct host *host, struct station group, enum membership membership,
                   bool old, struct mouth mouth)
{
    const struct dialect *dialect = dialect_of(group.ip);
    struct ip_addr destination = old ? group.ip : dialect->routers;
    struct route route = {
        .source_mac = host->mac,
        .destination_mac = mac_of_group(destination),
        .vlan = group.vlan,
        .ttl = 1,
        .router_alert = true,
        .source = dialect == &igmp ? host_address_for(host, group) : link_local_address(host->mac),
        .destination = destination,
    };

    /* A new report is 8 bytes that end in a count, then one record of 4 bytes and the group. */
    uint8_t message[12 + sizeof(struct ip_addr)] = {old ? dialect->old_report_type
                                                        : dialect->report_type};
    if (!old) {
        message[7] = 1;
        message[8] = membership;
    }
    struct str address = wire_form(&group.ip);
    char *end = mempcpy(message + (old ? dialect->group_at : 12), address.ptr, address.len);
    host_send(mouth, &route, dialect->protocol, str_between((char *)message, end));
}

void membership_report(const struct host *host, enum membership membership, struct mouth mouth)
{
    for (size_t i = 0; i < host->group_count; i++)
        report(host, host->groups[i], membership, false, mouth);
}

void membership_answer(const struct host *host, const struct packet *query, struct mouth mouth)
{
    const struct dialect *dialect = dialect_of(query->destination);
    size_t old_size = dialect->group_at + dialect->address_size;
    if (query->length < old_size)
        return;
    struct str asked = {query->payload + dialect->group_at, dialect->address_size};
    bool general = str_equal(asked, (struct str){str_nothing, asked.len});

    for (size_t i = 0; i < host->group_count; i++) {
        const struct station *group = &host->groups[i];
        if (dialect_of(group->ip) == dialect && station_on_vlan(*group, query->vlan) &&
            (general || str_equal(asked, wire_form(&group->ip))))
            report(host, (struct station){group->ip, query->vlan}, MEMBERSHIP_CURRENT,
                   query->length == old_size, mouth);
    }
}
