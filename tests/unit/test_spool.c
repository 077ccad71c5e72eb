#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "os/spool.h"
#include "unit.h"

#define BLOCK_WORDS 10000

struct piped {
    int reader;
    struct output output;
    struct spool *spool;
    uint64_t written;
};

static void start(struct piped *piped)
{
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    *piped = (struct piped){ends[0], {.stream = ends[1]}};
    assert_int_equal(output_open(&piped->output), 0);
    assert_int_equal(spool_start(&piped->output, &piped->spool), 0);
}

static int add_block(struct piped *piped)
{
    CLEANUP(strbuf_free) struct strbuf block = {};

    for (int i = 0; i < BLOCK_WORDS; i++, piped->written++)
        strbuf_add(&block, &piped->written, sizeof(piped->written));
    return spool_add(piped->spool, &block);
}

static void expect_all_in_order(struct piped *piped)
{
    AUTO_FCLOSE FILE *reader = fdopen(piped->reader, "r");
    uint64_t expected = 0, word;

    while (expected < piped->written && fread(&word, sizeof(word), 1, reader) == 1 &&
           word == expected)
        expected++;
    assert_int_equal(expected, piped->written);
    assert_int_equal(spool_finish(piped->spool), 0);
    close(piped->output.stream);
}

static void what_memory_cannot_hold_waits_in_a_file(void **state)
{
    struct piped piped;

    setenv("TMPDIR", "/tmp", 1);
    start(&piped);
    while (piped.written * sizeof(uint64_t) < 3 * SPOOL_MEMORY_BYTES) {
        assert_int_equal(add_block(&piped), 0);
        assert_false(spool_is_full(piped.spool));
    }
    expect_all_in_order(&piped);
}

static void without_a_file_it_fills_up_and_loses_nothing(void **state)
{
    struct piped piped;

    setenv("TMPDIR", "/nonexistent", 1);
    start(&piped);
    while (!spool_is_full(piped.spool))
        assert_int_equal(add_block(&piped), 0);
    assert_in_range(piped.written * sizeof(uint64_t), SPOOL_MEMORY_BYTES, 3 * SPOOL_MEMORY_BYTES);
    expect_all_in_order(&piped);
}

static void a_closed_pipe_is_reported(void **state)
{
    struct piped piped;

    signal(SIGPIPE, SIG_IGN);
    start(&piped);
    close(piped.reader);
    add_block(&piped);
    assert_int_equal(spool_finish(piped.spool), -EPIPE);
    close(piped.output.stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_memory_cannot_hold_waits_in_a_file),
        cmocka_unit_test(without_a_file_it_fills_up_and_loses_nothing),
        cmocka_unit_test(a_closed_pipe_is_reported),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
