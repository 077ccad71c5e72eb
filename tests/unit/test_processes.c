#include <errno.h>

#include "base/clock.h"
#include "procs/processes.h"
#include "procs/snapshot.h"
#include "profile/profile.h"
#include "record/build.h"
#include "scratch_file.h"
#include "sym/namer.h"

static void map(struct processes *processes, struct mapping_record mapping, const char *path)
{
    CLEANUP(strbuf_free) struct strbuf buffer = {};

    mapping.header.kind = RECORD_MAPPING;
    processes_apply(processes, record_append_named(&buffer, &mapping, sizeof(mapping), path));
}

static void map_page(struct processes *processes, uint64_t time, uint32_t pid, const char *name)
{
    map(processes, (struct mapping_record){{.time = time, .pid = pid}, 0x1000, 0x1000}, name);
}

static void happen(struct processes *processes, enum record_kind kind, uint64_t time, uint32_t pid,
                   uint32_t tid, uint32_t parent)
{
    struct fork_record record = {{kind, 0, sizeof(record), time, pid, tid}, parent};

    assert_true(processes_apply(processes, &record.header));
}

static const char *page_at(const struct processes *processes, uint64_t time, uint32_t pid)
{
    const struct mapping *found =
        address_space_find(processes_space_of(processes, pid), 0x1800, time);

    return found ? found->file->path : "";
}

static void an_address_means_what_it_did_at_the_time(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};

    happen(&processes, RECORD_EXEC, 10, 1, 1, 0);
    map_page(&processes, 11, 1, "[shell]");
    happen(&processes, RECORD_FORK, 20, 2, 2, 1);
    happen(&processes, RECORD_EXEC, 30, 2, 2, 0);
    map_page(&processes, 32, 2, "[tool]");
    happen(&processes, RECORD_FORK, 40, 2, 3, 2);
    happen(&processes, RECORD_EXIT, 50, 2, 2, 0);
    happen(&processes, RECORD_EXIT, 50, 2, 2, 0);
    happen(&processes, RECORD_EXIT, 60, 2, 3, 0);
    happen(&processes, RECORD_FORK, 70, 2, 2, 1);

    assert_string_equal(page_at(&processes, 25, 2), "[shell]");
    assert_string_equal(page_at(&processes, 31, 2), "");
    assert_string_equal(page_at(&processes, 55, 2), "[tool]");
    assert_string_equal(page_at(&processes, 65, 2), "");
    assert_string_equal(page_at(&processes, 75, 2), "[shell]");

    processes_forget(&processes, 56);
    assert_string_equal(page_at(&processes, 25, 2), "");
    assert_string_equal(page_at(&processes, 56, 2), "[tool]");
}

static void overlapping_mappings_agree_with_a_plain_log(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};
    struct generator generator = {{1, 1, 1}};
    struct mapping_record log[100];

    for (size_t time = 0; time < COUNT_OF(log); time++) {
        log[time] = (struct mapping_record){{.time = time}, random_below(&generator, 200)};
        log[time].size = 1 + random_below(&generator, 40);
        log[time].offset = time * 1000;
        map(&processes, log[time], "");
    }
    for (uint64_t address = 0; address < 250; address++) {
        uint64_t expected = UINT64_MAX;

        for (size_t time = 0; time < COUNT_OF(log); time++) {
            const struct mapping *found =
                address_space_find(processes_space_of(&processes, 0), address, time);

            if (address - log[time].start < log[time].size)
                expected = address - log[time].start + log[time].offset;
            assert_int_equal(found ? address - found->start + found->offset : UINT64_MAX, expected);
        }
    }
}

static void memory_stays_flat_while_processes_come_and_go(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};

    for (uint32_t pid = 1; pid < 3000; pid++) {
        AUTO_FREE char *name = alloc_printf("[%u]", pid);

        happen(&processes, RECORD_EXEC, pid, pid, pid, 0);
        map_page(&processes, pid, pid, name);
        happen(&processes, RECORD_EXIT, pid, pid, pid, 0);
        processes_forget(&processes, pid);
    }
    assert_int_equal(idmap_count(&processes.by_pid), 1);
    assert_in_range(processes.files.all.count, 1, 10);
    assert_in_range(idmap_count(&processes.files.by_identity), 1, 10);
}

static int error_of_mapping(const char *path, dev_t device, uint64_t inode, uint64_t time)
{
    CLEANUP(processes_free) struct processes processes = {};

    map(&processes, (struct mapping_record){{.time = time}, 1, 1, .device = device, .inode = inode},
        path);
    return address_space_find(processes_space_of(&processes, 0), 1, time)->file->error;
}

