#include "unit.h"

#include "elf/line_program.h"
#include "profile/profile.h"
#include "record/build.h"
#include "sym/catalog.h"

struct self {
    struct binary *binary;
    struct debug_info info;
};

static void self_close(struct self *self)
{
    debug_info_close(&self->info);
    binary_free(self->binary);
}

static struct self self_open(void)
{
    struct self self = {};

    assert_int_equal(binary_open("/proc/self/exe", &self.binary), 0);
    assert_int_equal(debug_info_open(&self.info, self.binary, &(struct debug_search){}), 0);
    return self;
}

static void damage(struct generator *generator, char *bytes, size_t size, int times)
{
    for (int i = 0; i < times; i++)
        random_fill(generator, bytes + random_below(generator, size), 1);
}

static void count_row(void *count, const struct line_row *row)
{
    assert_true(row->start < row->end);
    ++*(size_t *)count;
}

/* The sanitizer's start-up code comes first, and has no rows. */
static struct cursor first_long_program(struct cursor section)
{
    for (;;) {
        struct cursor length = section;
        struct cursor program = cursor_slice(&section, sizeof(uint32_t) + cursor_u32(&length));

        assert_false(program.failed);
        if (program.left > 1000)
            return program;
    }
}

static void a_damaged_line_program_is_read_within_its_bounds(void **state)
{
    CLEANUP(self_close) struct self self = self_open();
    const struct cursor original = first_long_program(self.info.line_programs);
    size_t size = original.left, rows = 0, refused = 0;
    struct generator generator = {{3, 1, 4}};

    for (int round = 0; round < 2000; round++) {
        AUTO_FREE char *copy = alloc_copy(original.at, size);

        damage(&generator, copy, round % 2 ? size : 32, round % 5);
        self.info.line_programs = cursor_over(copy, size);
        refused += line_program_run(&self.info, 0, count_row, &rows) < 0;
    }
    assert_in_range(refused, 50, 1500);
    assert_true(rows > 10000);
}

struct filling {
    struct record_sink sink;
    struct profile profile;
};

static int add_to_profile(struct record_sink *sink, const struct record_header *record)
{
    return profile_add(&CONTAINER_OF(sink, struct filling, sink)->profile, record);
}

/* Returns how many frames got a file. */
static size_t apply_to_profile(const struct late_frames *frames, const struct strbuf *reply)
{
    CLEANUP(catalog_free) struct catalog catalog = {};
    struct strbuf *records = &catalog.definitions;
    struct filling filling = {.sink.accept = add_to_profile};
    size_t located = 0;

    record_append_named(records, &(struct module_record){.header.kind = RECORD_MODULE},
                        sizeof(struct module_record), "self");
    ARRAY_FOREACH (frame, &frames->all) {
        struct frame_record record = {{.kind = RECORD_FRAME}, frame->address, 0, NO_SYMBOL};

        record_append(records, &record, sizeof(record), NULL, 0);
    }
    late_names_apply(&catalog, frames, reply);
    assert_int_equal(record_send_all(records->data, records->length, &filling.sink), 0);
    assert_int_equal(profile_finish(&filling.profile, false), 0);
    ARRAY_FOREACH (frame, &filling.profile.frames)
        located += frame->file != NULL;
    profile_free(&filling.profile);
    return located;
}

static void any_reply_of_a_job_makes_sound_records(void **state)
{
    CLEANUP(self_close) struct self self = self_open();
    CLEANUP(strbuf_free) struct strbuf reply = {};
    struct generator generator = {{1, 5, 9}};
    struct late_frames frames = {};
    size_t cut_short = 0;

    /* The code of this file follows the start-up code. */
    for (uint32_t i = 0; i < 50; i++)
        ARRAY_PUSH(&frames.all, {self.binary->header.e_entry + 512 + 40ULL * i, i});
    late_names_find(self.binary, &(struct debug_search){}, NULL, &frames, &reply);
    assert_int_equal(apply_to_profile(&frames, &reply), frames.all.count);

    for (int round = 0; round < 500; round++) {
        CLEANUP(strbuf_free)
        struct strbuf copy = {alloc_copy(reply.data, reply.length), reply.length};

        damage(&generator, copy.data, copy.length, 1 + round % 3);
        cut_short += apply_to_profile(&frames, &copy) < frames.all.count;
    }
    assert_true(cut_short > 100);
    ARRAY_FREE(&frames.all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_line_program_is_read_within_its_bounds),
        cmocka_unit_test(any_reply_of_a_job_makes_sound_records),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
