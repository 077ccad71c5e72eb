#include "decode/errors.h"

#include <string.h>

#include "decode/call.h"

#define FIRST_INTERNAL_ERROR ERESTARTSYS

static const struct {
    const char *name;
    const char *restart_text;
} internal_errors[] = {
    {"ERESTARTSYS", "To be restarted if SA_RESTART is set"},
    {"ERESTARTNOINTR", "To be restarted"},
    {"ERESTARTNOHAND", "To be restarted if no handler"},
    {"ENOIOCTLCMD"},
    {"ERESTART_RESTARTBLOCK", "Interrupted by signal"},
    {"EPROBE_DEFER"},
    {"EOPENSTALE"},
    {"ENOPARAM"},
    {NULL},
    {"EBADHANDLE"},
    {"ENOTSYNC"},
    {"EBADCOOKIE"},
    {"ENOTSUPP"},
    {"ETOOSMALL"},
    {"ESERVERFAULT"},
    {"EBADTYPE"},
    {"EJUKEBOX"},
    {"EIOCBQUEUED"},
    {"ERECALLCONFLICT"},
};

static bool is_internal(int error)
{
    return error >= FIRST_INTERNAL_ERROR &&
           (size_t)error < FIRST_INTERNAL_ERROR + COUNT_OF(internal_errors);
}

const char *error_name(int error)
{
    if (is_internal(error))
        return internal_errors[error - FIRST_INTERNAL_ERROR].name;
    return error > 0 ? strerrorname_np(error) : NULL;
}

bool error_restarts(int error)
{
    return is_internal(error) && internal_errors[error - FIRST_INTERNAL_ERROR].restart_text;
}

const char *error_text(int error)
{
    if (error_restarts(error))
        return internal_errors[error - FIRST_INTERNAL_ERROR].restart_text;
    return strerrordesc_np(error) ?: strerror(error);
}
