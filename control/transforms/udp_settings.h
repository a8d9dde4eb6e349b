/* The settings that ReadFromUdp and WriteToUdp have in common. */
#pragma once

#include "control/plan/planning.h"
#include "dataplane/base/ip.h"

#define UDP_KEYS                                                                                   \
    "port", "address", "pcap", "interface", "device", "local_address", "vlan", "mtu", "queues"

#define DEFAULT_UDP_ADDRESS "127.0.0.1"

/* A set of ways, for udp_allow(). */
#define WAY(name) (1U << VIA__##name)

Attachment *udp_read_attachment(struct planning *p);
uint32_t udp_read_port(const struct config *config);

/* An IP address, in its usual spelling. */
char *udp_read_address(const struct config *config, const char *key, const char *fallback);

/* Refuses a key unless the step goes one of those ways. */
void udp_allow(const struct config *config, const Attachment *attachment, const char *key,
               unsigned allowed);

/* For `millrace explain`: "a kernel socket", "the capture a.pcap". */
const char *udp_describe(struct arena *arena, const Attachment *attachment);
