#include "cmd/push_options.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>

#include "agent/push_requests.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "cmd/options.h"

#define CALL_PATH "/push.v1.PusherService/Push"
#define DEFAULT_TIMEOUT_NS (10 * NS_PER_SECOND)
#define MAX_TENANT 150
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

enum {
    OPTION_PUSH = 0x7700,
    OPTION_LABEL,
    OPTION_TENANT,
    OPTION_CREDENTIALS_FILE,
    OPTION_TOKEN_FILE,
    OPTION_CA_FILE,
    OPTION_TIMEOUT,
};

static const struct argp_option flags[] = {
    {"push", OPTION_PUSH, "URL", .doc = "Also send each window to this Pyroscope server"},
    {"label", OPTION_LABEL, "KEY=VALUE", .doc = "Add a label to all that is pushed; repeatable"},
    {"tenant", OPTION_TENANT, "ID", .doc = "Push as this tenant (X-Scope-OrgID)"},
    {"credentials-file", OPTION_CREDENTIALS_FILE, "FILE",
     .doc = "Push with the USER:PASSWORD in this file"},
    {"token-file", OPTION_TOKEN_FILE, "FILE", .doc = "Push with the bearer token in this file"},
    {"ca-file", OPTION_CA_FILE, "FILE",
     .doc = "Trust the certificates in this PEM file instead of the system's"},
    {"push-timeout", OPTION_TIMEOUT, "TIME", .doc = "How long a request may take (default 10s)"},
    {},
};

static bool is_made_of(const char *text, const char *allowed)
{
    return !text[strspn(text, allowed)];
}

static bool is_https(const char *url)
{
    return !strncasecmp(url, "https://", strlen("https://"));
}

/* Narrower than a URL may be, so that libcurl cannot take it for another host than we do. */
static bool parse_authority(char *host, bool *is_loopback)
{
    char *colon = strrchr(host, ':');
    struct in6_addr address6;
    struct in_addr address;
    uint64_t port;

    if (colon && !strchr(colon, ']')) {
        *colon = '\0';
        if (!parse_number(colon + 1, 1, UINT16_MAX, &port))
            return false;
    }
    if (*host == '[' && host[strlen(host) - 1] == ']') {
        host[strlen(host) - 1] = '\0';
        if (inet_pton(AF_INET6, host + 1, &address6) != 1)
            return false;
        *is_loopback = !memcmp(&address6, &in6addr_loopback, sizeof(address6));
        return true;
    }
    if (inet_pton(AF_INET, host, &address) == 1)
        *is_loopback = ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    else
        *is_loopback = !strcasecmp(host, "localhost");
    return *host && is_made_of(host, ALPHANUMERIC "-._");
}

/* No message repeats the URL, since one that is refused may hold a secret. */
static error_t set_url(struct push_settings *settings, const char *url)
{
    if (settings->url)
        return options_reject("--push was given twice; an agent pushes to one server");
    if (strpbrk(url, "@?#"))
        return options_reject("the URL of --push may hold no user, password or query, since every "
                              "user can read a command line; use --credentials-file or "
                              "--token-file");
    if (!is_https(url) && strncasecmp(url, "http://", strlen("http://")) != 0)
        return options_reject("the URL of --push must begin with http:// or https://");

    const char *authority = strchr(url, ':') + strlen("://"), *path = strchrnul(authority, '/');
    AUTO_FREE char *host = alloc_printf("%.*s", (int)(path - authority), authority);
    if (!parse_authority(host, &settings->is_loopback) ||
        !is_made_of(path, ALPHANUMERIC "/-._~%+=:,"))
        return options_reject("the URL of --push is malformed; write http[s]://HOST[:PORT][/PATH]");

    size_t length = (strstr(path, CALL_PATH) ?: strchr(path, '\0')) - url;
    while (url[length - 1] == '/')
        length--;
    settings->url = alloc_printf("%.*s" CALL_PATH, (int)length, url);
    return 0;
}

static bool is_printable(const char *text)
{
    for (size_t left = strlen(text); left;) {
        struct text_char next = text_next(text, left);

        if (!next.printable)
            return false;
        text += next.length;
        left -= next.length;
    }
    return true;
}

