#pragma once

#include <sys/uio.h>

#include "decode/scalars.h"

/* An iovec with the bytes that it points to, and one with only their address. */
extern const struct type type_iovec, type_iovec_address;

/* Shows an array of type_iovec. After a read, only as many bytes as the result says are data. */
describer describe_iovecs;
/* The same where the caller knows how many bytes were transferred; UINT64_MAX for all. */
void describe_iovecs_holding(struct call *call, const struct value *pointer, uint64_t total);

#define IOVECS(when, ...) POINTER(describe_iovecs, when, &type_iovec, .count = __VA_ARGS__)
