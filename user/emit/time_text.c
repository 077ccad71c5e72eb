#include "emit/time_text.h"

#include "base/clock.h"

static void add_fraction(struct strbuf *out, uint64_t ns, unsigned digits)
{
    if (!digits)
        return;
    strbuf_add_char(out, '.');
    strbuf_add_padded(out, ns % NS_PER_SECOND, NANOSECOND_DIGITS, '0');
    out->length -= NANOSECOND_DIGITS - digits;
}

void time_add_seconds(struct strbuf *out, uint64_t ns, unsigned width, unsigned digits)
{
    strbuf_add_padded(out, ns / NS_PER_SECOND, width, ' ');
    add_fraction(out, ns, digits);
}

void time_add_of_day(struct strbuf *out, uint64_t realtime_ns, unsigned digits)
{
    /* Converting a time costs more than the rest of its line. */
    static time_t converted = -1;
    static char text[sizeof("15:04:05")];
    time_t second = (time_t)(realtime_ns / NS_PER_SECOND);
    struct tm local = {};

    if (second != converted) {
        localtime_r(&second, &local);
        strftime(text, sizeof(text), "%T", &local);
        converted = second;
    }
    strbuf_add(out, text, sizeof(text) - 1);
    add_fraction(out, realtime_ns, digits);
}
