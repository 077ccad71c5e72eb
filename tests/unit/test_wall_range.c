#include "unit.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/wall_range.h"

/* Central Europe, as a rule that needs no zone files. Clocks changed on 29 March and 25 October. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define CHRISTMAS "2026-12-25 11:00:00"

static uint64_t utc(const char *text)
{
    struct tm fields = {};

    assert_non_null(strptime(text, "%Y-%m-%d %H:%M:%S", &fields));
    return timegm(&fields) * NS_PER_SECOND;
}

static struct wall_range range_of(const char *text, const char *now)
{
    CLEANUP(strbuf_free) struct strbuf why = {};
    struct wall_range range = {};

    if (!wall_range_parse(text, utc(now), &range, &why))
        fail_msg("%s", strbuf_string(&why));
    return range;
}

static void moments_are_read_as_people_type_them(void **state)
{
    static const char *const cases[][2] = {
        {"10m", "2026-12-25 10:50:00"},
        {" 2H  Ago ", "2026-12-25 09:00:00"},
        {"-1d", "2026-12-24 11:00:00"},
        {"now - 1h30m", "2026-12-25 09:30:00"},
        {"1.5 hours ago", "2026-12-25 09:30:00"},
        {"1 week", "2026-12-18 11:00:00"},
        {"NOW", CHRISTMAS},
        {"Today", "2026-12-24 23:00:00"},
        {"yesterday", "2026-12-23 23:00:00"},
        {"yesterday\t03:10\r", "2026-12-24 02:10:00"},
        {"3:10pm yesterday", "2026-12-24 14:10:00"},
        {"yesterday at 12am", "2026-12-23 23:00:00"},
        {"03:10", "2026-12-25 02:10:00"},
        {"12:00", CHRISTMAS},
        {"12:00:01", "2026-12-24 11:00:01"},
        {"11:30Z", "2026-12-24 11:30:00"},
        {"2026-12-24 03:15", "2026-12-24 02:15:00"},
        {"2026-07-01t03:15:07", "2026-07-01 01:15:07"},
        {"2026-12-24T03:15:07Z", "2026-12-24 03:15:07"},
        {"2026-12-24 03:15 UTC", "2026-12-24 03:15:00"},
        {"2026-12-24T03:15-05:30", "2026-12-24 08:45:00"},
        {"2026-12-24 03:15:00 +0900", "2026-12-23 18:15:00"},
        {"20261224T031507Z", "2026-12-24 03:15:07"},
        {"2026-12-24 24:00", "2026-12-24 23:00:00"},
        {"2026/12/4", "2026-12-03 23:00:00"},
        {"24/12/2026 03:15", "2026-12-24 02:15:00"},
        {"12/24/2026 03:15", "2026-12-24 02:15:00"},
        {"24.12.2026", "2026-12-23 23:00:00"},
        {"Dec 24 03:15:07", "2026-12-24 02:15:07"},
        {"26 December", "2025-12-25 23:00:00"},
        {"Feb 29, 2024", "2024-02-28 23:00:00"},
        {"@1798081800", "2026-12-24 03:10:00"},
        {"2026-10-25 02:30+02:00", "2026-10-25 00:30:00"},
        {"2026-10-25 03:00", "2026-10-25 02:00:00"},
        {"2026-03-29 01:59", "2026-03-29 00:59:00"},
        {"2026-03-29 03:00", "2026-03-29 01:00:00"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(strbuf_free) struct strbuf text = {};

        strbuf_printf(&text, "%s..", cases[i][0]);
        if (range_of(strbuf_string(&text), CHRISTMAS).start != utc(cases[i][1]))
            fail_msg("'%s' is not %s", cases[i][0], cases[i][1]);
    }
    assert_int_equal(range_of("@1.25..", CHRISTMAS).start, 1250 * NS_PER_MS);
    assert_int_equal(range_of("1970-01-01T00:00:01.5Z..", CHRISTMAS).start, 1500 * NS_PER_MS);
    assert_int_equal(range_of("..now", CHRISTMAS).start, 0);
    assert_int_equal(range_of("now..", CHRISTMAS).end, UINT64_MAX);
}

static void each_end_is_read_in_the_light_of_the_other(void **state)
{
    static const char *const cases[][4] = {
        {"2h .. 1h", CHRISTMAS, "2026-12-25 09:00:00", "2026-12-25 10:00:00"},
        {"03:00..+15m", CHRISTMAS, "2026-12-25 02:00:00", "2026-12-25 02:15:00"},
        {"11:50..12:10", CHRISTMAS, "2026-12-25 10:50:00", "2026-12-25 11:10:00"},
        {"2d..03:10", CHRISTMAS, "2026-12-23 11:00:00", "2026-12-25 02:10:00"},
        {"Dec 20 23:50..00:10", CHRISTMAS, "2026-12-20 22:50:00", "2026-12-20 23:10:00"},
        {"03:00..yesterday 03:15", CHRISTMAS, "2026-12-24 02:00:00", "2026-12-24 02:15:00"},
        /* Days of 25 and of 23 hours. */
        {"yesterday", "2026-10-26 11:00:00", "2026-10-24 22:00:00", "2026-10-25 23:00:00"},
        {"yesterday", "2026-03-29 22:30:00", "2026-03-28 23:00:00", "2026-03-29 22:00:00"},
        {"23:00..04:00", "2026-10-25 11:00:00", "2026-10-24 21:00:00", "2026-10-25 03:00:00"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct wall_range range = range_of(cases[i][0], cases[i][1]);

        if (range.start != utc(cases[i][2]) || range.end != utc(cases[i][3]))
            fail_msg("'%s' is not %s to %s", cases[i][0], cases[i][2], cases[i][3]);
    }
}

