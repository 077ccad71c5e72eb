/* Reads the fields of a typed date and time. It knows neither the clock nor the time zone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum day_form {
    DAY_UNSAID,
    DAY_TODAY,
    DAY_YESTERDAY,
    DAY_DATED,
};

struct calendar_fields {
    enum day_form form;
    int year, month, day; /* months count from 1; the year is 0 if it was left out */
    bool has_time, has_zone;
    int second_of_day, zone_seconds;
    uint64_t fraction_ns;
};

/* The text is in lower case. Fills zeroed fields. Returns NULL, or why it is not valid. */
const char *calendar_text_read(const char *text, struct calendar_fields *fields);

/* Reads the digits after a decimal point, if `*text` is at one, as nanoseconds. */
uint64_t calendar_text_fraction(const char **text);
