#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>

#include "cases.h"

/* By number, since the headers have no names for these. */
#define NEWER(line, result, ...)                                                                   \
    (expect_line(line), fake_result(result), PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0))
#define PADDED(number, a, b, c, d, e, f, ...)                                                      \
    fake_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define INVALID " = -1 EINVAL (Invalid argument)"

static void memory_and_futexes(void)
{
    uint64_t range[] = {4096, 8192}, counts[] = {1, 2, 3, 4, 5}, timeout[] = {1, 2};
    uint64_t waiters[] = {1, 0x1000, 130, 2, 0x2000, 1UL << 32 | 0x100};

    NEWER("cachestat(3, {off=0x1000, len=8192}, {nr_cache=1, nr_dirty=2, nr_writeback=3, "
          "nr_evicted=4, nr_recently_evicted=5}, 0) = 0",
          0, 451, 3, range, counts);
    NEWER("cachestat(-1, 0xbad000, NULL, 0x1)" INVALID, -22, 451, -1, BAD, NULL, 1);
    NEWER("map_shadow_stack(NULL, 4096, SHADOW_STACK_SET_TOKEN) = 0x7000", 0x7000, 453, 0, 4096, 1);
    NEWER("mseal(0xbad000, 4096, 0) = 0", 0, 462, BAD, 4096);
    NEWER("futex_wake(0xbad000, FUTEX_BITSET_MATCH_ANY, 1, FUTEX2_SIZE_U32|FUTEX2_PRIVATE) = 1", 1,
          454, BAD, ~0U, 1, 130);
    NEWER(
        "futex_wait(0xbad000, 7, 0x1, FUTEX2_SIZE_U32, {tv_sec=1, tv_nsec=2}, CLOCK_MONOTONIC) = 0",
        0, 455, BAD, 7, 1, 2, timeout, 1);
    NEWER("futex_requeue([{val=0x1, uaddr=0x1000, flags=FUTEX2_SIZE_U32|FUTEX2_PRIVATE}, {val=0x2, "
          "uaddr=0x2000, flags=FUTEX2_SIZE_U8|0x100, __reserved=0x1}], 0, 1, 2) = 3",
          3, 456, waiters, 0, 1, 2);
}

static void mounts_and_namespaces(void)
{
    uint64_t request[] = {24, 7, 0x31, 9}, list[] = {32, -1UL, 5, 9}, ids[] = {0x10, 0x11};
    uint64_t attributes[] = {1, 2, 1 << 18, 0}, namespaces[] = {32, 0, 0x20000, -1UL};
    uint32_t status[132] = {520, 0, 0x39, 0, 8, 1, 0xef53, 0, 1, 0, [26] = 999, 5};

    memcpy(&status[128], "ext4\0/mnt", 9);
    NEWER("statmount({size=24, mnt_id=0x7, "
          "param=STATMOUNT_SB_BASIC|STATMOUNT_MNT_POINT|STATMOUNT_FS_TYPE}, {size=520, "
          "mask=STATMOUNT_SB_BASIC|STATMOUNT_MNT_ROOT|STATMOUNT_MNT_POINT|STATMOUNT_FS_TYPE, "
          "sb_dev_major=8, sb_dev_minor=1, sb_magic=0xef53, sb_flags=MS_RDONLY, fs_type=\"ext4\", "
          "mnt_root=0x3e7, mnt_point=\"/mn\"...}, 4096, 0) = 0",
          0, 457, request, status, 4096);
    NEWER("statmount(0xbad000, 0xbad000, 1, 0) = 0", 0, 457, BAD, BAD, 1);
    NEWER("listmount({size=32, mnt_id=LSMT_ROOT, param=0x5, mnt_ns_id=0x9}, [0x10, 0x11], 8, "
          "LISTMOUNT_REVERSE) = 2",
          2, 458, list, ids, 8, 1);
    NEWER("open_tree_attr(AT_FDCWD, \"/\", OPEN_TREE_CLONE, {attr_set=MOUNT_ATTR_RDONLY, "
          "attr_clr=MOUNT_ATTR_NOSUID, propagation=MS_PRIVATE, userns_fd=0}, 32) = 3",
          3, 467, AT_FDCWD, "/", 1, attributes, 32);
    NEWER("listns({size=32, ns_id=0, ns_type=CLONE_NEWNS, user_ns_id=LISTNS_CURRENT_USER}, [0x10], "
          "2, 0) = 1",
          1, 470, namespaces, ids, 2);
    NEWER("fchroot(3, 0) = 0", 0, 472, 3);
}

