#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "os/isolate.h"
#include "procs/processes.h"
#include "procs/snapshot.h"
#include "unit.h"

#define REPLY_BYTES (3 << 20)

static int answer_at_length(void *context, struct isolate_reply *reply)
{
    const int *given_and_not = context;

    raise(SIGINT);
    strbuf_add_repeated(&reply->bytes, 'x', REPLY_BYTES);
    reply->fd = given_and_not[0];
    return fcntl(given_and_not[1], F_GETFD) < 0 ? -EBADMSG : 0;
}

static void a_job_has_only_what_it_is_given_and_hands_back_its_reply(void **state)
{
    CLEANUP(isolate_reply_free) struct isolate_reply reply = ISOLATE_NO_REPLY;
    char byte = 0;
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(isolate_run(&(struct isolate_job){answer_at_length, ends, {ends[0]}}, &reply),
                     -EBADMSG);
    assert_int_equal(strspn(strbuf_string(&reply.bytes), "x"), REPLY_BYTES);
    assert_int_equal(write(ends[1], "!", 1), 1);
    assert_int_equal(read(reply.fd, &byte, 1), 1);
    assert_int_equal(byte, '!');
}

static int crash(void *context, struct isolate_reply *reply)
{
    *(volatile char *)context = 0;
    return 0;
}

static int sleep_forever(void *context, struct isolate_reply *reply)
{
    return pause();
}

static int work_forever(void *context, struct isolate_reply *reply)
{
    while (getppid())
        continue;
    return 0;
}

/* Not by malloc(), whose failure the sanitizer turns into a crash. */
static int take_a_gigabyte(void *context, struct isolate_reply *reply)
{
    if (mmap(NULL, 1 << 30, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        alloc_failed();
    return 0;
}

static int outcome_of(struct isolate_job job)
{
    CLEANUP(isolate_reply_free) struct isolate_reply reply = ISOLATE_NO_REPLY;

    return -isolate_run(&job, &reply);
}

static void each_way_to_fail_is_told_apart(void **state)
{
    assert_int_equal(outcome_of((struct isolate_job){crash, (void *)"read-only"}), ISOLATE_CRASHED);
    assert_int_equal(outcome_of((struct isolate_job){sleep_forever, .stall_ms = 200}),
                     ISOLATE_STALLED);
    assert_int_equal(
        outcome_of((struct isolate_job){work_forever, .stall_ms = 200, .total_ms = 500}),
        ISOLATE_TOO_SLOW);
    assert_int_equal(outcome_of((struct isolate_job){take_a_gigabyte, .memory_bytes = 64 << 20}),
                     ISOLATE_OUT_OF_MEMORY);
}

static void another_child_keeps_its_status(void **state)
{
    pid_t other = fork();
    int status = 0;

    if (other == 0)
        _exit(7);
    assert_int_equal(waitid(P_PID, other, &(siginfo_t){}, WEXITED | WNOWAIT), 0);
    assert_int_equal(outcome_of((struct isolate_job){take_a_gigabyte}), 0);
    assert_int_equal(waitpid(other, &status, 0), other);
    assert_int_equal(WEXITSTATUS(status), 7);
}

static struct mapped_file *file_holding(struct processes *processes, uintptr_t code)
{
    CLEANUP(strbuf_free) struct strbuf records = {};

    assert_int_equal(snapshot_mappings(getpid(), 0, &records), 0);
    for (size_t at = 0; at < records.length;) {
        const struct record_header *record = (const void *)(records.data + at);

        processes_apply(processes, record);
        at += record->size;
    }
    return address_space_find(processes_space_of(processes, getpid()), code, 0)->file;
}

static int crash_on_binary(const struct binary *binary, void *context, struct strbuf *reply)
{
    abort();
}

static void a_file_that_crashes_a_job_is_not_read_again(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};
    struct mapped_file *file = file_holding(&processes, (uintptr_t)crash);
    struct strbuf reply = {};

    assert_int_equal(mapped_file_run(file, crash_on_binary, NULL, &reply), -ISOLATE_CRASHED);
    assert_int_equal(mapped_file_run(file, crash_on_binary, NULL, &reply), -ESTALE);
    assert_int_equal(mapped_file_symbols(file)->symbols.count, 0);
    assert_false(mapped_file_claim_warning(file));
}

static void tables_over_the_cap_are_dropped_and_rebuilt(void **state)
{
    CLEANUP(processes_free) struct processes processes = {};
    struct mapped_file *program = file_holding(&processes, (uintptr_t)crash);
    struct mapped_file *library = file_holding(&processes, (uintptr_t)getppid);
    size_t symbols = mapped_file_symbols(library)->symbols.count;
    size_t cells = mapped_file_unwind_table(program)->count;

    processes.files.table_bytes = cells * sizeof(union unwind_cell);
    mapped_files_trim(&processes.files);
    assert_int_equal(library->symbols.symbols.count, 0);
    assert_int_equal(program->unwind_table.count, cells);

    assert_int_equal(mapped_file_symbols(library)->symbols.count, symbols);
    assert_true(symbol_table_defines(&library->symbols, "getppid"));
    assert_int_equal(program->unwind_table.count, 0);
    assert_false(mapped_file_lacks_unwind_table(program));
    assert_int_equal(mapped_file_unwind_table(program)->count, cells);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_has_only_what_it_is_given_and_hands_back_its_reply),
        cmocka_unit_test(each_way_to_fail_is_told_apart),
        cmocka_unit_test(another_child_keeps_its_status),
        cmocka_unit_test(a_file_that_crashes_a_job_is_not_read_again),
        cmocka_unit_test(tables_over_the_cap_are_dropped_and_rebuilt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