static error_t add_label(struct push_settings *settings, const char *text)
{
    const char *equals = strchr(text, '=');

    if (!equals || equals == text || !equals[1])
        return options_reject("--label %s needs a key and a value; write KEY=VALUE", text);

    AUTO_FREE char *name = alloc_printf("%.*s", (int)(equals - text), text);
    if (strlen(name) > PUSH_MAX_LABEL_NAME || strlen(equals + 1) > PUSH_MAX_LABEL_VALUE)
        return options_reject("--label %.40s is too long; a key has at most %d bytes and a value "
                              "%d",
                              name, PUSH_MAX_LABEL_NAME, PUSH_MAX_LABEL_VALUE);
    if (isdigit((unsigned char)*name) || !is_made_of(name, ALPHANUMERIC "_"))
        return options_reject("--label %s is no valid key; use letters, digits and '_', and begin "
                              "with no digit",
                              name);
    if (push_label_is_reserved(name))
        return options_reject("--label %s is reserved; choose another key", name);
    if (!is_printable(equals + 1))
        return options_reject("the value of --label %s is not printable UTF-8", name);
    if (push_label_value(settings, name))
        return options_reject("--label %s was given twice; give each key one value", name);
    if (settings->labels.count == PUSH_MAX_GIVEN_LABELS)
        return options_reject("there are too many labels; give at most %d", PUSH_MAX_GIVEN_LABELS);
    ARRAY_PUSH(&settings->labels, {TAKE(name), equals + 1});
    return 0;
}

static error_t set_tenant(struct push_settings *settings, const char *tenant)
{
    if (!*tenant || strlen(tenant) > MAX_TENANT || !is_made_of(tenant, ALPHANUMERIC "!-_.*'()") ||
        !strcmp(tenant, ".") || !strcmp(tenant, ".."))
        return options_reject("--tenant is no valid id; use at most %d letters, digits and "
                              "!-_.*'()",
                              MAX_TENANT);
    settings->tenant = tenant;
    return 0;
}

static error_t check_together(struct push_settings *settings)
{
    bool has_secret = settings->credentials_file || settings->token_file;

    if (!settings->url && (has_secret || settings->tenant || settings->ca_file ||
                           settings->labels.count || settings->timeout_ns))
        return options_reject("the flags for pushing need a server, and there is no default; add "
                              "--push URL");
    if (settings->credentials_file && settings->token_file)
        return options_reject("both --credentials-file and --token-file were given; choose one");
    if (has_secret && !is_https(settings->url) && !settings->is_loopback)
        return options_reject("credentials would cross the network unencrypted; give --push an "
                              "https:// URL");
    if (settings->ca_file && !is_https(settings->url))
        return options_reject("--ca-file does nothing without TLS; give --push an https:// URL");
    if (settings->ca_file && eaccess(settings->ca_file, R_OK))
        return options_reject("cannot read --ca-file %s: %s", settings->ca_file, strerror(errno));
    settings->timeout_ns = settings->timeout_ns ?: DEFAULT_TIMEOUT_NS;
    return 0;
}

static error_t parse_flag(int key, char *value, struct argp_state *state)
{
    struct push_settings *settings = state->input;

    switch (key) {
    case OPTION_PUSH:
        return set_url(settings, value);
    case OPTION_LABEL:
        return add_label(settings, value);
    case OPTION_TENANT:
        return set_tenant(settings, value);
    case OPTION_CREDENTIALS_FILE:
        settings->credentials_file = value;
        return 0;
    case OPTION_TOKEN_FILE:
        settings->token_file = value;
        return 0;
    case OPTION_CA_FILE:
        settings->ca_file = value;
        return 0;
    case OPTION_TIMEOUT:
        return options_duration("--push-timeout", value, &settings->timeout_ns);
    case ARGP_KEY_SUCCESS:
        return check_together(settings);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp push_parser = {flags, parse_flag};

void push_settings_free(struct push_settings *settings)
{
    ARRAY_FOREACH (label, &settings->labels)
        free(label->name);
    ARRAY_FREE(&settings->labels);
    free(settings->url);
}
