#include <errno.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "export/recording.h"
#include "record/build.h"
#include "record/reader.h"
#include "scratch_file.h"
#include "sonde/profile_record.h"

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

static enum recording_content content = RECORDING_SYSCALLS;

static int use_profiles(void **state)
{
    content = RECORDING_PROFILE;
    return silence_messages(state);
}

static int use_traces(void **state)
{
    content = RECORDING_SYSCALLS;
    return restore_messages(state);
}

#define PROFILE_TEST(test) cmocka_unit_test_setup_teardown(test, use_profiles, use_traces)

static struct strbuf saved(const struct strbuf *records)
{
    CLEANUP(recording_writer_free) struct recording_writer writer;
    CLEANUP(scratch_file_close) struct scratch_file file = scratch_file_with(NULL, 0);

    recording_writer_init(&writer, file.path, content);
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

    int error =
        recording_open(&reader, file.path, content) ?: recording_replay(&reader, &collector->sink);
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
    header->version = RECORDING_VERSION + 1;
    assert_int_equal(replay(file.data, file.length, &got), -ENOTSUP);
    assert_false(got.finished);
}

static off_t size_of(const struct scratch_file *file)
{
    return lseek(file->fd, 0, SEEK_END);
}

static void a_cut_or_changed_block_keeps_the_slices_before_it(void **state)
{
    CLEANUP(strbuf_free) struct strbuf slice = random_records(3, 40);
    CLEANUP(scratch_file_close) struct scratch_file out = scratch_file_with(NULL, 0);
    CLEANUP(recording_writer_free) struct recording_writer writer;
    struct slice_record end = {{.kind = RECORD_SLICE, .size = sizeof(end)}};
    struct collector got = {};
    size_t ends[4];

    recording_writer_init(&writer, out.path, content);
    assert_int_equal(writer.sink.start(&writer.sink), 0);
    ends[0] = size_of(&out);
    for (size_t i = 1; i < COUNT_OF(ends); i++) {
        assert_int_equal(record_send_all(slice.data, slice.length, &writer.sink), 0);
        assert_int_equal(writer.sink.flush(&writer.sink), 0);
        assert_int_equal(size_of(&out), ends[i - 1]);
        assert_int_equal(writer.sink.accept(&writer.sink, &end.header), 0);
        assert_int_equal(writer.sink.flush(&writer.sink), 0);
        ends[i] = size_of(&out);
    }

    CLEANUP(strbuf_free) struct strbuf file = contents_of(out.path);
    for (size_t at = ends[0], whole = 0; at < file.length; at++) {
        whole += whole + 1 < COUNT_OF(ends) && at == ends[whole + 1];
        assert_int_equal(replay(file.data, at, &got), 0);
        assert_int_equal(got.state, RECORDING_CUT);
        assert_int_equal(got.records.length, whole * (slice.length + sizeof(end)));

        const struct block_record *block = (const void *)(file.data + ends[whole]);
        if (at - ends[whole] - sizeof(*block) >= block->packed_size)
            continue;
        file.data[at] ^= 1;
        assert_int_equal(replay(file.data, file.length, &got), 0);
        assert_int_equal(got.state, RECORDING_DAMAGED);
        assert_int_equal(got.records.length, whole * (slice.length + sizeof(end)));
        file.data[at] ^= 1;
    }
    strbuf_free(&got.records);
}

static void a_bomb_is_refused_and_we_write_none(void **state)
{
    static const char zeroes[RECORDING_MAX_RECORD_SIZE / 2];
    CLEANUP(strbuf_free) struct strbuf records = {};
    struct record_header header = {.kind = UNKNOWN_KIND};
    struct collector got = {};

    record_append(&records, &header, sizeof(header), zeroes, sizeof(zeroes));

    CLEANUP(strbuf_free) struct strbuf file = saved(&records);
    struct block_record *block = (void *)(file.data + sizeof(struct recording_header));
    assert_int_equal(replay(file.data, file.length, &got), 0);
    assert_int_equal(got.records.length, records.length);

    block->header.size = RECORD_ALIGN(sizeof(*block) + block->packed_size);
    const uint32_t claims[] = {block->plain_size, sizeof(header), UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        block->plain_size = claims[i];
        assert_int_equal(replay(file.data, file.length, &got), 0);
        assert_int_equal(got.state, RECORDING_DAMAGED);
        assert_int_equal(got.records.length, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_as_they_went_in),
        PROFILE_TEST(records_come_back_as_they_went_in),
        PROFILE_TEST(a_cut_or_changed_block_keeps_the_slices_before_it),
        PROFILE_TEST(a_bomb_is_refused_and_we_write_none),
        QUIET_TEST(every_cut_is_noticed_and_keeps_what_came_before),
        QUIET_TEST(an_impossible_size_or_trailing_bytes_are_damage),
        QUIET_TEST(another_version_or_content_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
