#include "elf/debug_job.h"

#include "elf/debug_index.h"
#include "elf/symbols.h"
#include "os/isolate.h"

static int run_in_child(void *context, struct isolate_reply *reply)
{
    const struct debug_job *job = context;
    CLEANUP(debug_info_close) struct debug_info info = {};
    CLEANUP(debug_index_free) struct debug_index index = {job->binary, job->search, &info};
    int error = debug_info_open(&info, job->binary, job->search);

    if (error && !(error == -ENOENT && job->runs_without_dwarf))
        return error;
    if (!error)
        debug_index_read(&index);
    job->answer(&index, job->question, &reply->bytes);
    return 0;
}

int debug_job_run(const struct debug_job *job, struct strbuf *reply)
{
    CLEANUP(isolate_reply_free) struct isolate_reply answer = ISOLATE_NO_REPLY;
    struct isolate_job isolated = {run_in_child, (void *)job, {job->binary->fd}};
    int error = isolate_run(&isolated, &answer);

    if (!error)
        strbuf_add(reply, answer.bytes.data, answer.bytes.length);
    return error;
}

void reply_put_number(struct strbuf *reply, uint64_t number)
{
    strbuf_add(reply, &number, sizeof(number));
}

void reply_put_text(struct strbuf *reply, const char *text)
{
    if (text)
        strbuf_add(reply, text, strnlen(text, SYMBOL_NAME_MAX));
    strbuf_add_char(reply, '\0');
}

char *reply_take_text(struct cursor *reply)
{
    return alloc_string(cursor_string(reply) ?: "");
}
