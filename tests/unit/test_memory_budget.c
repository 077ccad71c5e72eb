#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "os/isolate.h"
#include "procs/processes.h"
#include "procs/snapshot.h"
#include "record/build.h"
#include "scratch_file.h"
#include "sym/catalog.h"

#define MIB (1UL << 20)
#define HERE ((uintptr_t)map_this_process)

static void apply_all(struct processes *processes, struct strbuf *records)
{
    for (size_t at = 0; at < records->length;) {
        const struct record_header *record = (const void *)(records->data + at);

        assert_true(processes_apply(processes, record));
        at += record->size;
    }
    strbuf_free(records);
}

static __attribute__((noinline, aligned(64))) void map_this_process(struct processes *processes)
{
    struct strbuf records = {};

    assert_int_equal(snapshot_mappings(getpid(), 0, &records), 0);
    apply_all(processes, &records);
}

static const struct mapping *mapping_at(struct processes *processes, uintptr_t address)
{
    return address_space_find(processes_space_of(processes, getpid()), address, clock_now_ns());
}

/* Any job raises it. */
static long faults_of_jobs(void)
{
    struct rusage jobs;

    getrusage(RUSAGE_CHILDREN, &jobs);
    return jobs.ru_minflt;
}

static struct strbuf window_with(struct catalog *catalog, struct processes *processes,
                                 uintptr_t address)
{
    catalog_user_frame(catalog, mapping_at(processes, address), address);
    pending_lines_look_up_all(catalog);

    struct strbuf definitions = TAKE_LEAVING(catalog->definitions, (struct strbuf){});
    catalog_start_afresh(catalog);
    return definitions;
}

static void a_function_s_lines_take_one_job_and_are_those_of_a_recording(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};
    CLEANUP(catalog_free) struct catalog catalog = {.with_lines = true};
    struct memory_budget budget = memory_budget;

    map_this_process(&processes);
    for (uintptr_t address = HERE; address < HERE + 16; address += 5) {
        long before = faults_of_jobs();
        CLEANUP(strbuf_free) struct strbuf kept = window_with(&catalog, &processes, address);

        assert_int_equal(faults_of_jobs() > before, address == HERE);
        memory_budget = (struct memory_budget){};

        CLEANUP(strbuf_free) struct strbuf fresh = window_with(&catalog, &processes, address);
        memory_budget = budget;
        assert_non_null(memmem(kept.data, kept.length, __FILE__, strlen(__FILE__)));
        assert_int_equal(kept.length, fresh.length);
        assert_memory_equal(kept.data, fresh.data, kept.length);
    }
}

static void a_file_that_returns_takes_no_job_until_it_is_sampled(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};
    struct record_header exec = {RECORD_EXEC, 0, sizeof(exec), 1, getpid(), getpid()};

    map_this_process(&processes);
    processes_apply(&processes, &exec);
    /* The vDSO is no file, so it has no stand-in. */
    ARRAY_FOREACH (file, &processes.files.all)
        (*file)->users += !(*file)->inode;
    for (int trim = 0; trim < 10; trim++)
        processes_forget(&processes, 2);

    long before = faults_of_jobs();
    map_this_process(&processes);
    assert_int_equal(faults_of_jobs(), before);
    assert_true(symbol_table_defines(mapped_file_symbols(mapping_at(&processes, HERE)->file),
                                     "map_this_process"));
}

static void the_largest_table_in_use_goes_and_is_not_read_again(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};

    map_this_process(&processes);

    struct mapped_file *large = mapping_at(&processes, HERE)->file;
    struct mapped_file *small = mapping_at(&processes, (uintptr_t)_assert_true)->file;
    size_t count = mapped_file_symbols(small)->symbols.count;

    assert_true(mapped_file_symbols(large)->symbols.count > count);
    processes.files.table_bytes = large->symbols.symbols.count * sizeof(struct symbol);
    mapped_files_trim(&processes.files);

    long before = faults_of_jobs();
    assert_int_equal(mapped_file_symbols(large)->symbols.count, 0);
    assert_int_equal(mapped_file_symbols(small)->symbols.count, count);
    assert_int_equal(faults_of_jobs(), before);
    assert_true(large->was_warned_of && !small->was_warned_of);
}

static void a_process_whose_exit_was_lost_is_forgotten(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};
    struct strbuf records = {};
    pid_t child = fork();

    if (!child)
        _exit(0);
    waitpid(child, NULL, 0);
    map_this_process(&processes);

    struct fork_record born = {{RECORD_FORK, 0, sizeof(born), 1, child, child}, getpid()};
    processes_apply(&processes, &born.header);
    processes_find_gone(&processes, &records);
    apply_all(&processes, &records);
    processes_forget(&processes, clock_now_ns());
    assert_int_equal(idmap_count(&processes.by_pid), 1);
    assert_non_null(mapping_at(&processes, HERE));
}

static int reply_with(void *size, struct isolate_reply *reply)
{
    memset(strbuf_reserve(&reply->bytes, *(size_t *)size), 0, *(size_t *)size);
    reply->bytes.length = *(size_t *)size;
    return 0;
}

static void a_reply_beyond_its_share_is_refused(void **state)
{
    memory_budget.reply = MIB;
    for (size_t size = MIB; size <= MIB + 1; size++) {
        CLEANUP(isolate_reply_free) struct isolate_reply reply = ISOLATE_NO_REPLY;

        assert_int_equal(isolate_run(&(struct isolate_job){reply_with, &size}, &reply),
                         size > MIB ? -ISOLATE_OUT_OF_MEMORY : 0);
    }
}

/* The sanitizer takes much. */
static int set_budget(void **state)
{
    return memory_budget_set(4096 * MIB, 19, 1);
}

static void a_file_that_returns_is_not_warned_of_again(void **state)
{
    struct processes processes = {};

    map_this_process(&processes);

    const struct mapped_file *file = mapping_at(&processes, HERE)->file;
    struct mapped_file first = *file, again = *file, rebuilt = *file;

    rebuilt.version.modified_ns++;
    assert_true(mapped_file_claim_warning(&first));
    assert_false(mapped_file_claim_warning(&again));
    assert_true(mapped_file_claim_warning(&rebuilt));
    processes_free(&processes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_s_lines_take_one_job_and_are_those_of_a_recording),
        cmocka_unit_test(a_file_that_returns_takes_no_job_until_it_is_sampled),
        QUIET_TEST(the_largest_table_in_use_goes_and_is_not_read_again),
        cmocka_unit_test(a_process_whose_exit_was_lost_is_forgotten),
        cmocka_unit_test(a_reply_beyond_its_share_is_refused),
        cmocka_unit_test(a_file_that_returns_is_not_warned_of_again),
    };

    return cmocka_run_group_tests(tests, set_budget, NULL);
}
