#include <linux/kexec.h>
#include <linux/reboot.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "cases.h"

static void names_and_log(void)
{
    struct utsname names = {"Linux", "node", "6.1", "#1", "x86_64", "(none)"};
    struct sysinfo info;

    FAKE(0, uname, &names);
    FAKE(0, uname, patterned(&names, sizeof(names), 1));
    CALL(uname, BAD);
    FAKE(0, sysinfo, patterned(&info, sizeof(info), 0x80));
    CALL(sysinfo, NULL);
    FAKE(0, sethostname, "host name", HIGH_BITS | 4);
    FAKE(-22, sethostname, BAD, -1);
    FAKE(0, setdomainname, at_edge("domain", 6), 6);
    FAKE(5, getrandom, "bytes", 9, 7);
    CALL(getrandom, BAD, 4, 0x100);
    for (int action = -1; action < 12; action++)
        FAKE(4, syslog, HIGH_BITS | action, "<6>text", 7);
    for (int level = -1; level < 10; level++)
        FAKE(0, syslog, 8, NULL, level);
    FAKE(-1, syslog, 3, BAD, -1);
    FAKE(0, acct, "file");
    FAKE(0, acct, NULL);
    FAKE(0, vhangup);
}

static void kernels_and_modules(void)
{
    static const unsigned commands[] = {
        LINUX_REBOOT_CMD_RESTART,    LINUX_REBOOT_CMD_HALT,      LINUX_REBOOT_CMD_CAD_ON,
        LINUX_REBOOT_CMD_CAD_OFF,    LINUX_REBOOT_CMD_POWER_OFF, LINUX_REBOOT_CMD_RESTART2,
        LINUX_REBOOT_CMD_SW_SUSPEND, LINUX_REBOOT_CMD_KEXEC,     7};
    struct kexec_segment segments[17] = {{BAD, 1, NULL, 2}, {NULL, -1UL, BAD, 4}};

    for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++)
        FAKE(0, reboot, LINUX_REBOOT_MAGIC1, LINUX_REBOOT_MAGIC2, commands[i], "reason");
    FAKE(-22, reboot, 1, LINUX_REBOOT_MAGIC2C, LINUX_REBOOT_CMD_RESTART2, BAD);
    FAKE(-22, reboot, LINUX_REBOOT_MAGIC2, LINUX_REBOOT_MAGIC1, 0);
    FAKE(0, init_module, BAD, -1L, "debug=1");
    FAKE(0, finit_module, 5, "debug=1", -1);
    FAKE(0, finit_module, -1, BAD, 8);
    FAKE(0, delete_module, "module", -1);
    FAKE(0, delete_module, NULL, 0);
    FAKE(0, kexec_load, BAD, 2, segments, KEXEC_ARCH_X86_64 | KEXEC_ON_CRASH);
    FAKE(0, kexec_load, NULL, 5, segments, 0);
    FAKE(0, kexec_load, NULL, 17, segments, -1L);
    FAKE(0, kexec_load, NULL, 1, BAD, 0x100);
    FAKE(0, kexec_file_load, 3, 4, 6, "quiet", -1L);
    FAKE(0, kexec_file_load, -1, -1, 6, BAD, 0);
}

static void obsolete_calls(void)
{
    static const int numbers[] = {
        __NR__sysctl, __NR_create_module, __NR_get_kernel_syms, __NR_query_module, __NR_nfsservctl,
        __NR_getpmsg, __NR_putpmsg,       __NR_afs_syscall,     __NR_tuxcall,      __NR_security,
        __NR_vserver, __NR_epoll_ctl_old, __NR_epoll_wait_old};

    fake_result(-38);
    for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
        fake_call(numbers[i], (long)BAD, 0, -1, 4, 5, 6);
    FAKE(0, uselib, "library");
    FAKE(5, lookup_dcookie, -1L, "/path", 100);
    FAKE(-22, lookup_dcookie, 1, BAD, 100);
}

void run_cases(void)
{
    names_and_log();
    kernels_and_modules();
    obsolete_calls();
    FAKE(0, sethostname, patterned((char[65]){}, 65, 48), 64);
    FAKE(-22, sethostname, patterned((char[65]){}, 65, 48), 65);
}
