/* Seeded properties of name matching, the noise test and the flame tree. */
#include "unit.h"

#include "base/cleanup.h"
#include "profile/match.h"
#include "view/flame_tree.h"

static void any_name_only_loses_bytes(void **state)
{
    static const char *const pieces[] = {
        "f", ".isra.", ".cold", " [clone ", "]", "::h", "0123456789abcdef",
        "[", "]::",    "@",     "V",        ".", ".so", "1",
    };
    struct generator generator = {{6}};

    for (int round = 0; round < 20000; round++) {
        CLEANUP(strbuf_free) struct strbuf text = {};
        CLEANUP(strbuf_free) struct strbuf function = {};
        CLEANUP(strbuf_free) struct strbuf module = {};

        for (size_t count = 1 + random_below(&generator, 6); count; count--)
            strbuf_add_string(&text, pieces[random_below(&generator, COUNT_OF(pieces))]);

        AUTO_FREE char *name = alloc_string(strbuf_string(&text));
        match_add_function_name(&function, name);
        match_add_module_name(&module, name, text.length);
        assert_in_range(function.length, 1, text.length);
        assert_in_range(module.length, 1, text.length);
        assert_memory_equal(module.data, name, module.length);
    }
}

/* Nearly a Poisson count. */
static struct sampled_sum draw(struct generator *generator, unsigned expected, double size)
{
    double count = 0;

    for (unsigned i = 0; i < 50 * expected; i++)
        count += random_below(generator, 50) == 0;
    return (struct sampled_sum){count * size, count * size * size, count};
}

static void chance_seldom_passes_for_change_at_unequal_rates(void **state)
{
    struct generator generator = {{7}};
    struct sampled_sum wholes[2] = {{1000, 1000, 1000}, {1000, 10000, 100}};
    struct noise_test test = noise_test_for(wholes, 1, false);

    for (unsigned expected = 1; expected <= 4; expected *= 4) {
        unsigned false_alarms = 0, catches = 0;

        for (int round = 0; round < 500; round++) {
            struct sampled_sum sides[2] = {draw(&generator, 10 * expected, 1),
                                           draw(&generator, expected, 10)};

            false_alarms += noise_is_exceeded(&test, sides);
            sides[1] = draw(&generator, 20 * expected, 10);
            catches += noise_is_exceeded(&test, sides);
        }
        assert_in_range(false_alarms, 0, 5);
        assert_in_range(catches, 495, 500);
    }
}

static void boxes_nest_and_nothing_is_dropped(void **state)
{
    enum {
        FUNCTIONS = 30,
        STACKS = 5000,
        DEPTH = 6
    };
    static uint32_t frames[STACKS][DEPTH];
    struct generator generator = {{8}};
    CLEANUP(profile_free) struct profile profile = {};
    CLEANUP(flame_tree_free) struct flame_tree tree = {};
    const struct flame_box *open[DEPTH + 1];
    double ends[DEPTH + 2] = {}, whole = 0, first_row = 0;

    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        ARRAY_PUSH(&profile.functions, {.name = "f"});
        ARRAY_PUSH(&profile.frames, {.function = i});
    }
    for (uint32_t i = 0; i < STACKS; i++) {
        uint64_t weight = random_below(&generator, 100);

        for (size_t j = 0; j < DEPTH; j++)
            frames[i][j] = random_below(&generator, FUNCTIONS);
        ARRAY_PUSH(&profile.stacks, {frames[i], 1 + random_below(&generator, DEPTH)});
        ARRAY_PUSH(&profile.samples, {.count = 1, .weight = weight, .stack = i});
        whole += (double)weight;
    }
    flame_tree_build(&tree, &(struct flame_source){{{&profile, .measure.factor = 1}},
                                                   profile.functions.items,
                                                   FUNCTIONS});
    for (size_t i = 0; i <= DEPTH; i++)
        open[i] = tree.boxes.items;
    ARRAY_FOREACH (box, &tree.boxes) {
        const struct flame_box *parent = open[box->depth ? box->depth - 1 : 0];

        assert_true(box->left == ends[box->depth]);
        assert_true(box->left + box->width <= parent->left + parent->width);
        open[box->depth] = box;
        ends[box->depth] += box->width;
        ends[box->depth + 1] = box->left;
        first_row += box->depth == 1 ? box->width : 0;
    }
    assert_true(first_row == whole && tree.merged_frames > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_name_only_loses_bytes),
        cmocka_unit_test(chance_seldom_passes_for_change_at_unequal_rates),
        cmocka_unit_test(boxes_nest_and_nothing_is_dropped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
