/*
 * Makes a store of recordings, so that tests can choose its times and stacks. Each line of input is
 * one window: "START END TRACK RECORDING", with times in nanoseconds since 1970.
 */
#include <stdio.h>

#include "agent/store.h"
#include "base/parse.h"
#include "os/procfs.h"
#include "record/format.h"

static bool take_number(char **line, uint64_t most, uint64_t *value)
{
    return parse_number(strsep(line, " "), 0, most, value) && *line;
}

static bool append(struct store *store, char *line)
{
    struct window window = {};
    uint64_t track;

    if (!take_number(&line, UINT64_MAX, &window.start) ||
        !take_number(&line, UINT64_MAX, &window.end) ||
        !take_number(&line, TRACK_COUNT - 1, &track))
        return false;

    struct strbuf *records = &window.tracks[track];
    bool is_read = !procfs_read(records, "%s", strsep(&line, "\n")) &&
                   records->length >= sizeof(struct recording_header);
    if (is_read)
        strbuf_splice(records, 0, sizeof(struct recording_header), "");

    bool is_stored = is_read && !store_append(store, &window);
    window_free(&window);
    return is_stored;
}

int main(int argc, char **argv)
{
    struct store *store;
    bool is_sound = true;

    if (argc != 2 || store_open(&store, &(struct store_options){argv[1]}))
        return 2;
    for (char line[4096]; is_sound && fgets(line, sizeof(line), stdin);)
        is_sound = append(store, line);
    store_close(store);
    return !is_sound;
}
