#define WALK_DESCRIPTORS

#include "decode/walk.h"

#include "base/cleanup.h"
#include "decode/table.h"
#include "sonde/capture_state.h"

struct native_walk {
    struct capture_walk walk;
    const struct plan_set *plans;
    struct memory_reader *reader;
    struct strbuf *stream;
};

static struct native_walk *native(struct capture_walk *walk)
{
    return CONTAINER_OF(walk, struct native_walk, walk);
}

/* Returns how many bytes it read, with a string's terminator, or -1. */
static long read_pages(struct capture_walk *walk, char *to, size_t size, uint64_t address,
                       bool is_string)
{
    struct memory_reader *reader = native(walk)->reader;

    for (size_t done = 0, part; done < size; done += part) {
        part = LESSER(size - done, CAPTURE_PAGE_BYTES - (address + done) % CAPTURE_PAGE_BYTES);
        if (!reader->read(reader, to + done, part, address + done))
            return -1;

        size_t length = is_string ? strnlen(to + done, part) : part;
        if (length < part)
            return (long)(done + length + 1);
    }
    return (long)size;
}

static void walk_repeat(int (*function)(struct capture_walk *), struct capture_walk *walk,
                        unsigned most)
{
    while (most-- && function(walk)) {
    }
}

static void walk_send(struct capture_walk *walk, size_t size)
{
    strbuf_add(native(walk)->stream, walk->stream, size);
}

/* The description may be longer than the walk's stream, so it goes straight to the output. */
static void walk_descriptor(struct capture_walk *walk, int fd)
{
    struct memory_reader *reader = native(walk)->reader;
    struct strbuf *stream = native(walk)->stream;

    if (!reader->describe_descriptor)
        return;
    walk_send(walk, walk->used);
    walk->used = 0;

    size_t start = stream->length;
    reader->describe_descriptor(reader, stream, fd);
    walk->current.length = stream->length - start;
    strbuf_add_repeated(stream, 0, RECORD_ALIGN(walk->current.length) - walk->current.length);
}

#define WALK_FUNCTION static
#define WALK_BARRIER(variable) (void)0
#define walk_step(walk, index) (&native(walk)->plans->steps[index])
#define walk_netlink_protocol(walk, fd) (-1) /* the probe finds it when the call ends */
#define walk_read(walk, to, size, address)                                                         \
    (read_pages(walk, (char *)(to), size, address, false) < 0)
#define walk_read_string(walk, to, size, address)                                                  \
    read_pages(walk, (char *)(to), size, address, true)

#include "sonde/capture_walk.h"

void walk_capture(const struct plan_set *plans, const struct syscall_record *record,
                  enum capture_source when, struct memory_reader *reader, struct strbuf *stream)
{
    const struct capture_plan *plan = plan_for(plans, slot_of_record(record), record->args);
    uint16_t first_step = when == CAPTURED_AT_ENTRY ? plan->entry : plan->exit;
    AUTO_FREE struct native_walk *state = NEW(struct native_walk);

    *state = (struct native_walk){{.record = *record}, plans, reader, stream};
    if (first_step)
        walk_run(&state->walk, first_step, when,
                 when == CAPTURED_AT_EXIT && result_is_error(record->result));
    strbuf_add(stream, state->walk.stream, state->walk.used);
}
