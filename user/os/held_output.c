#include "os/held_output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "os/output.h"

#define KEPT_BYTES (64UL << 10)
/* All that a pipe holds, unless its writer has enlarged it. */
#define READ_BYTES (64UL << 10)

/* The relay's descriptors. Standard output is the terminal. */
#define FROM_COMMAND STDIN_FILENO
#define CONTROL 3

struct tail {
    struct strbuf text;
    size_t dropped;
};

static void keep_last(struct tail *tail, size_t size)
{
    size_t extra = tail->text.length - LESSER(size, tail->text.length);

    strbuf_splice(&tail->text, 0, extra, "");
    tail->dropped += extra;
}

/* Returns false at the end of the command's output. */
static bool read_more(struct strbuf *text)
{
    ssize_t size = read(FROM_COMMAND, strbuf_reserve(text, READ_BYTES), READ_BYTES);

    text->length += GREATER(size, 0);
    return size > 0;
}

static void hold(struct tail *tail)
{
    struct pollfd sources[] = {{FROM_COMMAND, POLLIN}, {CONTROL, POLLIN}};

    while (!sources[1].revents && poll(sources, COUNT_OF(sources), -1) > 0) {
        if (sources[0].revents && !read_more(&tail->text))
            sources[0].fd = -1;
        if (tail->text.length > 4 * KEPT_BYTES)
            keep_last(tail, KEPT_BYTES);
    }
    if (tail->text.length > KEPT_BYTES)
        keep_last(tail, KEPT_BYTES);
}

static _Noreturn void relay(int from_command, int control)
{
    struct output terminal = {.stream = STDOUT_FILENO};
    struct tail tail = {};
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    dup2(from_command, FROM_COMMAND);
    dup2(control, CONTROL);
    close_range(CONTROL + 1, ~0U, 0);
    output_open(&terminal);

    hold(&tail);
    if (tail.dropped)
        log_notice("the first %zu bytes of the command's output are not shown; redirect it to a "
                   "file to keep them",
                   tail.dropped);

    int error = output_drain(&terminal, &tail.text);
    close(CONTROL);
    while (!error && read_more(&tail.text))
        error = output_drain(&terminal, &tail.text);
    _exit(EXIT_SUCCESS);
}

/* The relay may outlive sonde, so it is a grandchild, which nobody here has to reap. */
static int start_relay(int from_command, int control)
{
    pid_t middle = fork();
    int status = 0;

    if (middle < 0)
        return -errno;
    if (middle == 0) {
        pid_t pid = fork();

        if (pid == 0)
            relay(from_command, control);
        _exit(pid < 0 ? errno : 0);
    }
    waitpid(middle, &status, 0);
    return -WEXITSTATUS(status);
}

int held_output_begin(struct held_output *held, struct target *target)
{
    int output[2], control[2];

    if (pipe2(output, O_CLOEXEC) < 0)
        return log_error(errno, "cannot hold the command's output: %m; raise `ulimit -n`");
    AUTO_CLOSE int from_command = output[0];
    target->streams[STDOUT_FILENO] = output[1];
    if (isatty(STDERR_FILENO))
        target->streams[STDERR_FILENO] = output[1];

    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    target->streams[STDIN_FILENO] = GREATER(nothing, 0);
    if (nothing < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) < 0)
        return log_error(errno, "cannot hold the command's output: %m; use --stdio");
    AUTO_CLOSE int theirs = control[1];
    held->control = control[0];

    int error = start_relay(from_command, theirs);
    return error ? log_error(error, "cannot hold the command's output: %m; raise `ulimit -u`") : 0;
}

void held_output_close_streams(struct target *target)
{
    for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++)
        if (target->streams[stream])
            close(target->streams[stream]);
    memset(target->streams, 0, sizeof(target->streams));
}

void held_output_end(struct held_output *held)
{
    char nothing;

    if (!held->control)
        return;
    shutdown(held->control, SHUT_WR);
    TEMP_FAILURE_RETRY(recv(held->control, &nothing, 1, 0));
    close(TAKE_LEAVING(held->control, 0));
}
