#include "record/build.h"

#include <errno.h>

#include "base/log.h"
#include "record/check.h"

const struct record_header *record_append(struct strbuf *records, const void *fixed,
                                          size_t fixed_size, const void *tail, size_t tail_size)
{
    size_t size = RECORD_ALIGN(fixed_size + tail_size);
    struct record_header *record = (void *)strbuf_reserve(records, size);

    memset(record, 0, size);
    memcpy(record, fixed, fixed_size);
    if (tail_size)
        memcpy((char *)record + fixed_size, tail, tail_size);
    record->size = size;
    records->length += size;
    return record;
}

const struct record_header *record_append_named(struct strbuf *records, const void *fixed,
                                                size_t fixed_size, const char *name)
{
    return record_append(records, fixed, fixed_size, name, strlen(name) + 1);
}

int record_send_all(const void *records, size_t size, struct record_sink *sink)
{
    for (size_t at = 0; at < size;) {
        const struct record_header *record = (const void *)((const char *)records + at);
        size_t left = size - at;

        if (left < sizeof(*record) || record->size > left || !record_check(record, record->size))
            return log_error(EBADMSG, "a probe made a malformed record; please report this");

        int error = sink->accept(sink, record);
        if (error)
            return error;
        at += record->size;
    }
    return 0;
}