static void only_the_very_file_that_was_mapped_is_opened(void **state)
{
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    uint64_t later = clock_now_ns() + NS_PER_SECOND;
    struct stat status;

    stat(path, &status);
    assert_int_equal(error_of_mapping(path, status.st_dev, status.st_ino, later), 0);
    assert_int_equal(error_of_mapping(path, status.st_dev, status.st_ino + 1, later), -ESTALE);
    assert_int_equal(error_of_mapping(path, status.st_dev + 1, status.st_ino, later), -ESTALE);
    assert_int_equal(error_of_mapping(path, status.st_dev, status.st_ino, 1), -ESTALE);
    stat("/dev/null", &status);
    assert_int_equal(error_of_mapping("/dev/null", status.st_dev, status.st_ino, later), -ENOEXEC);
}

struct named {
    struct record_sink sink;
    struct profile profile;
};

static int add_to_profile(struct record_sink *sink, const struct record_header *record)
{
    return profile_add(&CONTAINER_OF(sink, struct named, sink)->profile, record);
}

static void send_stack(struct namer *namer, const uint64_t *addresses, size_t depth)
{
    CLEANUP(strbuf_free) struct strbuf buffer = {};
    struct raw_stack_record raw = {
        .header = {.kind = RECORD_RAW_STACK, .pid = getpid()},
        .samples = {.count = 1, .end = STACK_CHAIN_BROKE, .depth = depth},
    };

    record_append(&buffer, &raw, sizeof(raw), addresses, depth * sizeof(*addresses));
    assert_int_equal(record_send_all(buffer.data, buffer.length, &namer->sink), 0);
}

static void assert_stack(const struct profile *profile, size_t index, enum stack_end end,
                         size_t depth, const char *outermost)
{
    const struct profile_sample *sample = &profile->samples.items[index];
    struct profile_stack stack = profile_stack(profile, sample->stack);

    assert_int_equal(sample->end, end);
    assert_int_equal(stack.depth, depth);
    assert_string_equal(
        profile->functions.items[profile_function_at(profile, stack, depth - 1)].name, outermost);
}

void _start(void);

static void stacks_of_this_process_get_their_names_and_their_ends(void **state)
{
    CLEANUP(strbuf_free) struct strbuf mappings = {};
    CLEANUP(namer_free) struct namer namer;
    struct named named = {.sink.accept = add_to_profile};
    const uint64_t leaf = (uintptr_t)map, caller = (uintptr_t)happen + 1;
    const uint64_t entry = (uintptr_t)_start + 1, nowhere = 0x10;

    namer_init(&namer, &named.sink);
    assert_int_equal(snapshot_mappings(getpid(), 0, &mappings), 0);
    assert_int_equal(record_send_all(mappings.data, mappings.length, &namer.sink), 0);

    /* The second time round, the catalog has forgotten every number. */
    for (int round = 0; round < 2; round++) {
        send_stack(&namer, (uint64_t[]){leaf}, 1);
        send_stack(&namer, (uint64_t[]){leaf, caller, entry}, 3);
        send_stack(&namer, (uint64_t[]){leaf, caller, nowhere, entry}, 4);
        send_stack(&namer, (uint64_t[]){nowhere}, 1);
        catalog_trim(&namer.catalog, 0);
    }
    assert_int_equal(profile_finish(&named.profile, true), 0);
    for (size_t first = 0; first <= 4; first += 4) {
        assert_stack(&named.profile, first, STACK_CHAIN_BROKE, 1, "map");
        assert_stack(&named.profile, first + 1, STACK_COMPLETE, 3, "_start");
        assert_stack(&named.profile, first + 2, STACK_UNKNOWN_CODE, 2, "happen");
        assert_stack(&named.profile, first + 3, STACK_CHAIN_BROKE, 1, "[unknown]+0x10");
    }
    assert_int_equal(named.profile.frames.count, 8);
    assert_int_equal(named.profile.functions.count, 4);
    profile_free(&named.profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_means_what_it_did_at_the_time),
        cmocka_unit_test(overlapping_mappings_agree_with_a_plain_log),
        cmocka_unit_test(memory_stays_flat_while_processes_come_and_go),
        cmocka_unit_test(only_the_very_file_that_was_mapped_is_opened),
        cmocka_unit_test(stacks_of_this_process_get_their_names_and_their_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
