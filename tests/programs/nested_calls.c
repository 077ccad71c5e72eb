/* Makes a few library calls in a known order, and then ends as its argument says. */
// build: -fno-builtin -O0 -Wno-unused-parameter
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf escape;

static int compare(const void *left, const void *right)
{
    return atoi(left) - atoi(right);
}

static int jump_out(const void *left, const void *right)
{
    longjmp(escape, 1);
}

static void on_signal(int number)
{
    getppid();
}

int main(int argc, char **argv)
{
    char words[][2] = {"2", "1"};
    char line[16];
    int ending = argc > 1 ? argv[1][0] : 0;

    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    qsort(words, 2, sizeof(*words), compare);
    if (ending == 'e')
        execl(argv[0], argv[0], NULL);
    if (ending == 'f' && fork())
        wait(NULL);
    if (ending == 'j' && !setjmp(escape))
        qsort(words, 2, sizeof(*words), jump_out);
    if (ending == 'r' && read(STDIN_FILENO, line, sizeof(line)) < 0)
        return 1;
    if (ending == 's')
        usleep(600000);
    if (ending == 'k')
        raise(SIGTERM);
    for (int i = 0; ending == 'm' && i < 100000; i++)
        line[0] = (char)labs(i);
    exit((int)strlen("abc"));
}
