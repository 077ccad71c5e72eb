#include "agent/push_position.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "agent/store_folder.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/parse.h"

#define FILE_NAME "push-position"
/* The line never changes its length, so it is written over in one piece and even on a full disk. */
#define DIGITS 20
#define FIELD_SIZE (DIGITS + 1L)
#define FIELD_COUNT 3
#define LINE_SIZE (FIELD_COUNT * FIELD_SIZE)

static uint64_t hash_labels(const struct push_settings *settings)
{
    uint64_t hash = 0;

    ARRAY_FOREACH (label, &settings->labels) {
        hash = XXH3_64bits_withSeed(label->name, strlen(label->name), hash);
        hash = XXH3_64bits_withSeed(label->value, strlen(label->value), hash);
    }
    return hash;
}

static bool parse_line(char *line, uint64_t fields[FIELD_COUNT])
{
    for (int i = 0; i < FIELD_COUNT; i++, line += FIELD_SIZE) {
        line[DIGITS] = '\0';
        if (!parse_number(line, 0, UINT64_MAX, &fields[i]))
            return false;
    }
    return true;
}

int push_position_open(struct push_position *position, const struct push_settings *settings,
                       const char *store, uint64_t newest)
{
    AUTO_FREE char *path = alloc_printf("%s/" FILE_NAME, store);
    CLEANUP(store_folder_close) struct store_folder folder;
    uint64_t fields[FIELD_COUNT];
    char line[LINE_SIZE];
    /* The path may lead elsewhere than when the agent began. */
    int error = store_folder_open_own(&folder, store);

    *position = (struct push_position){newest, .labels_hash = hash_labels(settings), .fd = -1};
    if (error)
        return error;
    position->fd =
        openat(folder.fd, FILE_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (position->fd < 0 && errno != ENOSPC && errno != EDQUOT)
        return log_error(errno, "cannot open %s: %m; remove it to push from now on", path);

    ssize_t size = pread(position->fd, line, sizeof(line), 0);
    if (size == LINE_SIZE && parse_line(line, fields)) {
        position->sequence = LESSER(fields[0], newest);
        position->requests =
            fields[0] < newest && fields[2] == position->labels_hash ? fields[1] : 0;
    } else if (size > 0) {
        log_warning("%s is damaged, so only new windows are pushed", path);
    }
    push_position_save(position);
    return 0;
}

void push_position_save(struct push_position *position)
{
    char line[LINE_SIZE + 1];

    snprintf(line, sizeof(line), "%0*" PRIu64 " %0*" PRIu64 " %0*" PRIu64 "\n", DIGITS,
             position->sequence, DIGITS, position->requests, DIGITS, position->labels_hash);
    errno = ENOSPC;
    if ((position->fd >= 0 && pwrite(position->fd, line, LINE_SIZE, 0) == LINE_SIZE) ||
        position->has_warned)
        return;
    position->has_warned = true;
    log_with_error(errno, "warning: cannot write the store's " FILE_NAME ": %m; after a restart, "
                          "windows may be pushed twice or not at all");
}
