/* Burns CPU time in frames that are hard to unwind: unwind_cases CASE MILLISECONDS */
// build: -fomit-frame-pointer -Wno-unused-parameter
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static long milliseconds;
static volatile long sink;

static int has_time(void)
{
    return clock() < milliseconds * (CLOCKS_PER_SEC / 1000);
}

FRAME static void leaf(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink++;
}

FRAME static void spin(void)
{
    /* An emulator on a busy host is charged for time in which it did not run. */
    for (long i = 0; i < milliseconds || has_time(); i++)
        leaf(200000);
}

FRAME static void handler(int number)
{
    spin();
    NO_TAIL_CALL();
}

FRAME static void signalled(int flags)
{
    static char room[1 << 16];

    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof(room)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

FRAME static void *in_thread(void *unused)
{
    spin();
    return NULL;
}

FRAME static void threaded(int main_exits)
{
    pthread_t thread;

    pthread_create(&thread, NULL, in_thread, NULL);
    if (main_exits)
        pthread_exit(NULL);
    pthread_join(thread, NULL);
}

FRAME static void realigned(int size)
{
    _Alignas(128) char aligned[128];
    char varying[size];

    __asm__ volatile("" : : "r"(aligned), "r"(varying) : "memory");
    spin();
    NO_TAIL_CALL();
}

FRAME static void recurse(int depth)
{
    depth > 1 ? recurse(depth - 1) : spin();
    NO_TAIL_CALL();
}

FRAME static void vforked(int unused)
{
    if (vfork() == 0) { // NOLINT: sharing the stack is the point
        spin();         // NOLINT
        _exit(0);
    }
}

FRAME static void in_library(int which)
{
    struct timespec now;

    while (has_time()) {
        for (int i = 0; i < 2000; i++) {
            if (which == 0)
                sink += sched_get_priority_max(0) + getppid();
            else if (which == 1)
                clock_gettime(CLOCK_MONOTONIC, &now);
            else
                sink += pthread_getspecific(0) != NULL;
        }
    }
}

FRAME static void loading(int unused)
{
    while (has_time()) {
        void *library = dlopen("libz.so.1", RTLD_LAZY);
        static char bytes[1 << 20];

        if (!library)
            exit(1);
        sink += ((long (*)(long, void *, int))dlsym(library, "crc32"))(0, bytes, sizeof(bytes));
        dlclose(library);
    }
}

/* Each bit of the path chooses one of two call sites. */
FRAME static void branch(unsigned path, int depth)
{
    if (!depth) {
        leaf(20000);
    } else if (path & 1) {
        branch(path >> 1, depth - 1);
        sink++;
    } else {
        branch(path >> 1, depth - 1);
        sink--;
    }
    NO_TAIL_CALL();
}

FRAME static void distinct(int depth)
{
    for (unsigned path = 0; path % 64 || has_time(); path++)
        branch(path, depth);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(int);
        int argument;
    } cases[] = {
        {"plain", recurse, 1},       {"deep", recurse, 700},
        {"signal", signalled, 0},    {"altstack", signalled, SA_ONSTACK},
        {"thread", threaded, 0},     {"orphan", threaded, 1},
        {"realigned", realigned, 9}, {"vfork", vforked, 0},
        {"kernel", in_library, 0},   {"vdso", in_library, 1},
        {"plt", in_library, 2},      {"dlopen", loading, 0},
        {"distinct", distinct, 20},
    };

    for (size_t i = 0; argc == 3 && i < sizeof(cases) / sizeof(*cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            milliseconds = strtol(argv[2], NULL, 10);
            cases[i].run(cases[i].argument);
            return 0;
        }
    }
    return 2;
}
