/* Calls getppid() from threads, from children, across an exec or on demand, as argv[1] says. */
// build: -fno-builtin
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS 500
#define THREADS 8
#define NESTING 120

static pthread_t main_thread;

__attribute__((noinline)) static void *make_calls(void *unused)
{
    for (int i = 0; i < CALLS; i++)
        getppid();
    return unused;
}

static int in_threads(void)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, make_calls, NULL))
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

static int in_children(void)
{
    int forked = 1, vforked = 1;

    if (fork() == 0)
        _exit(make_calls(NULL) != NULL);
    wait(&forked);
    // NOLINTBEGIN(clang-analyzer-*): a child that shares our memory is the point
    if (vfork() == 0)
        _exit(make_calls(NULL) != NULL);
    // NOLINTEND(clang-analyzer-*)
    wait(&vforked);
    make_calls(NULL);
    return forked || vforked;
}

static void *outlive_main_thread(void *unused)
{
    pthread_join(main_thread, NULL);
    usleep(100000);
    return make_calls(unused);
}

/* Answers each byte of input with that byte, once the calls are made. */
static void *on_demand(void *unused)
{
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
        if (make_calls(NULL) || write(STDOUT_FILENO, &byte, 1) != 1)
            _exit(1);
    return unused;
}

static int sort_again(const void *left, const void *right)
{
    static int depth;
    char pair[2] = "";

    (void)left;
    (void)right;
    if (++depth < NESTING)
        qsort(pair, 2, 1, sort_again);
    return depth;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t thread;

    if (strcmp(mode, "threads") == 0)
        return in_threads();
    if (strcmp(mode, "children") == 0)
        return in_children();
    if (strcmp(mode, "nested") == 0)
        return sort_again(NULL, NULL) != NESTING;
    if (strcmp(mode, "sleep") == 0)
        return usleep(50000) != 0;
    if (strcmp(mode, "on-demand") == 0)
        return pthread_create(&thread, NULL, on_demand, NULL) || pthread_join(thread, NULL);
    if (strcmp(mode, "main-exits") == 0) {
        main_thread = pthread_self();
        pthread_create(&thread, NULL, outlive_main_thread, NULL);
        pthread_exit(NULL);
    }
    make_calls(NULL);
    return strcmp(mode, "exec") == 0 ? execv(argv[2], argv + 2) : 0;
}
