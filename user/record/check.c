#include "record/check.h"

#include "base/cursor.h"
#include "sonde/syscall_record.h"

static bool ends_in_string(const void *bytes, size_t size, size_t fixed_size)
{
    struct cursor cursor = cursor_over(bytes, size);

    cursor_take(&cursor, fixed_size);
    return cursor_string(&cursor) != NULL;
}

bool record_check(const void *bytes, size_t size)
{
    const struct record_header *header = bytes;

    if (size < sizeof(*header) || header->size != size || size % RECORD_ALIGNMENT)
        return false;

    switch (header->kind) {
    case RECORD_LOST:
        return size >= sizeof(struct lost_record);
    case RECORD_CLOCK:
        return size >= sizeof(struct clock_record);
    case RECORD_SYSCALL:
    case RECORD_SYSCALL_ENTERED:
    case RECORD_SYSCALL_DATA:
        return size >= sizeof(struct syscall_record);
    case RECORD_SIGNAL:
        return size >= sizeof(struct signal_record);
    case RECORD_THREAD_BEGAN:
    case RECORD_THREAD_ENDED:
        return size >= sizeof(struct thread_record);
    case RECORD_SYSCALL_SUMMARY:
        return size >= sizeof(struct summary_record);
    case RECORD_FUNCTION_SUMMARY:
        return ends_in_string(bytes, size, sizeof(struct summary_record));
    default:
        return true;
    }
}