static void a_refusal_names_the_cause(void **state)
{
    static const char *const cases[][2] = {
        {"2026-02-29..", "month 2 of 2026 has no day 29"},
        {"2026-24-12..", "there is no month 24"},
        {"03/04/2026..", "either the day or the month"},
        {"24/12/26..", "year of four digits"},
        {"2026-12..", "not a whole date"},
        {"1969-12-31..", "from 1970"},
        {"25:00..", "ends at 24:00"},
        {"03:61..", "00 to 59"},
        {"13:00pm..", "1 to 12"},
        {"03:10 CET..", "time zone"},
        {"03:10+25..", "impossible offset"},
        {"2026-03-29 02:30..", "clocks went forward"},
        {"2026-10-25 02:30..", "add +0200 for the first time or +0100 for the second"},
        {"10..", "needs a unit"},
        {"@1798081800000..", "not milliseconds"},
        {"1h..2h", "earlier time first"},
        {"..+5m", "counts from a start"},
        {"03:10", "is a moment"},
        {"soon..", "is not a time"},
        {"1 month..", "is not a time"},
        {"", "is not a time"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(strbuf_free) struct strbuf why = {};
        struct wall_range range;

        if (wall_range_parse(cases[i][0], utc(CHRISTMAS), &range, &why) ||
            !strstr(strbuf_string(&why), cases[i][1]))
            fail_msg("'%s' gave: %s", cases[i][0], strbuf_string(&why));
    }
}

static void a_printed_time_reads_back(void **state)
{
    struct generator generator = {{8}};

    for (int round = 0; round < 5000; round++) {
        CLEANUP(strbuf_free) struct strbuf text = {};
        uint64_t ns = utc(CHRISTMAS) - random_below(&generator, 400 * 86400000ULL) * NS_PER_MS;

        wall_time_add(&text, ns, true);
        strbuf_add_string(&text, "..");
        assert_int_equal(range_of(strbuf_string(&text), CHRISTMAS).start, ns);
    }
}

static void random_text_is_explained_or_gives_an_ordered_range(void **state)
{
    static const char *const pieces[] = {
        "0",   "1",   "12",    "2026", "99999999999", ".",          "..",  "..", ":",
        "/",   "-",   "+",     "@",    " ",           "t",          "z",   "m",  "dec",
        "now", "ago", "today", "pm",   "03:10",       "2026-12-24", "\xff"};
    struct generator generator = {{9}};
    size_t accepted = 0;

    for (int round = 0; round < 50000; round++) {
        CLEANUP(strbuf_free) struct strbuf text = {};
        CLEANUP(strbuf_free) struct strbuf why = {};
        struct wall_range range;

        for (size_t left = random_below(&generator, 8); left; left--)
            strbuf_add_string(&text, pieces[random_below(&generator, COUNT_OF(pieces))]);
        if (wall_range_parse(strbuf_string(&text), 1798081800 * NS_PER_SECOND, &range, &why)) {
            assert_true(range.start < range.end);
            accepted++;
        } else {
            assert_true(why.length > 0);
        }
    }
    assert_true(accepted > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moments_are_read_as_people_type_them),
        cmocka_unit_test(each_end_is_read_in_the_light_of_the_other),
        cmocka_unit_test(a_refusal_names_the_cause),
        cmocka_unit_test(a_printed_time_reads_back),
        cmocka_unit_test(random_text_is_explained_or_gives_an_ordered_range),
    };

    setenv("TZ", ZONE, true);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
