/* Usage: behaviours NAME. Does one of the things that are hard on a tracer which never stops its
 * target. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096

/* Maps the bytes from a file, at `address` if given, without touching the page. */
static char *untouched(const void *bytes, size_t size, void *address)
{
    int fd = memfd_create("untouched", MFD_CLOEXEC);

    if (write(fd, bytes, size) != (ssize_t)size)
        err(1, "write");
    return mmap(address, size, PROT_READ, MAP_PRIVATE | (address ? MAP_FIXED : 0), fd, 0);
}

static char *untouched_string(const char *string)
{
    return untouched(string, strlen(string) + 1, NULL);
}

static void open_untouched_path(void)
{
    close(open(untouched_string("/dev/null"), O_RDONLY));
}

static void block_on_untouched_path(void)
{
    close(open(untouched_string("fifo"), O_RDONLY));
}

static void open_path_at_page_edge(void)
{
    char *pages = mmap(NULL, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *end = pages + PAGE;

    munmap(end, PAGE);
    open(memcpy(end - sizeof("/dev/null"), "/dev/null", sizeof("/dev/null")), O_RDONLY);
    end[-1] = '!';
    open(end - sizeof("/dev/null"), O_RDONLY);
    open(end, O_RDONLY);
}

static void exec_untouched_arguments(void)
{
    char *arguments[] = {untouched_string("true"), untouched_string("first"), untouched_string(""),
                         NULL};
    char *environment[] = {untouched_string("A=1"), untouched_string("B=2"), NULL};

    execve(untouched_string("/bin/true"), (char **)untouched(arguments, sizeof(arguments), NULL),
           (char **)untouched(environment, sizeof(environment), NULL));
}

static void exec_untouched_script(void)
{
    execve(untouched_string("./script"), (char *[]){"script", untouched_string("first"), NULL},
           NULL);
}

static void *exec_true(void *unused)
{
    usleep(100000);
    execl("/bin/true", "true", (char *)NULL);
    return unused;
}

static void exec_from_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, exec_true, NULL);
    pause();
}

static void spawn_with_vfork(void)
{
    pid_t child =
        vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the subject */

    if (child == 0) {
        execl("/bin/true", "true", (char *)NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
}

static int wake_pipe[2];

static void write_wake_byte(int signal_number)
{
    if (write(wake_pipe[1], "!", 1) != 1)
        _exit(signal_number);
}

/* The test sends SIGUSR1 once the read blocks. */
static void read_until_signal(int flags)
{
    char byte;

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = write_wake_byte, .sa_flags = flags}, NULL);
    if (pipe(wake_pipe) < 0 || (read(wake_pipe[0], &byte, 1) < 0 && errno != EINTR))
        err(1, "read");
}

static void be_restarted(void)
{
    read_until_signal(SA_RESTART);
}

static void be_interrupted(void)
{
    read_until_signal(0);
}

static void be_denied_by_seccomp(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chdir, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    char path[] = "/denied";

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter});
    if (chdir(path) == 0)
        errx(1, "the call was allowed");
}

static void crash(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    *(volatile char *)untouched("x", 1, (void *)0x20000000) = 0;
}

static void make_unknown_calls(void)
{
    syscall(1000, 1L, 2L, 3L, 4L, 5L, 6L);
    syscall(-1, 1L, 2L, 3L, 4L, 5L, 6L);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } behaviours[] = {
        {"untouched-path", open_untouched_path},
        {"untouched-fifo", block_on_untouched_path},
        {"page-edge", open_path_at_page_edge},
        {"untouched-exec", exec_untouched_arguments},
        {"untouched-script", exec_untouched_script},
        {"thread-exec", exec_from_thread},
        {"vfork", spawn_with_vfork},
        {"restarted", be_restarted},
        {"interrupted", be_interrupted},
        {"seccomp", be_denied_by_seccomp},
        {"crash", crash},
        {"unknown", make_unknown_calls},
    };

    for (size_t i = 0; argc == 2 && i < sizeof(behaviours) / sizeof(behaviours[0]); i++) {
        if (strcmp(argv[1], behaviours[i].name) == 0) {
            behaviours[i].run();
            return 0;
        }
    }
    errx(2, "usage: behaviours NAME");
}
