/*
 * The yardstick for receiving: a DPDK loop that only counts frames and frees them. It shares
 * nothing with the engine but the way that DPDK is started, so that both have the same pages.
 */
#include <inttypes.h>
#include <rte_cycles.h>
#include <rte_ethdev.h>
#include <sched.h>

#include "dataplane/net/eal.h"
#include "include/bounds.h"

#define BURST 32
#define DESCRIPTORS 1024
#define MBUFS 8191
#define QUIET_MS 250

static const char usage[] =
    "usage: bare_rx DEVICE [CPU]\n"
    "Says \"ready\" on standard error, receives until the frames stop for a quarter of a second,\n"
    "and prints how many came, and the time from the first to the last.\n";

static bool start_port(const char *device, uint16_t *port, struct error *error)
{
    if (!eal_start(&device, 1, 64 * MIB, error) || !eal_find_port(device, port, error))
        return false;
    struct rte_mempool *pool = rte_pktmbuf_pool_create("rx", MBUFS, RTE_MEMPOOL_CACHE_MAX_SIZE, 0,
                                                       RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
    unsigned node = (unsigned)rte_eth_dev_socket_id(*port);
    if (!pool || rte_eth_dev_configure(*port, 1, 1, &(struct rte_eth_conf){0}) ||
        rte_eth_rx_queue_setup(*port, 0, DESCRIPTORS, node, NULL, pool) ||
        rte_eth_tx_queue_setup(*port, 0, DESCRIPTORS, node, NULL) || rte_eth_dev_start(*port))
        return eal_fail(error, "cannot start %s", device);
    rte_eth_promiscuous_enable(*port);
    return true;
}

static bool pin(const char *cpu, struct error *error)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(strtoul(cpu, NULL, 10), &set);
    return sched_setaffinity(0, sizeof set, &set) == 0 ||
           error_set(error, "cannot run on CPU %s: %m", cpu);
}

static void receive(uint16_t port)
{
    struct rte_mbuf *mbufs[BURST];
    uint64_t quiet = rte_get_tsc_hz() * QUIET_MS / 1000;
    uint64_t packets = 0;
    uint64_t packets_at_last = 0;
    uint64_t first = 0;
    uint64_t last = 0;

    /* The clock is read only while the ring is empty. */
    for (;;) {
        uint16_t count = rte_eth_rx_burst(port, 0, mbufs, BURST);
        if (count) {
            rte_pktmbuf_free_bulk(mbufs, count);
            packets += count;
        } else if (!packets) {
            first = rte_rdtsc();
        } else if (packets != packets_at_last) {
            packets_at_last = packets;
            last = rte_rdtsc();
        } else if (rte_rdtsc() - last > quiet) {
            break;
        }
    }
    printf("{\"packets\":%" PRIu64 ",\"seconds\":%.6f}\n", packets,
           (double)(last - first) / (double)rte_get_tsc_hz());
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3 || argv[1][0] == '-') {
        fputs(usage, stderr);
        return 2;
    }
    struct error error = {0};
    uint16_t port;
    if (!start_port(argv[1], &port, &error) || (argc == 3 && !pin(argv[2], &error))) {
        fprintf(stderr, "bare_rx: %s\n", error.message);
        return 1;
    }
    fputs("ready\n", stderr);
    receive(port);
    return 0;
}
