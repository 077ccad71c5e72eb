/* Limits and usage. */
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/times.h>

#include "decode/families.h"
#include "decode/family/resource_types.h"
#include "decode/family/time_types.h"

static const struct constants resources =
    CONSTANTS("RLIMIT_???", SYM(RLIMIT_CPU), SYM(RLIMIT_FSIZE), SYM(RLIMIT_DATA), SYM(RLIMIT_STACK),
              SYM(RLIMIT_CORE), SYM(RLIMIT_RSS), SYM(RLIMIT_NPROC), SYM(RLIMIT_NOFILE),
              SYM(RLIMIT_MEMLOCK), SYM(RLIMIT_AS), SYM(RLIMIT_LOCKS), SYM(RLIMIT_SIGPENDING),
              SYM(RLIMIT_MSGQUEUE), SYM(RLIMIT_NICE), SYM(RLIMIT_RTPRIO), SYM(RLIMIT_RTTIME));

static void describe_limit(struct call *call, const struct value *value)
{
    struct emitter *emitter = &call->emitter;

    if (value->bits == UINT64_MAX) {
        emit_constant(emitter, "RLIM64_INFINITY", value->bits, BASE_SIGNED);
    } else if (value->bits > 1024 && value->bits % 1024 == 0 && !emitter->json) {
        emit_open_names(emitter);
        emit_wordf(emitter, "%" PRIu64 "*1024", value->bits / 1024);
        emit_close_names(emitter, value->bits, BASE_SIGNED);
    } else {
        emit_unsigned(emitter, value->bits);
    }
}

static const struct type type_rlimit =
    STRUCT(struct rlimit, FIELD(struct rlimit, rlim_cur, TYPE(describe_limit)),
           FIELD(struct rlimit, rlim_max, TYPE(describe_limit)));

const struct type type_rusage =
    STRUCT(struct rusage, FIELD(struct rusage, ru_utime, &type_timeval),
           FIELD(struct rusage, ru_stime, &type_timeval),
           FIELD(struct rusage, ru_maxrss, &type_unsigned, ONLY_VERBOSE));

static const struct type type_tms =
    STRUCT(struct tms, FIELD(struct tms, tms_utime, &type_ticks),
           FIELD(struct tms, tms_stime, &type_ticks), FIELD(struct tms, tms_cutime, &type_ticks),
           FIELD(struct tms, tms_cstime, &type_ticks));

const struct syscall_row resource_rows[] = {
    {"getrlimit", 0, {ENUM(resources), OUT(&type_rlimit)}},
    {"setrlimit", 0, {ENUM(resources), IN(&type_rlimit)}},
    {"prlimit64",
     0,
     {&type_pid, ENUM(resources), IN(&type_rlimit, .portable = true),
      OUT(&type_rlimit, .portable = true)}},
    {"times", 0, {OUT(&type_tms)}},
    {},
};
