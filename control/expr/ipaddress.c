/* Python's `ipaddress`. */
#include "control/expr/functions.h"

#define MAKES_NETWORK .logical = LOGICAL__IP_NETWORK, .optional = 1, .keywords = "address strict"

static const struct function functions[] = {
    {"ip_address", {TAKES_VALUE}, .logical = LOGICAL__IP_ADDRESS},
    {"IPv4Address", {TAKES_VALUE}, .logical = LOGICAL__IP_ADDRESS},
    {"IPv6Address", {TAKES_VALUE}, .logical = LOGICAL__IP_ADDRESS},
    {"ip_network", {TAKES_VALUE, TAKES_ANY}, MAKES_NETWORK},
    {"IPv4Network", {TAKES_VALUE, TAKES_ANY}, MAKES_NETWORK},
    {"IPv6Network", {TAKES_VALUE, TAKES_ANY}, MAKES_NETWORK},
    {0},
};

static const struct function of_address[] = {
    {"is_global", {TAKES_VALUE}, KIND__BOOL, .is_property = true},
    {"is_link_local", {TAKES_VALUE}, KIND__BOOL, .is_property = true},
    {"is_loopback", {TAKES_VALUE}, KIND__BOOL, .is_property = true},
    {"is_multicast", {TAKES_VALUE}, KIND__BOOL, .is_property = true},
    {"is_private", {TAKES_VALUE}, KIND__BOOL, .is_property = true},
    {"is_reserved", {TAKES_VALUE}, KIND__BOOL, .is_property = true},
    {"is_unspecified", {TAKES_VALUE}, KIND__BOOL, .is_property = true},
    {"packed", {TAKES_VALUE}, KIND__BYTES, .is_property = true},
    {"version", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {0},
};

static const struct function of_network[] = {
    {"broadcast_address", {TAKES_VALUE}, .logical = LOGICAL__IP_ADDRESS, .is_property = true},
    {"netmask", {TAKES_VALUE}, .logical = LOGICAL__IP_ADDRESS, .is_property = true},
    {"network_address", {TAKES_VALUE}, .logical = LOGICAL__IP_ADDRESS, .is_property = true},
    {"num_addresses", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"prefixlen", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"version", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {0},
};

const struct library ipaddress_module = {"ipaddress", "ipaddress.", .is_module = true,
                                         .functions = functions};
const struct library address_methods = {"ip_address", "ip.", .functions = of_address};
const struct library network_methods = {"ip_network", "ip.", .functions = of_network};
