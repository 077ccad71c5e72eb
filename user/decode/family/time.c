/* Clocks, sleeping and file times. */
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

#include "decode/families.h"
#include "decode/family/file_types.h"
#include "decode/family/time_types.h"

#define TICKS_PER_SECOND 100

const struct type type_timespec =
    STRUCT(struct timespec, FIELD(struct timespec, tv_sec, &type_signed),
           FIELD(struct timespec, tv_nsec, &type_unsigned));
const struct type type_timeval = STRUCT(struct timeval, FIELD(struct timeval, tv_sec, &type_signed),
                                        FIELD(struct timeval, tv_usec, &type_unsigned));

static void describe_ticks(struct call *call, const struct value *value)
{
    emit_unsigned(&call->emitter, value->bits);
    if (value->bits && call->emitter.style.constants != CONSTANTS_RAW)
        emit_comment(&call->emitter, "%" PRIu64 ".%02" PRIu64 " s", value->bits / TICKS_PER_SECOND,
                     value->bits % TICKS_PER_SECOND);
}

const struct type type_ticks = {describe_ticks};

void comment_date(struct call *call, int64_t seconds, uint64_t fraction, int digits)
{
    char date[64], zone[8];
    struct tm local;

    if ((!seconds && !fraction) || fraction >= (digits == 6 ? 1000000 : 1000000000) ||
        !localtime_r(&(time_t){seconds}, &local))
        return;
    strftime(date, sizeof(date), "%FT%T", &local);
    strftime(zone, sizeof(zone), "%z", &local);
    if (fraction)
        emit_comment(&call->emitter, "%s.%0*" PRIu64 "%s", date, digits, fraction, zone);
    else
        emit_comment(&call->emitter, "%s%s", date, zone);
}

static void describe_file_time(struct call *call, const struct value *value)
{
    const struct timespec *time = value->bytes;

    if (time->tv_nsec == UTIME_NOW || time->tv_nsec == UTIME_OMIT) {
        emit_word(&call->emitter, time->tv_nsec == UTIME_NOW ? "UTIME_NOW" : "UTIME_OMIT");
        return;
    }
    describe_value(call, &(struct value){&type_timespec, 0, value->bytes, value->size});
    comment_date(call, time->tv_sec, time->tv_nsec, 9);
}

static const struct type type_file_time = OPAQUE_STRUCT(describe_file_time, struct timespec);

/* The kernel writes what is left of a sleep only when a signal cuts it short. */
static void describe_time_left(struct call *call, const struct value *pointer)
{
    call_split_after_separator(call);
    if (call_failed_with(call, ERESTART_RESTARTBLOCK))
        describe_pointer(call, pointer);
    else
        describe_address(call, pointer);
}

static const struct type type_time_left = {describe_time_left, .element = &type_timespec,
                                           .direction = AT_EXIT | EVEN_ON_ERROR};

static const struct constants clocks =
    CONSTANTS("CLOCK_???", SYM(CLOCK_REALTIME), SYM(CLOCK_MONOTONIC), SYM(CLOCK_PROCESS_CPUTIME_ID),
              SYM(CLOCK_THREAD_CPUTIME_ID), SYM(CLOCK_MONOTONIC_RAW), SYM(CLOCK_REALTIME_COARSE),
              SYM(CLOCK_MONOTONIC_COARSE), SYM(CLOCK_BOOTTIME), SYM(CLOCK_REALTIME_ALARM),
              SYM(CLOCK_BOOTTIME_ALARM), SYM(CLOCK_TAI));
const struct type type_clock = {describe_enum, 4, .constants = &clocks};

static const struct constants timer_flags = CONSTANTS("TIMER_???", SYM(TIMER_ABSTIME));

const struct syscall_row time_rows[] = {
    {"clock_gettime", CLASS_CLOCK, {ENUM(clocks), OUT(&type_timespec)}},
    {"nanosleep", 0, {IN(&type_timespec), &type_time_left}},
    {"clock_nanosleep", 0, {ENUM(clocks), FLAGS(timer_flags), IN(&type_timespec), &type_time_left}},
    {"utimensat",
     CLASS_FILE | CLASS_DESC,
     {&type_dirfd, &type_path, ARRAY_OF(AT_ENTRY, &type_file_time, FIXED(2), .limit = 2),
      FLAGS(at_flags)}},
    {},
};
