/* Owners of stacks, and windows that stand alone, from records made here. */
#include <stdio.h>
#include <string.h>

#include "agent/window_sums.h"
#include "base/cleanup.h"
#include "os/cgroup_names.h"
#include "record/build.h"
#include "sonde/syscall_sum.h"
#include "sym/namer.h"
#include "sym/time_ledger.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define POD "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice/"

static void paths_give_units_and_containers(void **state)
{
    static const char *const cases[][3] = {
        {"", "", ""},
        {"/", "", ""},
        {"/init.scope", "init.scope", ""},
        {"/system.slice", "", ""},
        {"/system.slice/nginx.service", "nginx.service", ""},
        {"/system.slice/system-getty.slice/getty@tty1.service/x", "getty@tty1.service", ""},
        {"/system.slice/_cpu.service", "cpu.service", ""},
        {"/user.slice/user-1.slice/user@1.service/app.slice/a.service", "user@1.service", ""},
        {"/plain/nginx.service", "", ""},
        {"/docker/" ID, "", ID},
        {"/docker/" OTHER_ID "/docker/" ID, "", ID},
        {"/system.slice/docker-" ID ".scope/init.scope", "docker-" ID ".scope", ID},
        {"/kubepods/burstable/pod1-2/" ID, "", ID},
        {"/kubepods/burstable/pod1-2/crio-" ID, "", ID},
        {POD "cri-containerd-" ID ".scope", "cri-containerd-" ID ".scope", ID},
        {POD "crio-" ID ".scope/container", "crio-" ID ".scope", ID},
        {POD "crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", ""},
        {"/system.slice/containerd.service/a.slice:cri-containerd:" ID, "containerd.service", ID},
        {"/machine.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", ID},
        {"/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", ""},
        {"/libpod_parent/libpod-" ID, "", ID},
        {"/system.slice/a.service/libpod-payload-" ID, "a.service", ID},
        {"/docker/" ID "0", "", ""},
        {"/build-" ID, "", ""},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_names names = cgroup_names_of(cases[i][0]);

        assert_string_equal(names.unit, cases[i][1]);
        assert_string_equal(names.container, cases[i][2]);
    }
}

static void names_are_part_of_any_path(void **state)
{
    static const char *const pieces[] = {"/", "_", ":", ".slice", ".scope", "crio-", ID, "x"};
    struct generator generator = {{7}};

    for (int round = 0; round < 5000; round++) {
        CLEANUP(strbuf_free) struct strbuf path = {};

        for (size_t left = random_below(&generator, 24); left; left--)
            strbuf_add_string(&path, pieces[random_below(&generator, COUNT_OF(pieces))]);

        struct cgroup_names names = cgroup_names_of(strbuf_string(&path));
        assert_non_null(strstr(strbuf_string(&path), names.unit));
        assert_true(!*names.container || strcmp(names.container, ID) == 0);
    }
}

static void learn(struct owners *owners, uint64_t id, uint64_t time, const char *names, size_t size)
{
    struct cgroup_record record = {{RECORD_CGROUP, 0, sizeof(record), time}, id, size};

    memcpy(record.names, names, size);
    owners_learn(owners, &record);
}

static void assert_path(struct owners *owners, uint64_t id, const char *path)
{
    CLEANUP(strbuf_free) struct strbuf definitions = {};
    uint32_t number = owners_number(owners, &(struct raw_owner){"app", id}, &definitions);
    const struct owner_record *owner = intern_bytes(&owners->numbers, number);

    assert_string_equal(owner->process, "app");
    assert_string_equal(owner->cgroup, path);
}

static void cgroups_are_known_or_said_not_to_be(void **state)
{
    struct owners owners = {};
    char too_long[CGROUP_PATH_SIZE] = {};

    learn(&owners, 1, 1, "", 0);
    learn(&owners, 2, 1, "leaf\0a b\0top", sizeof("leaf\0a b\0top"));
    learn(&owners, 3, 1, too_long, sizeof(too_long));
    assert_path(&owners, 1, "/");
    assert_path(&owners, 2, "/top/a b/leaf");
    assert_path(&owners, 3, "");
    assert_path(&owners, 4, "");

    for (uint64_t id = 10; id < 3 * OWNERS_MAX_CGROUPS; id++)
        learn(&owners, id, 1, "x", 2);
    assert_in_range(idmap_count(&owners.cgroups), 1, OWNERS_MAX_CGROUPS);
    assert_path(&owners, 2, "");
    assert_path(&owners, 3 * OWNERS_MAX_CGROUPS - 1, "/x");

    learn(&owners, 5, 10 * CGROUP_RESEND_NS, "new", 4);
    owners_start_afresh(&owners);
    owners_start_afresh(&owners);
    assert_int_equal(idmap_count(&owners.cgroups), 1);
    assert_path(&owners, 5, "/new");
    owners_free(&owners);
}

struct chain {
    struct namer namer;
    struct time_ledger ledger;
    struct window_sums sums;
};

