/* A window as the bodies of requests, each within the default limits of a Pyroscope server. */
#pragma once

#include "agent/push.h"
#include "agent/push_services.h"
#include "agent/window.h"
#include "profile/profile.h"

#define PUSH_MAX_LABEL_NAME 1024
#define PUSH_MAX_LABEL_VALUE 2048
/* A series may have 30. The rest are for sonde's own and for those that the server adds. */
#define PUSH_MAX_GIVEN_LABELS 20
#define PUSH_MAX_SAMPLES 16000
#define PUSH_MAX_DEPTH 1000
/* Unpacked. A profile may have 4 MiB, but the rate limit never lets more than 2 MB in at once. */
#define PUSH_MAX_REQUEST (1 << 20)

struct push_request {
    struct strbuf body;
    size_t unpacked_size;
};

/* All zeroes is none. */
struct push_requests {
    ARRAY(struct push_request) list;
    bool is_incomplete; /* a single frame was too large for any request */
};

/*
 * Appends one track of the window. The same window and labels always divide in the same way, so a
 * count of requests says how much of it has been sent.
 */
void push_requests_add(struct push_requests *requests, const struct push_settings *settings,
                       struct services *services, const struct window *window, enum track track,
                       const struct profile *profile);
void push_requests_free(struct push_requests *requests);

/* Of a --label, or NULL. */
const char *push_label_value(const struct push_settings *settings, const char *name);
bool push_label_is_reserved(const char *name);