static void security_modules(void)
{
    uint64_t contexts[] = {104, 0, 40, 3, 'o' | 'k' << 8, 101, 0, -1UL, 1}, ids[] = {100, 7};
    uint32_t size = sizeof(contexts);

    NEWER("lsm_get_self_attr(LSM_ATTR_CURRENT, [{id=LSM_ID_APPARMOR, flags=0, len=40, ctx_len=3, "
          "ctx=\"ok\"}], [72], 0) = 1",
          1, 459, 100, contexts, &size);
    NEWER("lsm_set_self_attr(LSM_ATTR_EXEC, {id=LSM_ID_SELINUX, flags=0, len=18446744073709551615, "
          "ctx_len=1, ...}, 32, 0)" INVALID,
          -22, 460, 101, contexts + 5, 32);
    NEWER("lsm_list_modules([LSM_ID_CAPABILITY, 0x7 /* LSM_ID_??? */], [72], 0) = 2", 2, 461, ids,
          &size);
}

static void files(void)
{
    uint64_t value[] = {(long)"value", 1UL << 32 | 5};
    uint32_t attributes[] = {8, 0, 1, 2, 3, 4, 0, 0};

    NEWER("fchmodat2(AT_FDCWD, \"f\", 0644, AT_SYMLINK_NOFOLLOW) = 0", 0, 452, AT_FDCWD, "f", 0644,
          AT_SYMLINK_NOFOLLOW);
    NEWER("setxattrat(3, \"f\", 0, \"user.a\", {value=\"value\", size=5, flags=XATTR_CREATE}, 16) "
          "= 0",
          0, 463, 3, "f", 0, "user.a", value, 16);
    NEWER(
        "getxattrat(3, \"f\", 0, \"user.a\", {value=\"val\", size=5, flags=XATTR_CREATE}, 16) = 3",
        3, 464, 3, "f", 0, "user.a", value, 16);
    NEWER("listxattrat(3, \"f\", 0, \"user.a\\0\", 99) = 7", 7, 465, 3, "f", 0, "user.a", 99);
    NEWER("removexattrat(3, \"f\", 0x1 /* AT_??? */, \"user.a\")" INVALID, -22, 466, 3, "f", 1,
          "user.a");
    NEWER("file_getattr(3, \"f\", {fa_xflags=FS_XFLAG_IMMUTABLE, fa_extsize=1, fa_nextents=2, "
          "fa_projid=0x3, fa_cowextsize=4, ...}, 32, 0) = 0",
          0, 468, 3, "f", attributes, 32);
    NEWER("file_setattr(3, \"f\", {fa_xflags=FS_XFLAG_IMMUTABLE, fa_extsize=1}, 12, 0)" INVALID,
          -22, 469, 3, "f", attributes, 12);
}

static void calls_without_types(void)
{
    NEWER("rseq_slice_yield() = 0", 0, 471);
    NEWER("cell_create(0x1, 0, 0, 0, 0, 0) = 0", 0, 473, 1);
    NEWER("cell_configure(0x1, 0, 0, 0, 0, 0) = 0", 0, 474, 1);
    NEWER("cell_info(0x1, 0, 0, 0, 0, 0) = 0", 0, 475, 1);
    NEWER("cell_open(0x1, 0, 0, 0, 0, 0) = 0", 0, 476, 1);
    NEWER("cell_kill(0x1, 0, 0, 0, 0, 0) = 0", 0, 477, 1);
    NEWER("pidfd_configure(0x1, 0, 0, 0, 0, 0) = 0", 0, 478, 1);
}

static void carry_on(int number)
{
    (void)number;
}

/*
 * uretprobe and uprobe pass through every seccomp filter, and what they do outside a probe depends
 * on the kernel: ENOSYS, ENXIO or SIGILL. So they are made before the lines that are compared.
 */
__attribute__((constructor)) static void probe_calls(void)
{
    for (long number = 335; number <= 336; number++) {
        signal(SIGILL, carry_on);
        real_call(number, 0, 0, 0, 0, 0, 0);
    }
    signal(SIGILL, SIG_DFL);
}

void run_cases(void)
{
    memory_and_futexes();
    mounts_and_namespaces();
    security_modules();
    files();
    calls_without_types();
}
