#include "unit.h"

#include "base/cleanup.h"
#include "os/cpu_list.h"
#include "os/event_names.h"
#include "os/event_spec.h"

static void check_spelling(const struct named_event *named, void *context)
{
    static const char *const endings[] = {"", ":u", ":k", ":uk"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        CLEANUP(strbuf_free) struct strbuf why = {};
        struct event_spec event;
        char text[EVENT_NAME_SIZE];

        snprintf(text, sizeof(text), "%s%s", named->name, endings[i]);
        assert_int_equal(event_spec_parse(text, &event, &why), 0);
        assert_string_equal(event.name, text);
        assert_int_equal(event.attributes.type, named->type);
        assert_int_equal(event.attributes.config, named->config);
        assert_int_equal(event.attributes.exclude_kernel, i == 1);
        assert_int_equal(event.attributes.exclude_user, i == 2);
    }
}

static void every_name_takes_every_modifier(void **state)
{
    event_names_visit(check_spelling, NULL);
}

static void any_text_is_an_event_or_gets_a_reason(void **state)
{
    static const char *const pieces[] = {
        "cs", "cycles", "LLC", "-loads", ":",  "u",  "k",    "p", "r",
        "0x", "1f",     "/",   ",",      "..", "%s", "\xff", " ", "0123456789abcdef",
    };
    struct generator generator = {{4, 9, 2}};
    unsigned accepted = 0;

    for (int round = 0; round < 150; round++) {
        CLEANUP(strbuf_free) struct strbuf text = {};
        CLEANUP(strbuf_free) struct strbuf why = {};
        struct event_spec event, again;

        for (size_t n = random_below(&generator, round % 10 ? 3 : 80); n; n--)
            strbuf_add_string(&text, pieces[random_below(&generator, COUNT_OF(pieces))]);

        int error = event_spec_parse(strbuf_string(&text), &event, &why);
        assert_int_equal(error<0, why.length> 0);
        if (error)
            continue;
        accepted++;
        event_spec_restrict(&event, 'u');
        assert_int_equal(event_spec_parse(event.name, &again, &why), 0);
        assert_memory_equal(&event.attributes, &again.attributes, sizeof(again.attributes));
    }
    assert_true(accepted > 0);
}

static void cpu_lists(void **state)
{
    static const char *const bad[] = {"", "8", "3-1", "1-", "-1", "1,", "1-2-3", "0-8", "x"};
    cpu_set_t cpus = {};

    assert_true(cpu_list_parse("0, 2-4,7", 8, &cpus));
    for (unsigned cpu = 0; cpu < 16; cpu++)
        assert_int_equal(!!CPU_ISSET(cpu, &cpus), 0x9d >> cpu & 1);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(cpu_list_parse(bad[i], 8, &cpus));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_takes_every_modifier),
        cmocka_unit_test(any_text_is_an_event_or_gets_a_reason),
        cmocka_unit_test(cpu_lists),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