static void feed(struct chain *chain, const void *fixed, size_t size, const void *tail,
                 size_t tail_size)
{
    CLEANUP(strbuf_free) struct strbuf record = {};

    record_append(&record, fixed, size, tail, tail_size);
    assert_int_equal(record_send_all(record.data, record.length, &chain->namer.sink), 0);
}

static void feed_stack(struct chain *chain, uint16_t flags, uint32_t tid, uint64_t address)
{
    struct raw_stack_record stack = {
        {RECORD_RAW_STACK, flags, 0, 1, 7, tid}, {1, 5, "app", .depth = 1}, .owner = {"app", 1}};

    feed(chain, &stack, sizeof(stack), &address, sizeof(address));
}

static void feed_wait(struct chain *chain, uint32_t tid, uint64_t ticket)
{
    struct thread_time_record time = {{RECORD_THREAD_TIME, 0, 0, 1, 7, tid},
                                      {[STATE_BLOCKED] = 100},
                                      ticket,
                                      "app",
                                      .owner = {"app", 1}};

    feed(chain, &time, sizeof(time), NULL, 0);
}

/* Frames are shown by their addresses: 0 is [blocked], and 3 is [no stack]. */
static void assert_track(struct chain *chain, enum track track, const char *expected)
{
    CLEANUP(strbuf_free) struct strbuf records = {};
    CLEANUP(strbuf_free) struct strbuf text = {};
    uint64_t addresses[16];
    size_t frames = 0, owners = 0;

    window_sums_write(&chain->sums, track, 0, 9, &records);
    for (size_t at = 0; at < records.length;) {
        const struct stack_record *stack = (const void *)(records.data + at);

        if (stack->header.kind == RECORD_FRAME)
            addresses[frames++] = ((const struct frame_record *)stack)->address;
        owners += stack->header.kind == RECORD_OWNER;
        at += stack->header.size;
        if (stack->header.kind != RECORD_STACK)
            continue;
        assert_true(stack_owner(stack) < owners);
        for (size_t i = 0; i < stack->samples.depth; i++) {
            assert_true(stack->frames[i] < frames);
            strbuf_printf(&text, "%d ", (int)addresses[stack->frames[i]]);
        }
        strbuf_printf(&text, "tid %u: %llu; ", stack->header.tid, stack->samples.weight);
    }
    strbuf_printf(&text, "%zu frames", frames);
    assert_string_equal(strbuf_string(&text), expected);
}

static void end_window(struct chain *chain)
{
    assert_int_equal(namer_end_window(&chain->namer), 0);
    time_ledger_end_window(&chain->ledger);
    window_sums_clear(&chain->sums);
}

static void tracks_stand_alone_and_waits_outlast_windows(void **state)
{
    struct chain chain;
    struct syscall_sum_record calls = {{RECORD_SYSCALL_SUM}, {"app", 1}, 21, 39};

    window_sums_init(&chain.sums);
    time_ledger_init(&chain.ledger, &chain.namer.catalog, &chain.sums.sink);
    namer_init(&chain.namer, &chain.ledger.sink);

    feed_stack(&chain, STACK_IS_HELD, 8, 500);
    feed_stack(&chain, STACK_IS_HELD, 9, 500);
    feed_wait(&chain, 8, 5);
    feed_wait(&chain, 9, 5);
    assert_track(&chain, TRACK_OFF_CPU, "0 500 tid 0: 200; 2 frames");
    end_window(&chain);

    feed_stack(&chain, 0, 7, 600);
    feed_stack(&chain, 0, 7, 600);
    feed_stack(&chain, 0, 6, 600);
    feed_wait(&chain, 8, 5);
    feed_wait(&chain, 9, 6);
    feed(&chain, &calls, sizeof(calls), "getpid", sizeof("getpid"));
    feed(&chain, &calls, sizeof(calls), "getpid", sizeof("getpid"));
    assert_track(&chain, TRACK_CPU, "600 tid 7: 10; 600 tid 6: 5; 1 frames");
    assert_track(&chain, TRACK_OFF_CPU, "0 500 tid 8: 100; 0 3 tid 9: 100; 3 frames");
    assert_track(&chain, TRACK_SYSCALLS, "39 tid 0: 42; 1 frames");
    for (int window = 0; window < 100; window++) {
        end_window(&chain);
        feed_wait(&chain, 8, 5);
        assert_track(&chain, TRACK_OFF_CPU, "0 500 tid 8: 100; 2 frames");
    }
    assert_int_equal(idmap_count(&chain.namer.waiting.by_tid), 1);
    end_window(&chain);

    namer_free(&chain.namer);
    time_ledger_free(&chain.ledger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_give_units_and_containers),
        cmocka_unit_test(names_are_part_of_any_path),
        cmocka_unit_test(cgroups_are_known_or_said_not_to_be),
        cmocka_unit_test(tracks_stand_alone_and_waits_outlast_windows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
