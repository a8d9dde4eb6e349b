/* Telling routers and switches of a host's groups: IGMP 3 and 2, and MLD 2 and 1. */
#pragma once

#include "dataplane/net/host.h"

#define IGMP_QUERY 0x11

/* The kinds of group record, as the wire numbers them. */
enum membership {
    MEMBERSHIP_CURRENT = 2,
    MEMBERSHIP_LEAVE = 3,
    MEMBERSHIP_JOIN = 4,
};

/* Reports every group, in the newer versions. */
void membership_report(const struct host *host, enum membership membership, struct mouth mouth);

/* Answers a query at once, in the version that it was asked in. */
void membership_answer(const struct host *host, const struct packet *query, struct mouth mouth);
