#include "os/exec_hold.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"

/* Its end detaches it, however that comes. */
static _Noreturn void hold_child(int socket, pid_t child)
{
    int status;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(socket, STDIN_FILENO);
    close_range(STDIN_FILENO + 1, ~0U, 0);

    int error = ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACEEXEC) < 0 ? errno : 0;
    if (send(STDIN_FILENO, &error, sizeof(error), MSG_NOSIGNAL) < 0 || error)
        _exit(1);
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        int event = status >> 16;

        if (event == PTRACE_EVENT_EXEC) {
            if (send(STDIN_FILENO, "", 1, MSG_NOSIGNAL) == 1)
                recv(STDIN_FILENO, &status, 1, 0);
            break;
        }
        ptrace(event && WSTOPSIG(status) != SIGTRAP ? PTRACE_LISTEN : PTRACE_CONT, child, 0,
               event ? 0L : (long)WSTOPSIG(status));
    }
    _exit(0);
}

int exec_hold_begin(struct exec_hold *hold, pid_t child)
{
    int ends[2], error = ECHILD;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;

    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    pid_t helper = fork();
    if (helper < 0)
        return -errno;
    if (!helper)
        hold_child(theirs, child);
    close_p(&theirs);
    *hold = (struct exec_hold){helper, TAKE_FD(ours)};
    recv(hold->socket, &error, sizeof(error), MSG_WAITALL);
    if (error)
        exec_hold_end(hold);
    return -error;
}

bool exec_hold_has_arrived(const struct exec_hold *hold)
{
    char byte;

    return recv(hold->socket, &byte, 1, MSG_DONTWAIT | MSG_PEEK) >= 0;
}

void exec_hold_end(struct exec_hold *hold)
{
    if (!hold->helper)
        return;
    kill(hold->helper, SIGKILL);
    waitpid(hold->helper, NULL, 0);
    close(hold->socket);
    *hold = (struct exec_hold){};
}
