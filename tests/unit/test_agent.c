#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/loss_log.h"
#include "agent/window_clock.h"
#include "agent/window_writer.h"
#include "base/clock.h"
#include "record/build.h"
#include "unit.h"

#define SECONDS(count) ((count) * (int64_t)NS_PER_SECOND)

struct disk {
    struct window_writer writer;
    sem_t entered, allowed;
    unsigned failures; /* still to come */
    uint64_t stored, told, last_start;
};

static int write_slowly(struct window_writer *writer, const struct window *window)
{
    struct disk *disk = CONTAINER_OF(writer, struct disk, writer);
    const struct strbuf *track = &window->tracks[TRACK_CPU];

    sem_post(&disk->entered);
    sem_wait(&disk->allowed);
    if (disk->failures) {
        disk->failures--;
        return -ENOSPC;
    }
    disk->stored += window->start > disk->last_start;
    disk->last_start = window->start;
    for (size_t at = 0; at < track->length;) {
        const struct lost_record *lost = (const void *)(track->data + at);

        if (lost->header.kind == RECORD_LOST && lost->reason == LOSS_WINDOWS)
            disk->told += lost->count;
        at += lost->header.size;
    }
    return 0;
}

static void start_disk(struct disk *disk, unsigned failures)
{
    *disk = (struct disk){.writer = WINDOW_WRITER(write_slowly), .failures = failures};
    sem_init(&disk->entered, 0, 0);
    sem_init(&disk->allowed, 0, 0);
    assert_int_equal(window_writer_start(&disk->writer), 0);
}

static void add_window(struct disk *disk, size_t bytes)
{
    static const char zeroes[1 << 20];
    static uint64_t start;
    struct record_header filler = {.kind = RECORD_END};
    struct window window = {.start = ++start};

    record_append(&window.tracks[TRACK_CPU], &filler, sizeof(filler), zeroes,
                  bytes - sizeof(filler));
    window_writer_add(&disk->writer, &window);
}

static void allow(struct disk *disk, unsigned writes)
{
    while (writes--)
        sem_post(&disk->allowed);
}

static void stall(size_t window_bytes, unsigned room)
{
    struct disk disk;

    start_disk(&disk, 0);
    add_window(&disk, window_bytes);
    sem_wait(&disk.entered);
    for (unsigned i = 0; i < room + 5; i++)
        add_window(&disk, window_bytes);
    assert_int_equal(window_writer_dropped(&disk.writer), 5);

    allow(&disk, room + 2);
    for (unsigned i = 0; i < room; i++)
        sem_wait(&disk.entered);
    add_window(&disk, window_bytes);
    assert_int_equal(window_writer_stop(&disk.writer), 0);
    assert_int_equal(disk.stored, room + 2);
    assert_int_equal(disk.told, 5);
}

static void a_stalled_disk_costs_counted_windows(void **state)
{
    stall(64, WRITER_MAX_WINDOWS);
    stall(1 << 20, WRITER_MAX_BYTES >> 20);
}

static void failed_windows_are_counted_once(void **state)
{
    for (unsigned windows = 1; windows < 7; windows++) {
        struct disk disk;

        start_disk(&disk, 3);
        allow(&disk, windows);
        for (unsigned i = 0; i < windows; i++)
            add_window(&disk, 64);
        assert_int_equal(window_writer_stop(&disk.writer), windows > 3 ? 0 : windows);
        assert_int_equal(disk.told, windows > 3 ? 3 : 0);
    }
}

static void windows_abut_and_keep_their_length_through_steps(void **state)
{
    struct generator generator = {{7}};
    struct clock_reading now = {SECONDS(5), SECONDS(1800000000)};
    uint64_t last_end = now.now + now.offset;
    struct window_clock clock;

    window_clock_start(&clock, SECONDS(10), now);
    for (int i = 0; i < 1000; i++) {
        int64_t step = i % 7 ? 0 : SECONDS(i % 2 ? -3600 : 2);
        uint64_t began = now.now;
        struct window window;

        now.now = clock.due + random_below(&generator, i % 5 ? NS_PER_MS : SECONDS(30));
        now.offset += step;

        struct clock_reading read = {now.now, now.offset + (step ? 0 : i % 1000)};
        assert_int_equal(window_clock_cut(&clock, read, &window), step);
        assert_int_equal(window.start, last_end + step);
        assert_int_equal(window.end - window.start, now.now - began);
        assert_in_range(clock.due - now.now, SECONDS(5), SECONDS(10));
        last_end = window.end;
    }
}

static void a_loss_is_logged_when_it_begins_and_when_it_clears(void **state)
{
    struct lost_record loss = {.count = 2, .reason = LOSS_SAMPLES};
    struct loss_log log = {};
    FILE *messages = tmpfile();
    int original = dup(STDERR_FILENO);
    char text[1024] = "";

    dup2(fileno(messages), STDERR_FILENO);
    for (int window = 0; window < 200; window++) {
        if (window < 100 && window % 10 == 0)
            loss_log_add(&log, &loss);
        loss_log_end_window(&log);
    }
    dup2(original, STDERR_FILENO);
    close(original);
    assert_true(pread(fileno(messages), text, sizeof(text) - 1, 0) > 0);
    fclose(messages);
    assert_ptr_equal(strstr(text, "sonde: warning: lost 2 samples"), text);
    assert_string_equal(strchr(text, '\n'), "\nsonde: no longer losing samples, after 20 in all\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_disk_costs_counted_windows),
        cmocka_unit_test(failed_windows_are_counted_once),
        cmocka_unit_test(windows_abut_and_keep_their_length_through_steps),
        cmocka_unit_test(a_loss_is_logged_when_it_begins_and_when_it_clears),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
