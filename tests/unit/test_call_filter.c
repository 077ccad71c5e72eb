/* ltrace's filters, and the entries and returns that they lead to, checked against objdump. */
#include "unit.h"

#include <stdio.h>

#include "base/idmap.h"
#include "sites/call_filter.h"

#define LIBC "/lib/x86_64-linux-gnu/libc.so.6"

DEFINE_CLEANUP(FILE *, pclose)

static bool libc_calls(const char *chain, const char *name)
{
    CLEANUP(call_filters_free) struct call_filters filters = {};
    CLEANUP(binary_free_p) struct binary *binary = NULL;
    struct site_request request = {};

    assert_int_equal(binary_open(LIBC, &binary), 0);
    assert_null(call_filters_add(&filters, FILTER_CALLS, chain));
    call_filters_choose(&filters, binary, LIBC, &request);
    return request.wants_import && request.wants_import(request.context, name);
}

static void rules_apply_in_order_to_whole_names(void **state)
{
    assert_true(libc_calls("malloc+free", "free"));
    assert_false(libc_calls("malloc+free-@libc.so*", "free"));
    assert_false(libc_calls("@MAIN", "free"));
    assert_true(libc_calls("-malloc", "free"));
    assert_false(libc_calls("-malloc", "malloc"));
    assert_false(libc_calls("/mallo/", "malloc"));
    assert_true(libc_calls("/[a-m]*oc@libc.*/", "malloc"));
    assert_true(libc_calls("^free$@/lib/x86_64-linux-gnu/libc*", "free"));
    assert_false(libc_calls("@/lib/*-/fr.*/", "free"));
    assert_false(libc_calls("@libstdc++*", "free"));
    assert_true(libc_calls("std::locale::*", "_ZNSt6localeC1Ev"));
}

static void any_text_is_parsed_or_refused(void **state)
{
    static const char alphabet[] = "+-@/\\[]*^$a. ";
    struct generator generator = {{5}};
    int parsed = 0;

    for (int round = 0; round < 20000; round++) {
        CLEANUP(filter_rules_free) struct filter_rules rules = {};
        char text[12] = "";

        for (size_t i = random_below(&generator, sizeof(text)); i--;)
            text[i] = alphabet[random_below(&generator, sizeof(alphabet) - 1)];
        if (filter_rules_parse(&rules, text))
            continue;
        parsed++;
        assert_in_range(rules.list.count, 1, strlen(text) + 1);
        assert_true(rules.list.items[0].adds && rules.list.items[0].begins_chain);
    }
    assert_in_range(parsed, 1000, 19000);
}

static void check_against_objdump(const struct site_plan *plan)
{
    CLEANUP(pclose_p) FILE *listing = popen("objdump -d --no-show-raw-insn " LIBC, "r");
    struct idmap unmatched = {};

    ARRAY_FOREACH (planned, &plan->sites)
        idmap_put(&unmatched, planned->address, &planned->site);
    for (char line[512], *rest; fgets(line, sizeof(line), listing);) {
        uint64_t address = strtoull(line, &rest, 16);
        const struct call_site *site = *rest == ':' ? idmap_remove(&unmatched, address) : NULL;

        if (site && !(site->flags & SITE_STEPPED))
            assert_true(strstr(rest, "\tj") || strstr(rest, "push") || strstr(rest, "call") ||
                        strstr(rest, "nop"));
        if (site && (site->flags & SITE_LEAVES) && (site->flags & SITE_STEPPED))
            assert_true(strstr(rest, "ret") && !site->frame_bytes);
    }
    assert_int_equal(idmap_count(&unmatched), 0);
}

static void most_of_libcs_exports_get_a_cheap_entry(void **state)
{
    CLEANUP(call_filters_free) struct call_filters filters = {};
    CLEANUP(binary_free_p) struct binary *binary = NULL;
    CLEANUP(site_plan_free) struct site_plan plan = {};
    struct site_request request = {.site_budget = SIZE_MAX};
    size_t entries = 0, stepped = 0;

    assert_int_equal(binary_open(LIBC, &binary), 0);
    assert_null(call_filters_add(&filters, FILTER_EXPORTS, "libc.so*"));
    call_filters_choose(&filters, binary, LIBC, &request);
    assert_int_equal(site_plan(binary, LIBC, &request, &plan), 0);
    ARRAY_FOREACH (planned, &plan.sites) {
        entries += !!(planned->site.flags & SITE_ENTERS);
        stepped += (planned->site.flags & SITE_ENTERS) && (planned->site.flags & SITE_STEPPED);
    }
    assert_true(entries > 1500 && stepped < entries / 3 && plan.unseen.count < entries / 20);
    check_against_objdump(&plan);
    ARRAY_FREE(&request.places);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_apply_in_order_to_whole_names),
        cmocka_unit_test(any_text_is_parsed_or_refused),
        cmocka_unit_test(most_of_libcs_exports_get_a_cheap_entry),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
