#include "base/cleanup.h"
#include "profile/recent.h"
#include "record/build.h"
#include "sym/namer.h"
#include "unit.h"

#define KERNEL_START 0xffffffff81000000
#define WEIGHT 1000

/* Stacks go through a namer, so that these tests also prove that its windows stand alone. */
struct rig {
    struct record_sink sink;
    struct namer namer;
    struct recent recent;
};

static int add_to_recent(struct record_sink *sink, const struct record_header *record)
{
    return recent_add(&CONTAINER_OF(sink, struct rig, sink)->recent, record);
}

static int set_up(void **state)
{
    struct rig *rig = *state = NEW(struct rig);

    rig->sink.accept = add_to_recent;
    namer_init(&rig->namer, &rig->sink);
    rig->namer.catalog.kernel_was_read = true;
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;

    namer_free(&rig->namer);
    recent_free(&rig->recent);
    free(rig);
    return 0;
}

/* Without symbols, each address is a function. */
static void sample(struct rig *rig, uint32_t pid, uint64_t address, uint64_t count)
{
    CLEANUP(strbuf_free) struct strbuf record = {};
    struct raw_stack_record stack = {
        .header = {.kind = RECORD_RAW_STACK, .pid = pid, .tid = pid},
        .samples = {count, count * WEIGHT, "worker", .depth = 1},
        .kernel_depth = address >= KERNEL_START,
    };

    record_append(&record, &stack, sizeof(stack), &address, sizeof(address));
    assert_int_equal(record_send_all(record.data, record.length, &rig->namer.sink), 0);
}

static void update(struct rig *rig)
{
    assert_int_equal(namer_end_window(&rig->namer), 0);
    assert_int_equal(recent_update(&rig->recent), 0);
}

static uint64_t samples_at(const struct profile *profile, uint64_t address)
{
    uint64_t sum = 0;

    ARRAY_FOREACH (sample, &profile->samples)
        if (profile->frames.items[profile_stack(profile, sample->stack).frames[0]].address ==
            address)
            sum += sample->count;
    return sum;
}

static void each_update_keeps_seven_eighths(void **state)
{
    struct rig *rig = *state;
    const struct profile *history = &rig->recent.history;

    sample(rig, 1, 0x10, 640);
    update(rig);
    sample(rig, 1, 0x20, 64);
    sample(rig, 1, 0x10, 8);
    update(rig);
    assert_int_equal(samples_at(history, 0x10), 568);
    update(rig);
    assert_int_equal(samples_at(history, 0x10), 497);
    assert_int_equal(samples_at(history, 0x20), 56);
    assert_int_equal(history->samples.count, 2);
    assert_int_equal(history->totals.weight, (497 + 56) * WEIGHT);
}

static void scattered_samples_fade_as_slowly_and_leave_nothing(void **state)
{
    struct rig *rig = *state;
    const struct profile *history = &rig->recent.history;

    for (uint32_t pid = 1; pid <= 128; pid++)
        sample(rig, pid, pid % 2 ? 0x10 : 0x20, 1);
    update(rig);
    update(rig);
    assert_int_equal(samples_at(history, 0x10), 56);
    assert_int_equal(samples_at(history, 0x20), 56);
    for (int i = 0; i < 40; i++)
        update(rig);
    assert_int_equal(history->samples.count + history->frames.count + history->functions.count, 0);
    assert_int_equal(intern_count(&history->strings), 0);
}

static void endless_new_code_takes_bounded_memory(void **state)
{
    struct rig *rig = *state;
    uint32_t serial = 1;

    for (int period = 0; period < 200; period++) {
        for (int i = 0; i < 50; i++, serial++)
            sample(rig, serial, 16ULL * serial, 1);
        assert_int_equal(rig->recent.window.places.count, 50);
        update(rig);
        assert_true(rig->recent.history.functions.count <= 8 * 50);
        assert_int_equal(samples_at(&rig->recent.history, 16ULL * (serial - 1)), 1);
    }
}

static void hiding_goes_by_the_leaf(void **state)
{
    struct rig *rig = *state;
    CLEANUP(profile_free) struct profile user = {};
    CLEANUP(profile_free) struct profile kernel = {};

    sample(rig, 1, 0x10, 3);
    sample(rig, 1, KERNEL_START, 5);
    update(rig);
    recent_copy(&rig->recent, (struct recent_hiding){.kernel = true}, &user);
    recent_copy(&rig->recent, (struct recent_hiding){.user = true}, &kernel);
    recent_forget(&rig->recent);
    assert_int_equal(user.totals.samples, 3);
    assert_int_equal(kernel.totals.samples, 5);
    assert_int_equal(samples_at(&kernel, KERNEL_START), 5);
}

static void losses_never_fade(void **state)
{
    struct rig *rig = *state;
    struct lost_record loss = {{.kind = RECORD_LOST}, .count = 7, .reason = LOSS_SAMPLES};
    CLEANUP(profile_free) struct profile copy = {};

    assert_int_equal(recent_add(&rig->recent, &loss.header), 0);
    update(rig);
    update(rig);
    recent_forget(&rig->recent);
    recent_copy(&rig->recent, (struct recent_hiding){}, &copy);
    assert_int_equal(copy.totals.lost[LOSS_SAMPLES], 7);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RIG(each_update_keeps_seven_eighths),
        WITH_RIG(scattered_samples_fade_as_slowly_and_leave_nothing),
        WITH_RIG(endless_new_code_takes_bounded_memory),
        WITH_RIG(hiding_goes_by_the_leaf),
        WITH_RIG(losses_never_fade),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
