#include <fcntl.h>
#include <linux/mman.h>
#include <sys/uio.h>

#include "cases.h"

#define PAGE 4096L
#define AREA 0x30000000L

static void mappings(void)
{
    CALL(brk, NULL);
    FAKE(0, brk, BAD);
    CALL(mmap, AREA, 40 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
         0);
    CALL(mmap, NULL, -1L, -1L, -1L, HIGH_BITS | 99, -1L);
    CALL(mmap, NULL, 0, 0, 0, 0, PAGE);
    CALL(mmap, NULL, 0, 0x100, MAP_SHARED | MAP_HUGETLB | MAP_HUGE_2MB, 0, 0);
    CALL(mmap, NULL, 0, HIGH_BITS, HIGH_BITS | MAP_SHARED_VALIDATE, 0, 0);
    for (int bit = 0; bit < 32; bit++)
        CALL(mmap, NULL, 0, 1L << bit, 1L << bit, -1, 0);
    CALL(mprotect, AREA, PAGE, PROT_READ);
    CALL(mprotect, NULL, 0, -1L);
    FAKE(0, pkey_mprotect, AREA, PAGE, PROT_NONE, -1);
    CALL(mremap, AREA, PAGE, PAGE, 0, BAD);
    CALL(mremap, 1, PAGE, -1L, MREMAP_FIXED, BAD);
    CALL(mremap, 1, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, BAD);
    CALL(mremap, 1, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, BAD);
    CALL(mremap, 1, 0, 0, -1L, NULL);
    CALL(mremap, 1, 0, 0, 8, NULL);
    FAKE(0, remap_file_pages, AREA, PAGE, PROT_READ, -1L, MAP_SHARED | MAP_NONBLOCK);
    FAKE(0, remap_file_pages, NULL, 0, 0, 0, -1L);
    CALL(munmap, AREA, PAGE);
    CALL(munmap, NULL, -1L);
}

static void residency(void)
{
    unsigned char pages[40];

    patterned(pages, sizeof(pages), 0);
    FAKE(0, mincore, AREA, 40 * PAGE, pages);
    FAKE(0, mincore, AREA, PAGE + 1, pages);
    FAKE(0, mincore, AREA, 0, pages);
    FAKE(0, mincore, AREA, 3 * PAGE, at_edge(pages, 2));
    FAKE(0, mincore, AREA, PAGE, BAD);
    CALL(mincore, 1, PAGE, pages);
    FAKE(0, mlock, AREA, PAGE);
    CALL(munlock, NULL, 0);
    CALL(munlockall);
}

static void flags(long bits)
{
    FAKE(0, msync, AREA, PAGE, bits);
    FAKE(0, mlock2, AREA, PAGE, bits);
    FAKE(0, mlockall, bits);
    FAKE(1, pkey_alloc, bits, bits);
    FAKE(0, pkey_free, bits);
    FAKE(3, userfaultfd, bits);
    FAKE(0, process_mrelease, 99, bits);
    FAKE(0, membarrier, 128, bits, bits);
    FAKE(0, membarrier, 8, bits, bits);
    FAKE(0, process_madvise, 99, NULL, 0, bits, bits);
}

static void advice(void)
{
    struct iovec ranges[] = {{(void *)AREA, PAGE}, {NULL, -1UL}};

    for (int i = -1; i < 104; i = i == 27 ? 99 : i + 1)
        FAKE(0, madvise, AREA, PAGE, i);
    CALL(process_madvise, -1, ranges, 2, MADV_COLD, 0);
    CALL(process_madvise, -1, AT_EDGE(ranges), 3, MADV_COLD, 0);
    CALL(process_madvise, -1, BAD, 1, MADV_COLD, 0);
}

static void barriers(void)
{
    for (int bit = 0; bit < 11; bit++)
        FAKE(0, membarrier, 1 << bit, 0, 0);
    FAKE(0, membarrier, 0, 0, 0);
    FAKE(0x7ff, membarrier, 0, 0, 0);
    FAKE(0x1000, membarrier, 0, 0, 0);
    FAKE(5, membarrier, 3, 0, 0);
    CALL(membarrier, 0, 1, 0);
}

void run_cases(void)
{
    mappings();
    residency();
    flags(0);
    flags(HIGH_BITS | 1);
    flags(O_CLOEXEC | O_NONBLOCK);
    flags(0x10);
    flags(-1);
    advice();
    barriers();
}
