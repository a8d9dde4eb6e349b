#include "dataplane/base/ip.h"

#include <arpa/inet.h>
#include <stdio.h>

bool ip_parse(const char *text, struct ip_addr *ip)
{
    *ip = ip_from_v4(0);
    return inet_pton(AF_INET, text, &ip->words[3]) == 1 || inet_pton(AF_INET6, text, ip) == 1;
}

struct ip_addr ip_of(const char *text)
{
    struct ip_addr ip;
    return ip_parse(text, &ip) ? ip : (struct ip_addr){0};
}

const char *ip_format(char out[IP_TEXT_MAX], struct ip_addr ip)
{
    if (!ip_is_v4(ip))
        return inet_ntop(AF_INET6, &ip, out, IP_TEXT_MAX);

    /* This may run for every row, and inet_ntop() goes through sprintf(). */
    char *end = out;
    for (size_t i = 12; i < 16; i++) {
        unsigned byte = ip.bytes[i];
        if (byte >= 100)
            *end++ = (char)('0' + byte / 100);
        if (byte >= 10)
            *end++ = (char)('0' + byte / 10 % 10);
        *end++ = (char)('0' + byte % 10);
        *end++ = '.';
    }
    end[-1] = '\0';
    return out;
}

const char *endpoint_format(char out[ENDPOINT_TEXT_MAX], struct ip_addr ip, uint16_t port)
{
    char text[IP_TEXT_MAX];
    snprintf(out, ENDPOINT_TEXT_MAX, ip_is_v4(ip) ? "%s:%u" : "[%s]:%u", ip_format(text, ip), port);
    return out;
}
