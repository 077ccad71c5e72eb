#include "base/strbuf.h"
#include "sites/start_libraries.h"
#include "unit.h"

static void add_words(struct strbuf *bytes, const uint32_t *words, size_t count)
{
    strbuf_add(bytes, words, count * sizeof(*words));
}

static struct strbuf make_cache(bool with_old_table)
{
    static const char strings[] = "liba.so\0/one/liba.so\0libb.so\0/two/libb.so";
    const uint32_t at = 48 + 2 * 24;
    struct strbuf cache = {};

    if (with_old_table) {
        strbuf_add(&cache, "ld.so-1.7.0", 12);
        add_words(&cache, (uint32_t[5]){1}, 5);
    }
    strbuf_add_string(&cache, "glibc-ld.so.cache1.1");
    add_words(&cache, (uint32_t[7]){2, sizeof(strings)}, 7);
    add_words(&cache, (uint32_t[6]){0x303, at, at + 8}, 6);
    add_words(&cache, (uint32_t[6]){0x303, at + 21, at + 29}, 6);
    strbuf_add(&cache, strings, sizeof(strings));
    return cache;
}

static void both_layouts_of_the_cache_are_read(void **state)
{
    for (int with_old_table = 0; with_old_table < 2; with_old_table++) {
        struct strbuf cache = make_cache(with_old_table);
        path_list paths = {};

        loader_cache_find(cursor_over(cache.data, cache.length), "libb.so", &paths);
        loader_cache_find(cursor_over(cache.data, cache.length), "libb", &paths);
        assert_int_equal(paths.count, 1);
        ARRAY_FOREACH (path, &paths)
            assert_string_equal(*path, "/two/libb.so");
        path_list_free(&paths);
        strbuf_free(&cache);
    }
}

static void a_damaged_cache_gives_only_strings_that_it_holds(void **state)
{
    struct generator generator = {{5}};

    for (int round = 0; round < 5000; round++) {
        struct strbuf cache = make_cache(round % 2);
        size_t size = cache.length - random_below(&generator, 16);
        AUTO_FREE char *bytes = alloc_copy(cache.data, size);
        path_list paths = {};

        random_fill(&generator, bytes + random_below(&generator, size - 2), 2);
        loader_cache_find(cursor_over(bytes, size), "liba.so", &paths);
        ARRAY_FOREACH (path, &paths)
            assert_non_null(memmem(bytes, size, *path, strlen(*path) + 1));
        path_list_free(&paths);
        strbuf_free(&cache);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_layouts_of_the_cache_are_read),
        cmocka_unit_test(a_damaged_cache_gives_only_strings_that_it_holds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
