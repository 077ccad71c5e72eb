#include "profile/load.h"

#include "base/cleanup.h"
#include "record/reader.h"

struct loading {
    struct record_sink sink;
    struct profile *profile;
};

static int add_record(struct record_sink *sink, const struct record_header *record)
{
    return profile_add(CONTAINER_OF(sink, struct loading, sink)->profile, record);
}

int profile_read(struct profile *profile, const char *path)
{
    CLEANUP(recording_close) struct recording_reader reader = {};
    struct loading loading = {{.accept = add_record}, profile};
    int error = recording_open(&reader, path, RECORDING_PROFILE);

    error = error ?: recording_replay(&reader, &loading.sink);
    profile->is_partial = reader.state != RECORDING_WHOLE;
    return error;
}

int profile_load(struct profile *profile, const char *path)
{
    return profile_read(profile, path) ?: profile_finish(profile, true);
}
