#include "control/transforms/compression.h"

bool compression_given(const struct config *config, Compression *compression)
{
    enum {
        AUTO = COMPRESSION__ZSTD + 1,
        NONE
    };
    int choice = config_choice(config, "compression",
                               KEYS("uncompressed", "gzip", "zstd", "auto", "none"), AUTO);
    if (choice != AUTO)
        *compression = choice == NONE ? COMPRESSION__UNCOMPRESSED : (Compression)choice;
    return choice != AUTO;
}
