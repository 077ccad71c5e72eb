/* Waiting on several descriptors. */
#include <poll.h>

#include "decode/families.h"
#include "decode/scalars.h"

static const struct constants poll_events =
    CONSTANTS("POLL???", SYM(POLLIN), SYM(POLLPRI), SYM(POLLOUT), SYM(POLLERR), SYM(POLLHUP),
              SYM(POLLNVAL), SYM(POLLRDNORM), SYM(POLLRDBAND), SYM(POLLWRNORM), SYM(POLLWRBAND),
              SYM(POLLMSG), SYM(POLLREMOVE), SYM(POLLRDHUP));

static void describe_pollfd(struct call *call, const struct value *value)
{
    const struct pollfd *entry = value->bytes;
    bool is_result = value->source == CAPTURED_AT_EXIT;

    if (is_result && !entry->revents)
        return;
    emit_open_struct(&call->emitter);
    describe_member(call, "fd", &type_fd, entry->fd);
    if (entry->fd >= 0)
        describe_member(call, is_result ? "revents" : "events", FLAGS(poll_events),
                        (uint16_t)(is_result ? entry->revents : entry->events));
    emit_close(&call->emitter);
}

static const struct type type_pollfd = OPAQUE_STRUCT(describe_pollfd, struct pollfd);

static void describe_ready(struct call *call, const struct value *result)
{
    struct value entries = value_of_argument(call, 0, call->row->args[0]);

    emit_unsigned(&call->emitter, result->bits);
    result_open_note(call, ", ");
    if (result->bits)
        describe_elements_at(call, &entries, CAPTURED_AT_EXIT,
                             pointer_count(call, &entries, CAPTURED_AT_EXIT));
    else
        emit_word(&call->emitter, "Timeout");
    emit_close(&call->emitter);
}

const struct syscall_row poll_rows[] = {
    {"poll",
     CLASS_DESC,
     {ARRAY_OF(AT_BOTH, &type_pollfd, INT_ARG(1), .portable = true), &type_uint, &type_int},
     TYPE(describe_ready)},
    {},
};
