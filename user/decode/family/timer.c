/* Timers. */
#include <signal.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include "decode/families.h"
#include "decode/family/signal_types.h"
#include "decode/family/time_types.h"

static const struct constants interval_timers =
    CONSTANTS("ITIMER_???", SYM(ITIMER_REAL), SYM(ITIMER_VIRTUAL), SYM(ITIMER_PROF));
static const struct constants timerfd_flags =
    CONSTANTS("TFD_???", SYM(TFD_TIMER_ABSTIME), SYM(TFD_TIMER_CANCEL_ON_SET), SYM(TFD_CLOEXEC),
              SYM(TFD_NONBLOCK));
static const struct constants notifications = CONSTANTS(
    "SIGEV_???", SYM(SIGEV_SIGNAL), SYM(SIGEV_NONE), SYM(SIGEV_THREAD), SYM(SIGEV_THREAD_ID));

static const struct type type_itimerval =
    STRUCT(struct itimerval, FIELD(struct itimerval, it_interval, &type_timeval),
           FIELD(struct itimerval, it_value, &type_timeval));
static const struct type type_itimerspec =
    STRUCT(struct itimerspec, FIELD(struct itimerspec, it_interval, &type_timespec),
           FIELD(struct itimerspec, it_value, &type_timespec));

/* A struct sigevent without its padding. */
struct notification {
    uint64_t value;
    int32_t signal;
    int32_t kind;
    uint64_t target; /* a thread id or a function */
    uint64_t attributes;
};

static void describe_sigevent(struct call *call, const struct value *value)
{
    const struct notification *event = value->bytes;
    bool has_signal = event->kind == SIGEV_SIGNAL || event->kind == SIGEV_THREAD ||
                      event->kind == SIGEV_THREAD_ID;

    emit_open_struct(&call->emitter);
    if (event->value) {
        emit_field(&call->emitter, "sigev_value");
        emit_open_struct(&call->emitter);
        describe_member(call, "sival_int", &type_int, event->value);
        describe_member(call, "sival_ptr", &type_address, event->value);
        emit_close(&call->emitter);
    }
    describe_member(call, "sigev_signo", has_signal ? &type_signal : &type_uint, event->signal);
    describe_member(call, "sigev_notify", ENUM(notifications), event->kind);
    if (event->kind == SIGEV_THREAD_ID) {
        describe_member(call, "sigev_notify_thread_id", &type_pid, event->target);
    } else if (event->kind == SIGEV_THREAD) {
        describe_member(call, "sigev_notify_function", &type_address, event->target);
        describe_member(call, "sigev_notify_attributes", &type_address, event->attributes);
    }
    emit_close(&call->emitter);
}

const struct type type_sigevent = OPAQUE_STRUCT(describe_sigevent, struct notification);

const struct syscall_row timer_rows[] = {
    {"alarm", 0, {&type_uint}},
    {"getitimer", 0, {ENUM(interval_timers), OUT(&type_itimerval)}},
    {"setitimer", 0, {ENUM(interval_timers), IN(&type_itimerval), OUT(&type_itimerval)}},
    {"timer_create", 0, {&type_clock, IN(&type_sigevent), OUT(&type_int, .portable = true)}},
    {"timer_settime",
     0,
     {&type_int, &type_timer_flags, IN(&type_itimerspec), OUT(&type_itimerspec)}},
    {"timer_gettime", 0, {&type_int, OUT(&type_itimerspec)}},
    {"timer_getoverrun", 0, {&type_int}},
    {"timer_delete", 0, {&type_int}},
    {"timerfd_create", CLASS_DESC, {&type_clock, FLAGS(timerfd_flags)}, &type_fd},
    {"timerfd_settime",
     CLASS_DESC,
     {&type_fd, FLAGS(timerfd_flags), IN(&type_itimerspec), OUT(&type_itimerspec)}},
    {"timerfd_gettime", CLASS_DESC, {&type_fd, OUT(&type_itimerspec)}},
    {},
};
