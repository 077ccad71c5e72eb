/* Text files that the Makefile links in: each .js, .css and .html file under user/export/. */
#pragma once

/*
 * Declares a file's text, with a terminator. The name is its path below user/export/ with '_' for
 * each '/' and '.': EMBEDDED_FILE(page_main_js) declares embedded_page_main_js.
 */
#define EMBEDDED_FILE(name) extern const char embedded_##name[]
