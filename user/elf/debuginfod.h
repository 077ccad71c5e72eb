/* Debug files from the servers in DEBUGINFOD_URLS. Nothing here runs unless the user asks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* For the --debuginfod option. Logs why no server could be asked. */
int debuginfod_enable(void);

/* What a debug_search should say. It is inherited by a forked job. */
bool debuginfod_is_enabled(void);

/* The path of the file in the client's cache, for the caller to free, or NULL. */
char *debuginfod_fetch(const unsigned char *build_id, size_t build_id_size);
