#include "elf/debug_types.h"
#include "elf/debug_variables.h"
#include "unit.h"

struct sample {
    char padding[3];
    int narrow : 5;
} debug_sample;

static void a_bit_field_of_this_program_is_located(void **state)
{
    CLEANUP(binary_free_p) struct binary *binary = NULL;
    const struct debug_variable_query queries[] = {{"debug_sample.narrow"}, {"debug_sample.narow"}};
    struct debug_value values[2];

    assert_int_equal(binary_open("/proc/self/exe", &binary), 0);
    assert_int_equal(debug_variables(binary, &(struct debug_search){}, queries, 2, values), 0);
    assert_int_equal(values[0].absence, DEBUG_PRESENT);
    assert_int_equal(values[0].location.bits, 5);
    assert_int_equal(value_narrow(&values[0].location, 0x3d), -3);
    assert_int_equal(values[1].absence, DEBUG_NO_SUCH_MEMBER);
    assert_string_equal(values[1].nearest, "narrow");
    debug_value_free(&values[0]);
    debug_value_free(&values[1]);
}

static void a_prototype_is_found_by_name(void **state)
{
    CLEANUP(binary_free_p) struct binary *binary = NULL;
    CLEANUP(debug_prototype_free) struct debug_prototype prototype = {};

    assert_int_equal(binary_open("/proc/self/exe", &binary), 0);
    assert_int_equal(debug_prototypes(binary, &(struct debug_search){},
                                      &(struct debug_function_query){.name = "binary_open"}, 1,
                                      &prototype),
                     0);
    assert_int_equal(prototype.result.type.kind, DEBUG_INTEGER);
    assert_int_equal(prototype.parameters.count, 2);
    assert_int_equal(prototype.parameters.items[0].type.kind, DEBUG_STRING);
    assert_int_equal(prototype.parameters.items[1].type.kind, DEBUG_POINTER);
}

static void a_damaged_reply_yields_a_sound_value(void **state)
{
    struct generator generator = {{1}};
    struct debug_enumerator enumerators[] = {{"ONE", 1}, {"TWO", 2}};
    const struct debug_value sent = {"name",
                                     .type = {DEBUG_ENUM, 4, .enumerators = {enumerators, 2}}};

    for (int round = 0; round < 2000; round++) {
        CLEANUP(strbuf_free) struct strbuf bytes = {};
        CLEANUP(debug_value_free) struct debug_value value = {};

        debug_value_put(&bytes, &sent);
        random_fill(&generator, bytes.data + random_below(&generator, bytes.length - 1), 2);

        struct cursor reply = cursor_over(bytes.data, bytes.length - round % 3);
        debug_value_take(&reply, &value);
        assert_non_null(debug_absence_text(value.absence));
        assert_true(value.type.kind < DEBUG_KIND_COUNT);
        assert_true(value.type.enumerators.count < bytes.length);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bit_field_of_this_program_is_located),
        cmocka_unit_test(a_prototype_is_found_by_name),
        cmocka_unit_test(a_damaged_reply_yields_a_sound_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
