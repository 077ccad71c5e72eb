/* Splits a window's records into what goes to the symbol files and what goes to its own file. */
#pragma once

#include "agent/store_symbols.h"
#include "agent/store_window_file.h"

/* Fills the file's references and sections. End the symbols' use afterwards, also on failure. */
int store_take_in(struct store_symbols *symbols, const struct window *window,
                  struct store_window_file *file);
