#include "tui/held_messages.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"

#define MAX_HELD_BYTES (64 << 10)

/* Fixed in size, because running out of memory is one of the messages. */
static struct {
    FILE *original;
    pid_t owner;
    bool is_terminal;
    char bytes[MAX_HELD_BYTES];
    size_t size, dropped;
    char latest[1024];
    bool is_news;
} held;

static ssize_t hold(void *cookie, const char *bytes, size_t size)
{
    int length = size - (size && bytes[size - 1] == '\n');

    /* An isolated job's messages reach us through its descriptor. */
    if (getpid() != held.owner)
        return write(STDERR_FILENO, bytes, size);
    snprintf(held.latest, sizeof(held.latest), "%.*s", length, bytes);
    held.is_news = true;
    if (!held.is_terminal)
        return fwrite(bytes, 1, size, held.original);
    if (size > sizeof(held.bytes) - held.size) {
        held.dropped++;
        return size;
    }
    memcpy(held.bytes + held.size, bytes, size);
    held.size += size;
    return size;
}

void held_messages_begin(void)
{
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = hold});

    if (!stream)
        alloc_failed();
    setvbuf(stream, NULL, _IOLBF, 0);
    held.is_terminal = isatty(STDERR_FILENO);
    held.owner = getpid();
    held.original = stderr;
    stderr = stream;
}

void held_messages_end(void)
{
    FILE *stream = stderr;

    stderr = held.original;
    fclose(stream);
    fwrite(held.bytes, 1, held.size, stderr);
    if (held.dropped)
        log_notice("%zu more messages did not fit; redirect standard error to keep them all",
                   held.dropped);
    held.size = held.dropped = 0;
}

char *held_messages_copy(void)
{
    flockfile(stderr);
    char *copy = alloc_printf("%.*s", (int)held.size, held.bytes);
    funlockfile(stderr);
    return copy;
}

const char *held_messages_news(void)
{
    static char news[sizeof(held.latest)];

    flockfile(stderr);
    bool is_news = held.is_news;
    memcpy(news, held.latest, sizeof(news));
    held.is_news = false;
    funlockfile(stderr);
    return is_news ? news : NULL;
}
