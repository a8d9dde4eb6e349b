/*
 * A device's helper thread, for what is slow or has to happen while no worker looks: it watches
 * the link, announces the host, finds its neighbours, and answers for a port that nobody reads.
 */
#pragma once

#include "dataplane/net/device.h"

struct keeper *keeper_start(struct device *device);

/* Also leaves the host's groups. */
void keeper_stop(struct keeper *keeper);
