/* The parts of the newer calls that have files of their own. */
#pragma once

#include "decode/scalars.h"

extern const struct type type_mount_request, type_mount_attributes;
/* statmount's second argument, whose capacity is its third. */
extern const struct type type_mount_status;
/* The parameter of a request is a mask to statmount, and the last id seen to listmount. */
extern const struct type type_mount_list_request;

/*
 * A structure that grows with the kernel, so that its caller states its size. The members that the
 * size leaves out are not shown. It takes the size in bytes first, and must hold no pointer.
 */
describer describe_sized;
#define SIZED(when, to, c_type, ...)                                                               \
    POINTER(describe_sized, when, &type_byte, .detail = (to), .limit = sizeof(c_type),             \
            .portable = true, .count = __VA_ARGS__)

/* pointer_begin() for a structure that is copied as bytes, then its capture if it has `least`. */
const struct capture *sized_fetch(struct call *call, const struct value *pointer, size_t least);
