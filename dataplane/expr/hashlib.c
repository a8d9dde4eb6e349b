/* Python's `hashlib`, by Nettle, which unlike OpenSSL has next to nothing to do when it loads. */
#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

#include "dataplane/expr/kernel.h"

static const struct nettle_hash *const hashes[] = {&nettle_md5,    &nettle_sha1,   &nettle_sha224,
                                                   &nettle_sha256, &nettle_sha384, &nettle_sha512};

static struct value digest(struct call *call, const struct value *args)
{
    const struct nettle_hash *hash = hashes[call->kernel->variant];
    union {
        struct md5_ctx md5;
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
        struct sha512_ctx sha512;
    } context;
    char *result = arena_alloc(call->frame->arena, hash->digest_size);
    hash->init(&context);
    hash->update(&context, args[0].text.len, (const uint8_t *)args[0].text.ptr);
    hash->digest(&context, hash->digest_size, (uint8_t *)result);
    return bytes_value((struct str){result, hash->digest_size});
}

const struct kernel hashlib_kernels[] = {
    {"hashlib.md5", .row = digest, .variant = 0},
    {"hashlib.sha1", .row = digest, .variant = 1},
    {"hashlib.sha224", .row = digest, .variant = 2},
    {"hashlib.sha256", .row = digest, .variant = 3},
    {"hashlib.sha384", .row = digest, .variant = 4},
    {"hashlib.sha512", .row = digest, .variant = 5},
    {0},
};
