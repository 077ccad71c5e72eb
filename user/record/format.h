/* A recording is this header, then records, then RECORD_END. See docs/file-format.md. */
#pragma once

#include "sonde/types.h"

#define RECORDING_MAGIC "SONDEREC"
/* Rises only when an older reader would misread the file. New kinds and fields do not raise it. */
#define RECORDING_VERSION 1
#define RECORDING_MAX_RECORD_SIZE (1 << 20)
#define RECORDING_DEFAULT_PATH "sonde.data"

enum recording_content {
    RECORDING_PROFILE = 1,
    RECORDING_SYSCALLS = 2,
};

struct recording_header {
    char magic[8];
    __u32 version;
    __u32 content;
    char architecture[16]; /* as `uname -m` gives it, terminated */
};
