#include "profile/time_ranges.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"

#define WHOLE NS_PER_SECOND
#define MOST_SECONDS (UINT64_MAX / NS_PER_SECOND - 1)

/* A decimal number, in billionths. */
static bool parse_decimal(char *text, uint64_t *value)
{
    const char *whole = strsep(&text, ".");

    if (!parse_number(whole, 0, MOST_SECONDS, value))
        return false;
    *value *= NS_PER_SECOND;
    for (uint64_t place = NS_PER_SECOND / 10; text && *text; text++, place /= 10) {
        if (!isdigit((unsigned char)*text) || !place)
            return false;
        *value += (*text - '0') * place;
    }
    return true;
}

static bool parse_share(char *text, uint64_t *share)
{
    char *number = strsep(&text, "%");

    if (!text || *text || !parse_decimal(number, share))
        return false;
    *share /= 100;
    return *share <= WHOLE;
}

static bool parse_shares(char *text, struct time_range *range)
{
    bool is_interval = strchr(text, '-');
    char *first = strsep(&text, is_interval ? "-" : "/");
    uint64_t share, nth = 1;

    range->is_share = true;
    if (is_interval)
        return parse_share(first, &range->start) && parse_share(text, &range->end);
    if (!parse_share(first, &share) || !share ||
        (text && !parse_number(text, 1, WHOLE / share, &nth)))
        return false;
    range->start = (nth - 1) * share;
    range->end = nth * share;
    return true;
}

static bool parse_seconds(char *text, struct time_range *range)
{
    char *first = strsep(&text, ",");

    range->end = UINT64_MAX;
    return (!*first || parse_decimal(first, &range->start)) &&
           (!text || !*text || parse_decimal(text, &range->end));
}

/* "1, 2" is one range. Read as "from 1" and "from 2", it would silently keep too much. */
static void drop_spaces_by_comma(char *text)
{
    char *comma = strchr(text, ','), *end = comma;

    if (!comma || strchr(comma + 1, ','))
        return;

    const char *after = comma + 1 + strspn(comma + 1, " ");
    while (end > text && end[-1] == ' ')
        end--;
    *end = ',';
    memmove(end + 1, after, strlen(after) + 1);
}

bool time_ranges_parse(struct time_ranges *ranges, const char *text)
{
    AUTO_FREE char *copy = alloc_string(text);
    bool are_shares = strchr(text, '%');
    size_t before = ranges->list.count;
    size_t without_comma = 0;

    drop_spaces_by_comma(copy);
    for (char *rest = copy, *word; (word = strsep(&rest, are_shares ? ", " : " "));) {
        struct time_range range = {};

        if (!*word)
            continue;
        without_comma += !are_shares && !strchr(word, ',');
        if (!(are_shares ? parse_shares(word, &range) : parse_seconds(word, &range)) ||
            range.start > range.end)
            return false;
        ARRAY_PUSH(&ranges->list, range);
    }
    /* A start alone is a range, but among others it is more likely half of one. */
    return without_comma ? ranges->list.count == before + 1 : ranges->list.count > before;
}

static uint64_t time_at(struct time_range span, uint64_t share)
{
    return span.start + (uint64_t)((unsigned __int128)(span.end - span.start) * share / WHOLE);
}

static int earliest_first(const void *left, const void *right)
{
    const struct time_range *a = left, *b = right;

    return COMPARE(a->start, b->start);
}

void time_ranges_resolve(struct time_ranges *resolved, const struct time_ranges *ranges,
                         struct time_range span)
{
    size_t count = 0;

    ARRAY_FOREACH (given, &ranges->list) {
        struct time_range range = *given;

        if (given->is_share) {
            range = (struct time_range){time_at(span, given->start), time_at(span, given->end)};
            /* So that neighbouring shares have no moment in common. */
            range.end -= given->end < WHOLE && range.end > range.start;
        }
        ARRAY_PUSH(&resolved->list, range);
    }
    ARRAY_SORT(&resolved->list, earliest_first);
    ARRAY_FOREACH (range, &resolved->list) {
        struct time_range *last = count ? &resolved->list.items[count - 1] : NULL;

        if (last && range->start <= last->end)
            last->end = GREATER(last->end, range->end);
        else
            resolved->list.items[count++] = *range;
    }
    resolved->list.count = count;
}

bool time_ranges_overlap(const struct time_ranges *resolved, struct time_range range)
{
    size_t low = 0, high = resolved->list.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (resolved->list.items[middle].end < range.start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < resolved->list.count && resolved->list.items[low].start <= range.end;
}

void time_ranges_free(struct time_ranges *ranges)
{
    ARRAY_FREE(&ranges->list);
}

struct time_range profile_sample_time(const struct profile *profile,
                                      const struct profile_sample *sample)
{
    if (profile->totals.has_timeline || sample->slice >= profile->slices.count)
        return (struct time_range){sample->time, sample->time};

    const struct profile_slice *slice = &profile->slices.items[sample->slice];
    return (struct time_range){slice->start,
                               slice->end > slice->start ? slice->end - 1 : slice->start};
}

struct time_range profile_time_span(const struct profile *profile)
{
    struct time_range span = {profile->samples.count ? UINT64_MAX : 0, 0};

    ARRAY_FOREACH (sample, &profile->samples) {
        struct time_range time = profile_sample_time(profile, sample);

        span.start = LESSER(span.start, time.start);
        span.end = GREATER(span.end, time.end);
    }
    /* A slice's end does not belong to it. */
    span.end += span.end && span.end < UINT64_MAX && !profile->totals.has_timeline;
    return span;
}
