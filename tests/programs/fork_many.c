/* Usage: fork_many COUNT. Forks children whose very first syscall is getppid. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    int status, failed = 0;

    for (long i = 0; i < count; i++) {
        /* Not fork(), whose child would first register its robust futexes. */
        if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
            syscall(SYS_getppid);
            _exit(0);
        }
    }
    while (wait(&status) > 0)
        failed |= status;
    return failed != 0;
}
