#include <errno.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "export/recording.h"
#include "record/build.h"
#include "record/reader.h"
#include "scratch_file.h"

#define UNKNOWN_KIND 60000

struct collector {
    struct record_sink sink;
    struct strbuf records;
    bool finished;
    enum recording_state state;
};

static int collect(struct record_sink *sink, const struct record_header *record)
{
    strbuf_add(&CONTAINER_OF(sink, struct collector, sink)->records, record, record->size);
    return 0;
}

static int finish(struct record_sink *sink)
{
    CONTAINER_OF(sink, struct collector, sink)->finished = true;
    return 0;
}

static struct strbuf random_records(size_t count, size_t largest_tail)
{
    struct generator generator = {{1, 2, 3}};
    AUTO_FREE char *tail = malloc(largest_tail);
    struct strbuf records = {};

    for (size_t i = 0; i < count; i++) {
        struct record_header header = {.kind = UNKNOWN_KIND, .time = i};
        size_t size = random_below(&generator, largest_tail);

        random_fill(&generator, tail, size);
        record_append(&records, &header, sizeof(header), tail, size);
    }
    return records;
}

static struct strbuf saved(const struct strbuf *records)
{
    CLEANUP(recording_writer_free) struct recording_writer writer;
    CLEANUP(scratch_file_close) struct scratch_file file = scratch_file_with(NULL, 0);

    recording_writer_init(&writer, file.path, RECORDING_SYSCALLS);
    assert_int_equal(writer.sink.start(&writer.sink), 0);
    assert_int_equal(record_send_all(records->data, records->length, &writer.sink), 0);
    assert_int_equal(writer.sink.finish(&writer.sink), 0);
    return contents_of(file.path);
}

static int replay(const void *bytes, size_t size, struct collector *collector)
{
    CLEANUP(recording_close) struct recording_reader reader = {};
    CLEANUP(scratch_file_close) struct scratch_file file = scratch_file_with(bytes, size);

    strbuf_free(&collector->records);
    *collector = (struct collector){.sink = {.accept = collect, .finish = finish}};

    int error = recording_open(&reader, file.path, RECORDING_SYSCALLS)
                    ?: recording_replay(&reader, &collector->sink);
    collector->state = reader.state;
    return error;
}

static void records_come_back_as_they_went_in(void **state)
{
    CLEANUP(strbuf_free) struct strbuf records = random_records(3000, 400);
    CLEANUP(strbuf_free) struct strbuf file = saved(&records);
    struct collector got = {};
    struct utsname names;

    uname(&names);
    assert_string_equal(((struct recording_header *)file.data)->architecture, names.machine);
    assert_int_equal(replay(file.data, file.length, &got), 0);
    assert_int_equal(got.state, RECORDING_WHOLE);
    assert_true(got.finished);
    assert_int_equal(got.records.length, records.length);
    assert_memory_equal(got.records.data, records.data, records.length);
    strbuf_free(&got.records);
}

static void every_cut_is_noticed_and_keeps_what_came_before(void **state)
{
    CLEANUP(strbuf_free) struct strbuf records = random_records(12, 40);
    CLEANUP(strbuf_free) struct strbuf file = saved(&records);
    const size_t header_size = sizeof(struct recording_header);
    struct collector got = {};

    for (size_t size = 0; size < header_size; size++)
        assert_int_equal(replay(file.data, size, &got), -ENODATA);
    for (size_t size = header_size; size < file.length; size++) {
        assert_int_equal(replay(file.data, size, &got), 0);
        assert_int_equal(got.state, RECORDING_CUT);
        assert_true(got.finished);
        assert_in_range(size - header_size - got.records.length, 0, 63);
        assert_memory_equal(got.records.data, records.data, got.records.length);
    }
    strbuf_free(&got.records);
}

static void an_impossible_size_or_trailing_bytes_are_damage(void **state)
{
    static const uint32_t sizes[] = {0, 8, 25, RECORDING_MAX_RECORD_SIZE + 8, UINT32_MAX};
    CLEANUP(strbuf_free) struct strbuf records = random_records(3, 40);
    CLEANUP(strbuf_free) struct strbuf file = saved(&records);
    struct collector got = {};

    strbuf_add_char(&file, 'x');
    assert_int_equal(replay(file.data, file.length, &got), 0);
    assert_int_equal(got.state, RECORDING_DAMAGED);
    assert_int_equal(got.records.length, records.length);

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        ((struct record_header *)(file.data + sizeof(struct recording_header)))->size = sizes[i];
        assert_int_equal(replay(file.data, file.length, &got), 0);
        assert_int_equal(got.state, RECORDING_DAMAGED);
        assert_int_equal(got.records.length, 0);
    }
}

static void another_version_or_content_is_refused(void **state)
{
    CLEANUP(strbuf_free) struct strbuf file = saved(&(struct strbuf){});
    struct recording_header *header = (void *)file.data;
    struct collector got = {};

    header->content = RECORDING_PROFILE;
    assert_int_equal(replay(file.data, file.length, &got), -EINVAL);
    header->version++;
    assert_int_equal(replay(file.data, file.length, &got), -ENOTSUP);
    assert_false(got.finished);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_as_they_went_in),
        QUIET_TEST(every_cut_is_noticed_and_keeps_what_came_before),
        QUIET_TEST(an_impossible_size_or_trailing_bytes_are_damage),
        QUIET_TEST(another_version_or_content_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
