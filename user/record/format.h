/* A recording is this header, then records, then RECORD_END. See docs/file-format.md. */
#pragma once

#include "sonde/record.h"

#define RECORDING_MAGIC "SONDEREC"
/* Rises only when an older reader would misread the file. New kinds and fields do not raise it. */
#define RECORDING_VERSION 2
#define RECORDING_VERSION_WITHOUT_BLOCKS 1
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

/* These bound what a reader spends on a small file. A writer pads a block to keep to the ratio. */
#define BLOCK_MAX_PLAIN_SIZE (2 * RECORDING_MAX_RECORD_SIZE)
#define BLOCK_MAX_RATIO 256
#define BLOCK_MAX_WINDOW_LOG 23

struct block_record {
    struct record_header header;
    __u32 plain_size;
    __u32 packed_size;
    __u32 checksum; /* CRC-32 of the packed bytes */
    __u32 reserved;
    __u8 packed[];
};
