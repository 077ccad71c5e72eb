/* HTTP and TLS through libcurl, which is loaded only here: it brings some thirty libraries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strbuf.h"

#define HTTP_MAX_REPLY 1024

struct http_request {
    const char *url;
    const char *const *headers; /* whole lines, up to a NULL */
    const struct strbuf *body;
    const char *ca_file; /* trusted instead of the system's authorities; or NULL */
    bool avoids_proxy;   /* whatever the environment says */
    uint64_t timeout_ns;
};

struct http_reply {
    long status; /* 0 if no answer came */
    bool is_page;
    uint64_t retry_after_seconds;
    char text[HTTP_MAX_REPLY]; /* the start of the body, or why no answer came */
};

/* It keeps its connection between requests. */
struct http;

/* Fails with NULL. Logs. */
struct http *http_open(void);
/* Verifies the server's certificate and name, and follows no redirect. */
void http_post(struct http *http, const struct http_request *request, struct http_reply *reply);
