/* Python's `hashlib`. A hash is finished when it is made. */
#include "control/expr/functions.h"

#define MAKES_HASH .logical = LOGICAL__DIGEST, .options = "usedforsecurity"

static Expr *compile_digest(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    Expr *bytes = expr_relabel(arena, call->args[0], LOGICAL__ONLY_ITS_KIND);
    return expr_reject_none(arena, bytes, 0, no_attribute(arena, "digest"));
}

static const struct function functions[] = {
    {"md5", {TAKES_BYTES}, MAKES_HASH},
    {"sha1", {TAKES_BYTES}, MAKES_HASH},
    {"sha224", {TAKES_BYTES}, MAKES_HASH},
    {"sha256", {TAKES_BYTES}, MAKES_HASH},
    {"sha384", {TAKES_BYTES}, MAKES_HASH},
    {"sha512", {TAKES_BYTES}, MAKES_HASH},
    {0},
};

static const struct function of_hash[] = {
    {"digest", {TAKES_VALUE}, .compile = compile_digest},
    {"hexdigest", {TAKES_VALUE}, .result = KIND__STRING},
    {0},
};

const struct library hashlib_module = {"hashlib", "hashlib.", .is_module = true,
                                       .functions = functions};
const struct library hash_methods = {"hash", "hash.", .functions = of_hash};
