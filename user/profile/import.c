#include "profile/import.h"

#include <errno.h>
#include <strings.h>

#include "base/clock.h"
#include "base/log.h"
#include "os/gzip.h"

ssize_t import_read(struct import_source *source, size_t size)
{
    size_t got = fread(strbuf_reserve(&source->bytes, size), 1, size, source->file);

    source->bytes.length += got;
    if (!ferror(source->file))
        return got;
    if (errno == EFBIG)
        return log_error(EFBIG,
                         "%s unpacks to more than %d times its size; if you trust it, unpack it "
                         "with gunzip first",
                         source->name, GZIP_MAX_RATIO);
    if (errno == EBADMSG || errno == ENODATA)
        return log_error(errno, "%s is a gzip file that is %s; copy it again", source->name,
                         errno == ENODATA ? "cut short" : "damaged");
    return log_error(errno, "cannot read %s: %m; give the path of a recording that you can read",
                     source->name);
}

struct import_unit import_unit_named(const char *name)
{
    static const struct {
        const char *name, *abbreviation;
        struct import_unit meaning;
    } units[] = {
        {"nanoseconds", "ns", {UNIT_NANOSECONDS, 1}},
        {"microseconds", "us", {UNIT_NANOSECONDS, NS_PER_US}},
        {"milliseconds", "ms", {UNIT_NANOSECONDS, NS_PER_MS}},
        {"seconds", "s", {UNIT_NANOSECONDS, NS_PER_SECOND}},
        {"bytes", "b", {UNIT_BYTES, 1}},
        {"kilobytes", "kb", {UNIT_BYTES, 1 << 10}},
        {"megabytes", "mb", {UNIT_BYTES, 1 << 20}},
    };

    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(name, units[i].name) == 0 || strcasecmp(name, units[i].abbreviation) == 0)
            return units[i].meaning;
    return (struct import_unit){UNIT_EVENTS, 1};
}

void import_begin(struct profile *profile, const char *format)
{
    profile->totals.imported_from = format;
    profile->totals.has_stacks = true;
    profile->totals.unknown = (struct profile_unknowns){
        .losses = true,
        .completeness = true,
        .counts = true,
        .comms = true,
        .threads = true,
        .cpus = true,
        .times = true,
        .modules = true,
    };
}
