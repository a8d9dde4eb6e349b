#include "dataplane/expr/logical.h"

#include "dataplane/expr/ipaddress.h"
#include "dataplane/expr/moment.h"

static bool is_time(struct value value)
{
    return value.logical >= LOGICAL__DATETIME && value.logical <= LOGICAL__TIMEZONE;
}

static bool is_address(struct value value)
{
    return value.logical == LOGICAL__IP_ADDRESS || value.logical == LOGICAL__IP_NETWORK;
}

enum order logical_compare(struct value a, struct value b)
{
    if (a.logical != b.logical)
        return ORDER_INCOMPARABLE;
    if (is_time(a))
        return moment_compare(a, b);
    if (is_address(a))
        return address_compare(a, b);
    return str_equal(a.text, b.text) ? ORDER_EQUAL : ORDER_INCOMPARABLE;
}

void logical_put_repr(struct buffer *out, struct value value)
{
    if (is_time(value))
        moment_put_repr(out, value);
    else if (is_address(value))
        address_put_repr(out, value);
    else
        buffer_printf(out, "<%s object>", logical_name(value.logical));
}

void logical_put_str(struct buffer *out, struct value value)
{
    if (is_time(value))
        moment_put_str(out, value);
    else if (is_address(value))
        buffer_append(out, value.text);
    else
        logical_put_repr(out, value);
}
