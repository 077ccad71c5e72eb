#include "export/trace_files.h"

#include <inttypes.h>

#include "base/cleanup.h"

#define BATCH_BYTES (64 << 10)

struct thread_file {
    uint32_t tid;
    struct trace_text text;
    struct strbuf out;
};

static struct trace_files *files_of(struct trace_listener *listener)
{
    return CONTAINER_OF(listener, struct trace_files, listener);
}

/* A file is open only while it is written, since there may be more threads than descriptors. */
static void write_out(void *value, void *context)
{
    struct thread_file *file = value;
    struct trace_files *files = context;

    if (!file->out.length || files->error)
        return;

    AUTO_FREE char *path = alloc_printf("%s.%" PRIu32, files->pattern.path, file->tid);
    struct output output = files->pattern;

    output.path = path;
    output.append |= idmap_put(&files->started, file->tid, files) != NULL;
    files->error = output_open(&output) ?: output_drain(&output, &file->out);

    int closing = output_close(&output);
    files->error = files->error ?: closing;
}

static struct thread_file *file_for(struct trace_files *files, uint32_t tid)
{
    struct thread_file *file = idmap_get(&files->files, tid);

    if (!file) {
        file = NEW(struct thread_file);
        file->tid = tid;
        trace_text_init(&file->text, files->layout, files->trace, &file->out);
        idmap_put(&files->files, tid, file);
    }
    if (file->out.length >= BATCH_BYTES)
        write_out(file, files);
    return file;
}

static void close_file(void *value, void *context)
{
    struct thread_file *file = value;
    struct trace_files *files = context;

    trace_text_finish(&file->text);
    write_out(file, files);
    idmap_remove(&files->files, file->tid);
    strbuf_free(&file->out);
    free(file);
}

static void route_call(struct trace_listener *listener, struct call *call, bool resumed)
{
    struct trace_listener *text =
        &file_for(files_of(listener), call->record->header.tid)->text.listener;

    text->call(text, call, resumed);
}

static void route_signal(struct trace_listener *listener, struct call *call,
                         const struct signal_record *signal)
{
    struct trace_listener *text = &file_for(files_of(listener), signal->header.tid)->text.listener;

    text->signal(text, call, signal);
}

static void route_end(struct trace_listener *listener, const struct thread_record *thread)
{
    struct trace_files *files = files_of(listener);
    struct thread_file *file = file_for(files, thread->header.tid);

    file->text.listener.thread_ended(&file->text.listener, thread);
    if (thread->header.flags & THREAD_SUPERSEDED) {
        file = file_for(files, thread->other_tid);
        trace_text_change_tid(&file->text, thread);
    }
    close_file(file, files);
}

static void print_loss(void *value, void *loss)
{
    struct trace_listener *text = &((struct thread_file *)value)->text.listener;

    text->lost(text, loss);
}

/* Nobody knows whose calls were lost, so every file says so. */
static void route_loss(struct trace_listener *listener, const struct lost_record *loss)
{
    idmap_visit(&files_of(listener)->files, print_loss, (void *)loss);
}

void trace_files_init(struct trace_files *files, struct output pattern, struct text_layout layout,
                      const struct trace *trace)
{
    *files = (struct trace_files){
        {route_call, route_signal, NULL, route_end, route_loss}, pattern, layout, trace};
}

int trace_files_flush(struct trace_files *files)
{
    idmap_visit(&files->files, write_out, files);
    return files->error;
}

int trace_files_finish(struct trace_files *files)
{
    idmap_visit(&files->files, close_file, files);
    idmap_clear(&files->started, NULL);
    return files->error;
}
