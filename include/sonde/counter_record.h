/*
 * The host's counters over a stretch of time. Every value is a sum, so records merge by adding: a
 * count is its increase, and a level is its value times the microseconds for which it stood.
 * Recordings hold these numbers, so they never change.
 */
#pragma once

#include "sonde/record.h"

enum counter_scope {
    SCOPE_HOST = 0,
    SCOPE_DISK = 1,
    SCOPE_INTERFACE = 2,
};

enum host_counter {
    HOST_USER = 0, /* these 8 are clock ticks */
    HOST_NICE = 1,
    HOST_SYSTEM = 2,
    HOST_IDLE = 3,
    HOST_IOWAIT = 4,
    HOST_IRQ = 5,
    HOST_SOFTIRQ = 6,
    HOST_STEAL = 7,
    HOST_INTERRUPTS = 8,
    HOST_SWITCHES = 9,
    HOST_FORKS = 10,
    HOST_PAGED_IN_KIB = 11,
    HOST_PAGED_OUT_KIB = 12,
    HOST_SWAPPED_IN = 13, /* pages */
    HOST_SWAPPED_OUT = 14,
    HOST_FAULTS = 15,
    HOST_MAJOR_FAULTS = 16,
    HOST_SCANNED_BY_KSWAPD = 17,
    HOST_SCANNED_DIRECTLY = 18,
    HOST_OOM_KILLS = 19,
    HOST_TCP_ACTIVE_OPENS = 20,
    HOST_TCP_PASSIVE_OPENS = 21,
    HOST_TCP_FAILED_OPENS = 22,
    HOST_TCP_RESETS = 23,
    HOST_TCP_SEGMENTS_IN = 24,
    HOST_TCP_SEGMENTS_OUT = 25,
    HOST_TCP_RETRANSMITS = 26,
    HOST_CPU_SOME_US = 27, /* pressure */
    HOST_IO_SOME_US = 28,
    HOST_IO_FULL_US = 29,
    HOST_MEMORY_SOME_US = 30,
    HOST_MEMORY_FULL_US = 31,
    HOST_DISKS_LISTED = 32, /* no value: their times say for how long devices were watched */
    HOST_INTERFACES_LISTED = 33,

    HOST_FIRST_LEVEL = 40,
    HOST_CPUS = 40,
    HOST_RUNNING = 41, /* without the reader */
    HOST_BLOCKED = 42,
    HOST_THREADS = 43,
    HOST_LOAD_1 = 44, /* hundredths */
    HOST_LOAD_5 = 45,
    HOST_LOAD_15 = 46,
    HOST_MEMORY_KIB = 47,
    HOST_FREE_KIB = 48,
    HOST_AVAILABLE_KIB = 49,
    HOST_BUFFERS_KIB = 50,
    HOST_CACHED_KIB = 51,
    HOST_SLAB_KIB = 52,
    HOST_DIRTY_KIB = 53,
    HOST_SWAP_KIB = 54,
    HOST_SWAP_FREE_KIB = 55,
    HOST_TCP_ESTABLISHED = 56,
};

/* A device's value that is left out is 0, and an idle device has no row. */
enum device_counter {
    DEVICE_UNKNOWN_US = 0, /* time that its values leave out, since it was new or was reset */

    DISK_READS = 1,
    DISK_READ_SECTORS = 2, /* of 512 bytes */
    DISK_READ_MS = 3,
    DISK_WRITES = 4,
    DISK_WRITTEN_SECTORS = 5,
    DISK_WRITE_MS = 6,
    DISK_BUSY_MS = 7,
    DISK_QUEUE_MS = 8,
    DISK_DISCARDS = 9,
    DISK_DISCARD_MS = 10,

    INTERFACE_BYTES_IN = 1,
    INTERFACE_PACKETS_IN = 2,
    INTERFACE_ERRORS_IN = 3,
    INTERFACE_DROPS_IN = 4,
    INTERFACE_BYTES_OUT = 5,
    INTERFACE_PACKETS_OUT = 6,
    INTERFACE_ERRORS_OUT = 7,
    INTERFACE_DROPS_OUT = 8,
};

#define COUNTER_ID_LIMIT 256
#define COUNTER_NAME_LIMIT 64

/* docs/file-format.md has the layout of the rows. */
struct counters_record {
    struct record_header header;
    __u64 start, end; /* on the wall clock */
    __u64 elapsed_us; /* that was watched, which leaves out gaps and steps of the clock */
    __u8 rows[];
};
