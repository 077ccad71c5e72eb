/* The machine as a whole. */
#include <sys/random.h>
#include <sys/utsname.h>

#include "decode/families.h"
#include "decode/scalars.h"

static const struct constants random_flags =
    CONSTANTS("GRND_???", SYM(GRND_NONBLOCK), SYM(GRND_RANDOM), SYM(GRND_INSECURE));

static const struct type type_utsname =
    STRUCT(struct utsname, FIELD(struct utsname, sysname, &type_chars),
           FIELD(struct utsname, nodename, &type_chars),
           FIELD(struct utsname, release, &type_chars, ONLY_VERBOSE),
           FIELD(struct utsname, version, &type_chars, ONLY_VERBOSE),
           FIELD(struct utsname, machine, &type_chars, ONLY_VERBOSE),
           FIELD(struct utsname, domainname, &type_chars, ONLY_VERBOSE));

const struct syscall_row system_rows[] = {
    {"uname", 0, {OUT(&type_utsname, .portable = true)}},
    {"getrandom", 0, {BINARY(AT_EXIT, RESULT), &type_unsigned, FLAGS(random_flags)}},
    {},
};
