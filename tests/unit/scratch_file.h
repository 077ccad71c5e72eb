/* A file in memory, for the code that takes a path. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strbuf.h"
#include "unit.h"

struct scratch_file {
    int fd;
    char path[32];
};

static inline struct scratch_file scratch_file_with(const void *bytes, size_t size)
{
    struct scratch_file file = {memfd_create("scratch", 0)};

    assert_true(file.fd >= 0);
    assert_int_equal(size ? write(file.fd, bytes, size) : 0, size);
    snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    return file;
}

static inline void scratch_file_close(struct scratch_file *file)
{
    close(file->fd);
}

static inline struct strbuf contents_of(const char *path)
{
    struct strbuf contents = {};
    FILE *file = fopen(path, "r");

    assert_non_null(file);
    for (size_t got; (got = fread(strbuf_reserve(&contents, 4096), 1, 4096, file));)
        contents.length += got;
    fclose(file);
    return contents;
}

/* A set-up and tear-down for tests that provoke thousands of messages. Sanitizers still print. */
static inline int silence_messages(void **state)
{
    *state = stderr;
    stderr = fopen("/dev/null", "w");
    return 0;
}

static inline int restore_messages(void **state)
{
    fclose(stderr);
    stderr = *state;
    return 0;
}

#define QUIET_TEST(test) cmocka_unit_test_setup_teardown(test, silence_messages, restore_messages)
