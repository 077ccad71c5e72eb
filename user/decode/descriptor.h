/* What a call's descriptors referred to, as captured with it. */
#pragma once

#include "decode/call.h"
#include "sonde/descriptor_record.h"

/* What -y, -yy and --decode-fds show. */
enum descriptor_detail {
    DETAIL_PATH = 1 << 0,
    DETAIL_SOCKET = 1 << 1,
    DETAIL_DEVICE = 1 << 2,
    DETAIL_PIDFD = 1 << 3,
    DETAIL_ALL = (1 << 4) - 1,
};

/* The earliest capture of a descriptor from one of the two CAPTURED_DESCRIPTOR sources, or NULL. */
const struct capture *descriptor_capture(const struct call *call, enum capture_source source,
                                         int fd);

/* Appends the path as procfs would give it, less " (deleted)". False if it was not open. */
bool descriptor_add_path(struct strbuf *out, const struct capture *capture);

/* Describes the number, or with `name` the constant, and what the style shows of its file. */
void descriptor_describe(struct call *call, const struct value *value, const char *name);
