/* Makes calls from known stacks. The argument picks what it does. */
// build: -fno-ipa-cp -fno-ipa-sra
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")
#define EVEN_FD 1000
#define ODD_FD 1001

static inline __attribute__((always_inline)) void inlined_close(int fd)
{
    close(fd);
    NO_TAIL_CALL();
}

static FRAME void close_even(void)
{
    inlined_close(EVEN_FD);
}

static FRAME void close_odd(void)
{
    inlined_close(ODD_FD);
}

static FRAME void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        descend(depth - 1);
    else
        close_even();
    NO_TAIL_CALL();
}

static FRAME void wait_for_input(void)
{
    char untouched[32768];

    if (read(0, untouched, sizeof(untouched)) < 0)
        abort();
}

static FRAME void on_signal(int number)
{
    (void)number;
    close_odd();
    NO_TAIL_CALL();
}

static FRAME void *in_thread(void *argument)
{
    close_even();
    return argument;
}

static FRAME void spawn(void)
{
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

    if (!child) {
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
}

static FRAME void do_everything(void)
{
    pthread_t thread;

    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    spawn();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;

    if (strcmp(argv[1], "deep") == 0)
        descend(count);
    if (strcmp(argv[1], "everything") == 0)
        do_everything();
    if (strcmp(argv[1], "wait") == 0)
        wait_for_input();
    for (int i = 0; strcmp(argv[1], "flood") == 0 && i < count; i++) {
        close_even();
        close_odd();
    }
    return 0;
}
