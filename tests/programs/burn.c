// build: -O0 -fno-omit-frame-pointer
/* Something to profile. Its arguments are steps, each a word and a value: `burn spin 100 fork 50`.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define THREADS 3

static void spin(long ms)
{
    burn(ms);
}

static void three_quarters(void)
{
    spin(30);
}

static void one_quarter(void)
{
    spin(10);
}

static void split(long ms)
{
    for (long end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        three_quarters();
        one_quarter();
    }
}

static void *in_thread(void *ms)
{
    spin((long)ms);
    return NULL;
}

static void threads(long ms)
{
    pthread_t started[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&started[i], NULL, in_thread, (void *)ms);
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

static void *stay_idle(void *result)
{
    pause();
    return result;
}

static void idle_threads(long count)
{
    pthread_t thread;

    for (long i = 0; i < count; i++)
        pthread_create(&thread, NULL, stay_idle, NULL);
}

static void in_child(long ms)
{
    if (fork() == 0) {
        spin(ms);
        _exit(0);
    }
    wait(NULL);
}

static void recurse(long depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        spin(100);
}

static void wander_down(int depth)
{
    if (depth <= 0)
        count_to(50000);
    else if (random() % 16)
        wander_down(depth - 1);
    else
        wander_down(depth - 2);
}

/* Deep stacks that never repeat. */
static void wander(long ms)
{
    for (long end = thread_cpu_ms() + ms; thread_cpu_ms() < end;)
        wander_down(950);
}

static void in_kernel(long ms)
{
    static char buffer[1 << 20];
    int fd = open("/dev/urandom", O_RDONLY);

    for (long end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        if (read(fd, buffer, sizeof(buffer)) < 0)
            abort();
    }
}

static void in_vdso(long ms)
{
    for (long end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        for (int i = 0; i < 100000; i++)
            time(NULL);
    }
}

/* Far more mapping events than their buffer holds. */
static void remap(long count)
{
    for (long i = 0; i < count; i++)
        munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

/* Says so, and waits for a line. */
static void pause_here(long number)
{
    printf("paused %ld\n", number);
    fflush(stdout);
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
}

static void *after_main_thread(void *ms)
{
    pause_here(0);
    in_thread(ms);
    exit(0);
}

static void leave_main_thread(long ms)
{
    pthread_t thread;

    pthread_create(&thread, NULL, after_main_thread, (void *)ms);
    pthread_exit(NULL);
}

static void call_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    void (*work)(void) = (void (*)(void))dlsym(plugin, "plugin_work");

    printf("%p\n", (void *)work);
    work();
    dlclose(plugin);
}

static const struct step {
    const char *name;
    void (*run)(long value);
} steps[] = {
    {"spin", spin},        {"split", split},       {"threads", threads},
    {"fork", in_child},    {"recurse", recurse},   {"wander", wander},
    {"kernel", in_kernel}, {"vdso", in_vdso},      {"remap", remap},
    {"pause", pause_here}, {"idle", idle_threads}, {"leave-main", leave_main_thread},
};

int main(int argc, char **argv)
{
    for (char **word = argv + 1; word[0] && word[1]; word += 2) {
        if (strcmp(*word, "name") == 0)
            prctl(PR_SET_NAME, word[1]);
        if (strcmp(*word, "plugin") == 0)
            call_plugin(word[1]);
        if (strcmp(*word, "exec") == 0)
            execv(word[1], word + 1);
        for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
            if (strcmp(*word, steps[i].name) == 0)
                steps[i].run(atol(word[1]));
    }
    return argc % 2 == 0;
}
