#include "tool/target/browser/access.h"

#include "tool/base/text.h"

#include <stdlib.h>
#include <strings.h>
#include <uv.h>

enum {
    IPV6_BYTES = 16,
    IPV4_LOOPBACK_NET = 127,
};

static bool parse_port(const char *text, int *port)
{
    size_t digits = strspn(text, "0123456789");
    long value = strtol(text, NULL, 10);
    *port = (int)TP_MIN(value, UINT16_MAX);
    return digits > 0 && text[digits] == '\0' && value <= UINT16_MAX;
}

bool tp_authority_parse(const char *text, tp_authority *authority)
{
    bool bracketed = text[0] == '[';
    const char *host = text + bracketed;
    size_t length = strcspn(host, bracketed ? "]/@ " : ":/@ ");
    if (length == 0 || length >= sizeof authority->host || (bracketed && host[length] != ']'))
        return false;
    memcpy(authority->host, host, length);
    authority->host[length] = '\0';
    authority->port = -1;

    const char *rest = host + length + bracketed;
    return *rest == '\0' || (*rest == ':' && parse_port(rest + 1, &authority->port));
}

static bool is_address(const char *host)
{
    uint8_t address[IPV6_BYTES];
    return uv_inet_pton(AF_INET, host, address) == 0 || uv_inet_pton(AF_INET6, host, address) == 0;
}

bool tp_host_is_loopback(const char *host)
{
    static const uint8_t ipv6_loopback[IPV6_BYTES] = {[IPV6_BYTES - 1] = 1};
    uint8_t address[IPV6_BYTES];
    if (uv_inet_pton(AF_INET, host, address) == 0)
        return address[0] == IPV4_LOOPBACK_NET;
    if (uv_inet_pton(AF_INET6, host, address) == 0)
        return memcmp(address, ipv6_loopback, sizeof address) == 0;
    return strcasecmp(host, "localhost") == 0 || tp_text_ends_with(host, ".localhost");
}

bool tp_access_allows_host(const tp_access *access, const char *host)
{
    tp_authority named;
    if (!tp_authority_parse(host, &named))
        return false;
    if (tp_host_is_loopback(named.host) || strcasecmp(named.host, access->listen.host) == 0)
        return true;
    /* A server opened to the network is reached by any of the machine's addresses. */
    return !tp_host_is_loopback(access->listen.host) && is_address(named.host);
}

static bool is_listed(const char *list, const char *origin)
{
    while (list && *list) {
        size_t length = strcspn(list, ",");
        size_t compared = length - (length > 0 && list[length - 1] == '/');
        if (compared > 0 && compared == strlen(origin) && strncasecmp(list, origin, compared) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

bool tp_access_allows_origin(const tp_access *access, const char *origin, const char *host)
{
    if (is_listed(access->allowed_origins, origin))
        return true;
    if (!tp_text_starts_with(origin, "http://") && !tp_text_starts_with(origin, "https://"))
        return false;
    const char *site = strstr(origin, "//") + strlen("//");
    tp_authority page;
    return tp_authority_parse(site, &page) &&
           (tp_host_is_loopback(page.host) || strcasecmp(site, host) == 0);
}
