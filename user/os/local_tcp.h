/* The TCP connections that have both ends in this network namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct local_tcp_end {
    uint64_t inode;
    uint64_t peer_inode;
    bool was_accepted; /* its port has a listener */
};

typedef ARRAY(struct local_tcp_end) local_tcp_ends;

void local_tcp_list(local_tcp_ends *ends);

/* NULL if the socket is of another kind, or its peer is elsewhere. */
const struct local_tcp_end *local_tcp_find(const local_tcp_ends *ends, uint64_t inode);
