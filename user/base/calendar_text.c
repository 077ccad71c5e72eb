#include "base/calendar_text.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define MOST_ZONE_HOURS 14
#define NOT_A_TIME                                                                                 \
    "is not a time; give one such as 10m, 03:10, 'yesterday 03:10' or '2026-12-24 03:10'"

static void skip_blanks(const char **text)
{
    *text += strspn(*text, " ,");
}

static bool take_char(const char **text, char wanted)
{
    return **text == wanted && ++*text;
}

static bool take_word(const char **text, const char *word)
{
    size_t length = strlen(word);

    if (strspn(*text, LETTERS) != length || strncmp(*text, word, length) != 0)
        return false;
    *text += length;
    return true;
}

/* Returns -1 if there are fewer digits than `least`. */
static int take_digits(const char **text, size_t least, size_t most)
{
    size_t count = LESSER(strspn(*text, DIGITS), most);
    int value = 0;

    for (size_t i = 0; i < count; i++)
        value = 10 * value + *(*text)++ - '0';
    return count < least ? -1 : value;
}

/* Three letters or more of its name. Returns 0 if there is none. */
static int take_month_name(const char **text)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t length = strspn(*text, LETTERS);

    for (int i = 0; length >= 3 && i < (int)COUNT_OF(names); i++) {
        if (strncmp(*text, names[i], length) == 0) {
            *text += length;
            return i + 1;
        }
    }
    return 0;
}

uint64_t calendar_text_fraction(const char **text)
{
    uint64_t ns = 0, place = NS_PER_SECOND;

    if ((**text != '.' && **text != ',') || !isdigit((unsigned char)(*text)[1]))
        return 0;
    for (++*text; isdigit((unsigned char)**text); ++*text)
        ns += (place /= 10) * (**text - '0');
    return ns;
}

/* "dec 24" or "24 dec", with a year or without. It takes nothing unless it is one. */
static bool take_named_date(const char **text, struct calendar_fields *fields)
{
    const char *at = *text;
    int day = take_digits(&at, 1, 2);

    at += strspn(at, " -");
    fields->month = take_month_name(&at);
    at += strspn(at, " -");
    fields->day = day < 0 ? take_digits(&at, 1, 2) : day;
    if (!fields->month || fields->day < 0 || (day < 0 && *at == ':'))
        return false;
    skip_blanks(&at);
    if (strspn(at, DIGITS) == 4)
        fields->year = take_digits(&at, 4, 4);
    *text = at;
    return true;
}

static const char *take_numeric_date(const char **text, struct calendar_fields *fields)
{
    size_t first_digits = strspn(*text, DIGITS);
    int first = take_digits(text, 1, 4);
    char separator = *(*text)++;
    int second = take_digits(text, 1, 2);

    if (second < 0 || !take_char(text, separator))
        return "is not a whole date; give the year, month and day, as in 2026-12-24";

    size_t last_digits = strspn(*text, DIGITS);
    int last = take_digits(text, 1, 4);
    if (first_digits == 4 && last_digits >= 1 && last_digits <= 2) {
        *fields = (struct calendar_fields){DAY_DATED, first, second, last};
        return NULL;
    }
    if (first_digits > 2 || last_digits != 4)
        return "is ambiguous without a year of four digits; write it as in 2026-12-24";
    if (first <= 12 && second <= 12 && first != second)
        return "is ambiguous: either the day or the month may come first; put the year first, as "
               "in 2026-12-24";
    *fields =
        (struct calendar_fields){DAY_DATED, last, LESSER(first, second), GREATER(first, second)};
    return NULL;
}

static bool take_day_name(const char **text, struct calendar_fields *fields)
{
    if (take_word(text, "today"))
        fields->form = DAY_TODAY;
    else if (take_word(text, "yesterday"))
        fields->form = DAY_YESTERDAY;
    return fields->form != DAY_UNSAID;
}

static const char *take_day(const char **text, struct calendar_fields *fields)
{
    size_t digits = strspn(*text, DIGITS);

    if (take_day_name(text, fields))
        return NULL;
    if (take_named_date(text, fields)) {
        fields->form = DAY_DATED;
    } else if (digits == strlen("20261224")) {
        fields->form = DAY_DATED;
        fields->year = take_digits(text, 4, 4);
        fields->month = take_digits(text, 2, 2);
        fields->day = take_digits(text, 2, 2);
    } else if (digits && digits <= 4 && (*text)[digits] && strchr("-/.", (*text)[digits])) {
        return take_numeric_date(text, fields);
    }
    return NULL;
}

/* ISO 8601 may leave the colons out after its T. */
static const char *take_time(const char **text, bool follows_t, struct calendar_fields *fields)
{
    int hour = take_digits(text, 1, 2), minute = 0, second = 0;
    bool has_minutes = take_char(text, ':') || (follows_t && isdigit((unsigned char)**text));

    if (has_minutes) {
        minute = take_digits(text, 2, 2);
        if (take_char(text, ':') || (follows_t && isdigit((unsigned char)**text))) {
            second = take_digits(text, 2, 2);
            fields->fraction_ns = calendar_text_fraction(text);
        }
    }
    skip_blanks(text);

    bool is_pm = take_word(text, "pm"), is_twelve_hour = is_pm || take_word(text, "am");
    if (hour < 0 || minute < 0 || second < 0 || !(has_minutes || is_twelve_hour || follows_t))
        return NOT_A_TIME;
    if (is_twelve_hour && (hour < 1 || hour > 12))
        return "is impossible: with am or pm, hours run from 1 to 12";
    if (is_twelve_hour)
        hour = hour % 12 + (is_pm ? 12 : 0);
    if (minute > 59 || second > 59)
        return "is impossible: minutes and seconds run from 00 to 59";
    fields->has_time = true;
    fields->second_of_day = (hour * 60 + minute) * 60 + second;
    return fields->second_of_day > 24 * 3600 ? "is impossible: a day ends at 24:00" : NULL;
}

static const char *take_zone(const char **text, struct calendar_fields *fields)
{
    fields->has_zone = take_word(text, "z") || take_word(text, "utc") || take_word(text, "gmt");
    if (!fields->has_time || (**text != '+' && **text != '-'))
        return NULL;

    int sign = *(*text)++ == '-' ? -1 : 1;
    int hours = take_digits(text, 1, 2);
    int minutes = take_char(text, ':') || **text ? take_digits(text, 2, 2) : 0;
    if (hours < 0 || hours > MOST_ZONE_HOURS || minutes < 0 || minutes > 59)
        return "has an impossible offset from UTC; give one such as +01:00";
    fields->has_zone = true;
    fields->zone_seconds = sign * (hours * 60 + minutes) * 60;
    return NULL;
}

const char *calendar_text_read(const char *text, struct calendar_fields *fields)
{
    const char *why = take_day(&text, fields);

    if (why)
        return why;
    skip_blanks(&text);
    take_word(&text, "at");
    skip_blanks(&text);

    bool follows_t = fields->form == DAY_DATED && take_word(&text, "t");
    if (follows_t || isdigit((unsigned char)*text))
        why = take_time(&text, follows_t, fields);
    skip_blanks(&text);
    why = why ?: take_zone(&text, fields);
    skip_blanks(&text);
    if (fields->form == DAY_UNSAID)
        take_day_name(&text, fields);
    if (why)
        return why;
    if (fields->has_time && *text && !text[strspn(text, LETTERS)])
        return "ends in a word that is no known time zone; give Z or an offset such as +01:00, or "
               "leave it out for local time";
    return *text || (fields->form == DAY_UNSAID && !fields->has_time) ? NOT_A_TIME : NULL;
}
