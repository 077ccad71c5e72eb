/*
 * Obeys one order a line, and answers each with its pid:
 *   calls         call getppid(), and the plugin's function if one is loaded
 *   load PATH     dlopen a plugin, and unload: dlclose it
 *   exec PATH     also `thread-exec PATH`, from a second thread; the new program answers
 *   fork          the child takes the orders until `exit`, and then the parent answers
 *   storm         start many children that exit at once
 */
// build: -fno-builtin
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS 100
#define STORM 1000

static void *plugin;

__attribute__((noinline)) static void make_calls(void)
{
    int (*work)(void) = plugin ? (int (*)(void))dlsym(plugin, "plugin_work") : NULL;

    for (int i = 0; i < CALLS; i++) {
        getppid();
        if (work)
            work();
    }
}

static void *become(void *path)
{
    execl(path, path, NULL);
    _exit(1);
}

static void storm(void)
{
    for (int i = 0; i < STORM; i++) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
    }
}

static void obey(const char *order, char *path)
{
    pthread_t thread;

    if (!strcmp(order, "calls"))
        make_calls();
    if (!strcmp(order, "load") && !(plugin = dlopen(path, RTLD_NOW)))
        _exit(1);
    if (!strcmp(order, "unload") && plugin && dlclose(plugin) == 0)
        plugin = NULL;
    if (!strcmp(order, "exec"))
        become(path);
    if (!strcmp(order, "thread-exec") && pthread_create(&thread, NULL, become, path) == 0)
        pthread_join(thread, NULL);
    if (!strcmp(order, "fork") && fork() != 0)
        wait(NULL);
    if (!strcmp(order, "storm"))
        storm();
    if (!strcmp(order, "exit"))
        _exit(0);
}

int main(void)
{
    char line[4200], order[16], path[4096] = "";

    while (dprintf(STDOUT_FILENO, "%d\n", getpid()) > 0 && fgets(line, sizeof(line), stdin) &&
           sscanf(line, "%15s %4095s", order, path) > 0)
        obey(order, path);
    return 0;
}
