/*
 * Obeys lines on standard input, and answers each with its pid once that is done.
 *
 *   mark TEXT    a call that names TEXT          worker TEXT  the same, from its second thread
 *   child TEXT   the same, from a new process    name NAME    renames itself
 *   spin         uses a third of a second of CPU time
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static sem_t asked, done;
static char text[64];

static void mark(void)
{
    if (access(text, F_OK) == 0)
        _exit(1);
}

static void *work(void *unused)
{
    while (sem_wait(&asked) == 0) {
        mark();
        sem_post(&done);
    }
    return unused;
}

__attribute__((noinline)) void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;)
        for (volatile int i = 0; i < 1000000; i++) {
        }
}

static void mark_from_child(void)
{
    if (fork() == 0) {
        mark();
        _exit(0);
    }
    wait(NULL);
}

int main(void)
{
    char line[128], verb[16];
    pthread_t worker;

    sem_init(&asked, 0, 0);
    sem_init(&done, 0, 0);
    pthread_create(&worker, NULL, work, NULL);
    while (fgets(line, sizeof(line), stdin) && sscanf(line, "%15s %63s", verb, text) > 0) {
        if (strcmp(verb, "mark") == 0)
            mark();
        else if (strcmp(verb, "worker") == 0 && sem_post(&asked) == 0)
            sem_wait(&done);
        else if (strcmp(verb, "child") == 0)
            mark_from_child();
        else if (strcmp(verb, "name") == 0)
            prctl(PR_SET_NAME, text);
        else if (strcmp(verb, "spin") == 0)
            spin();
        printf("%d\n", getpid());
        fflush(stdout);
    }
    return 0;
}
