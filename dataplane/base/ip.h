/* IP addresses of both families, in one type. */
#pragma once

#include <netinet/in.h>

#include "dataplane/base/base.h"

/* In network order. An IPv4 address is mapped, as ::ffff:a.b.c.d. Zero is ::, for any address. */
struct ip_addr {
    union {
        uint8_t bytes[16];
        uint32_t words[4];
    };
};

#define IP_TEXT_MAX 46
#define ENDPOINT_TEXT_MAX (IP_TEXT_MAX + 8)

static inline struct ip_addr ip_from_v4(uint32_t network_order)
{
    return (struct ip_addr){.words = {0, 0, htonl(0xffff), network_order}};
}

static inline bool ip_is_v4(struct ip_addr ip)
{
    return !ip.words[0] && !ip.words[1] && ip.words[2] == htonl(0xffff);
}

static inline bool ip_equal(struct ip_addr a, struct ip_addr b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* :: or 0.0.0.0. */
static inline bool ip_is_any(struct ip_addr ip)
{
    return ip_equal(ip, (struct ip_addr){0}) || ip_equal(ip, ip_from_v4(0));
}

static inline struct ip_addr ip_any_like(struct ip_addr ip)
{
    return ip_is_v4(ip) ? ip_from_v4(0) : (struct ip_addr){0};
}

static inline bool ip_is_multicast(struct ip_addr ip)
{
    return ip_is_v4(ip) ? ip.bytes[12] >> 4 == 0xe : ip.bytes[0] == 0xff;
}

static inline bool ip_is_unicast(struct ip_addr ip)
{
    return !ip_is_any(ip) && !ip_is_multicast(ip) && !ip_equal(ip, ip_from_v4(UINT32_MAX));
}

bool ip_parse(const char *text, struct ip_addr *ip);

/* For text that is known to be an address, or to be empty, which gives ::. */
struct ip_addr ip_of(const char *text);

/* These return `out`. An endpoint is "10.0.0.1:9000" or "[::1]:9000". */
const char *ip_format(char out[IP_TEXT_MAX], struct ip_addr ip);
const char *endpoint_format(char out[ENDPOINT_TEXT_MAX], struct ip_addr ip, uint16_t port);
