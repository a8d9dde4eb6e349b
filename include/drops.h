/* The places where a packet can be lost before it becomes a row, or after it was one. */
#pragma once

enum drop {
    DROP_SOCKET_FULL,
    DROP_COUNT,
};

struct drop_name {
    const char *key;  /* for --format json */
    const char *text; /* for people */
};

static const struct drop_name drop_names[DROP_COUNT] = {
    [DROP_SOCKET_FULL] = {"socketFull", "the kernel's socket buffer was full"},
};
