#include <pprof.pb-c.h>
#include <push.pb-c.h>
#include <zlib.h>

#include "agent/push_credentials.h"
#include "agent/push_requests.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "profile/builder.h"
#include "unit.h"

#define START (1700000000 * NS_PER_SECOND)
#define HOUR (3600 * NS_PER_SECOND)

/* What a server would find in the requests. */
struct found {
    size_t requests, profiles, services, deepest, incomplete;
    uint64_t count;
};

static uint32_t add_function(struct profile *profile, size_t number, size_t name_size)
{
    AUTO_FREE char *name = alloc_printf("f%0*zu", (int)name_size, number);

    if (!profile->modules.count)
        builder_add_module(profile, (struct profile_module){.path = "/usr/bin/app"});

    uint32_t symbol = builder_add_symbol(profile, name, strlen(name));
    return builder_add_place(profile, (struct profile_place){number, 0, symbol}, NULL, 0);
}

static void add_stack(struct profile *profile, const char *comm, const uint32_t *places,
                      size_t depth)
{
    struct profile_sample sample = {3, 3000, .comm = builder_string(profile, comm, strlen(comm))};

    assert_int_equal(builder_add_sample(profile, sample, places, depth), 0);
}

static void read_samples(const Pprof__Profile *pprof, struct found *found)
{
    assert_in_range(pprof->n_samples, 1, PUSH_MAX_SAMPLES);
    for (size_t i = 0; i < pprof->n_samples; i++) {
        Pprof__Sample *sample =
            pprof__sample__unpack(NULL, pprof->samples[i].len, pprof->samples[i].data);

        found->count += sample->values[0];
        found->incomplete += sample->n_labels;
        found->deepest = GREATER(found->deepest, sample->n_location_ids);
        pprof__sample__free_unpacked(sample, NULL);
    }
}

static Pprof__Profile *unpack(ProtobufCBinaryData packed, size_t *size)
{
    static uint8_t plain[PUSH_MAX_REQUEST];
    z_stream stream = {packed.data, packed.len, .next_out = plain, .avail_out = sizeof(plain)};

    assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    inflateEnd(&stream);
    *size += stream.total_out;
    return pprof__profile__unpack(NULL, stream.total_out, plain);
}

static struct found push(struct profile *profile)
{
    CLEANUP(push_requests_free) struct push_requests requests = {};
    CLEANUP(intern_free) struct interner ids = {}, moments = {}, names = {};
    AUTO_FREE struct services *services = NEW(struct services);
    struct found found = {};

    assert_int_equal(profile_finish(profile, true), 0);
    push_requests_add(&requests, &(struct push_settings){}, services,
                      &(struct window){START, START + NS_PER_SECOND}, TRACK_CPU, profile);
    assert_false(requests.is_incomplete);
    ARRAY_FOREACH (each, &requests.list) {
        Push__Request *request =
            push__request__unpack(NULL, each->body.length, (uint8_t *)each->body.data);
        size_t size = 0;

        for (size_t i = 0; i < request->n_series; i++, found.profiles++) {
            const Push__Series *series = request->series[i];
            Pprof__Profile *pprof = unpack(series->samples[0]->pprof, &size);
            uint64_t moment[] = {(uintptr_t)intern_string(&names, series->labels[1]->value),
                                 pprof->start_ns / NS_PER_MS};

            intern_string(&ids, series->samples[0]->id);
            intern(&moments, moment, sizeof(moment));
            read_samples(pprof, &found);
            pprof__profile__free_unpacked(pprof, NULL);
        }
        assert_in_range(size, 1, each->unpacked_size);
        assert_in_range(each->unpacked_size, 1, PUSH_MAX_REQUEST);
        push__request__free_unpacked(request, NULL);
    }
    assert_int_equal(intern_count(&ids), found.profiles);
    assert_int_equal(intern_count(&moments), found.profiles);
    found.requests = requests.list.count;
    found.services = intern_count(&names);
    return found;
}

static void test_many_stacks_are_split_with_their_total(void **state)
{
    CLEANUP(profile_free) struct profile profile = {};

    for (size_t i = 0; i < 200; i++)
        add_function(&profile, i, 3);
    for (uint32_t i = 0; i < 200 * 200; i++)
        add_stack(&profile, "app", (uint32_t[]){i / 200, i % 200}, 2);

    struct found found = push(&profile);
    assert_int_equal(found.count, 3 * 200 * 200);
    assert_int_equal(found.profiles, 3);
    assert_int_equal(found.incomplete, 0);
}

static void test_long_names_are_split_by_size(void **state)
{
    CLEANUP(profile_free) struct profile profile = {};

    for (size_t i = 0; i < 5000; i++)
        add_stack(&profile, "app", (uint32_t[]){add_function(&profile, i, 1000)}, 1);

    struct found found = push(&profile);
    assert_int_equal(found.count, 3 * 5000);
    assert_in_range(found.requests, 5, 10);
}

static struct found push_one_stack(size_t depth, size_t name_size)
{
    CLEANUP(profile_free) struct profile profile = {};
    uint32_t places[MAX_FRAMES];

    for (size_t i = 0; i < depth; i++)
        places[i] = add_function(&profile, i, name_size);
    add_stack(&profile, "app", places, depth);

    struct found found = push(&profile);
    assert_int_equal(found.count, 3);
    return found;
}

static void test_a_stack_that_is_cut_says_so(void **state)
{
    struct found whole = push_one_stack(PUSH_MAX_DEPTH, 4), deep = push_one_stack(MAX_FRAMES, 4);
    struct found large = push_one_stack(PUSH_MAX_DEPTH, 1500);

    assert_true(whole.deepest == PUSH_MAX_DEPTH && !whole.incomplete);
    assert_true(deep.deepest == PUSH_MAX_DEPTH && deep.incomplete);
    assert_true(large.deepest == PUSH_MAX_DEPTH / 2 && large.incomplete);
}

static void test_services_past_the_limit_share_a_series(void **state)
{
    CLEANUP(profile_free) struct profile profile = {};
    uint32_t place = add_function(&profile, 1, 1);

    for (int i = 0; i < 2 * MAX_SERVICES; i++) {
        AUTO_FREE char *comm = alloc_printf("job%d", i);

        add_stack(&profile, comm, &place, 1);
    }

    struct found found = push(&profile);
    assert_int_equal(found.count, 3 * 2 * MAX_SERVICES);
    assert_int_equal(found.services, MAX_SERVICES + 1);
}

static void test_an_idle_service_gives_up_its_place(void **state)
{
    AUTO_FREE struct services *services = NEW(struct services);

    for (int i = 0; i < MAX_SERVICES; i++) {
        AUTO_FREE char *name = alloc_printf("job%d", i);

        assert_string_equal(services_admit(services, name, START), name);
    }
    assert_string_equal(services_admit(services, "new", START + HOUR - 1), SERVICE_OVERFLOW);
    assert_string_equal(services_admit(services, "job7", START + HOUR - 1), "job7");
    assert_string_equal(services_admit(services, "new", START + HOUR), "new");
}

static void test_service_names(void **state)
{
    static const char *const cases[][4] = {
        {"0123456789abcdef", "containerd.service", "nginx", "0123456789ab"},
        {"", "redis-server.service", "redis", "redis-server"},
        {"", "sshd@7-10.0.0.1:22.service", "sshd", "sshd"},
        {"", "session-41.scope", "vim", "vim"},
        {"", "", "kworker/3:1-eve", "kworker"},
        {"", "", "caf\xc3", "caf\\xc3"},
        {"", "", "", "unknown"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(strbuf_free) struct strbuf name = {};

        service_name_add(&name, cases[i][0], cases[i][1], cases[i][2]);
        assert_string_equal(strbuf_string(&name), cases[i][3]);
    }
}

static const char *read_secret(struct credentials *credentials, const char *bytes, size_t size,
                               bool is_token)
{
    AUTO_FCLOSE FILE *file = tmpfile();
    AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", fileno(file));
    struct push_settings settings = {};

    assert_int_equal(write(fileno(file), bytes, size), size);
    *(is_token ? &settings.token_file : &settings.credentials_file) = path;
    return credentials_read(credentials, &settings);
}

static void test_credentials_as_people_save_them(void **state)
{
    static const char *const cases[][2] = {
        {"me:s3cret", "Basic bWU6czNjcmV0"},
        {"\xef\xbb\xbfme:s3cret\r\n\r\n", "Basic bWU6czNjcmV0"},
        {"\n me:s3cret \t\n\n", "Basic bWU6czNjcmV0"},
        {"me:a b:\xc3\xa9\n", "Basic bWU6YSBiOsOp"},
        {"me:s", "Basic bWU6cw=="},
        {"me:s3", "Basic bWU6czM="},
        {"\xef\xbb\xbfglc_t0ken:x=\r\n", "Bearer glc_t0ken:x="},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(credentials_free) struct credentials credentials = {};
        const char *file = cases[i][0], *sent = cases[i][1];

        assert_null(read_secret(&credentials, file, strlen(file), strstr(sent, "Bearer")));
        assert_string_equal(credentials.header.data + strlen("Authorization: "), sent);
        assert_true(credentials_appear_in(&credentials, sent));
        assert_true(credentials_appear_in(&credentials, file));
        assert_false(credentials_appear_in(&credentials, "no team"));
    }
}

static void test_no_file_adds_a_header(void **state)
{
    static const char alphabet[] = "ab:: \r\n\t\0\xef\xbb\xbf";
    struct generator generator = {{7}};
    size_t accepted = 0;

    for (int round = 0; round < 1000; round++) {
        CLEANUP(credentials_free) struct credentials credentials = {};
        char bytes[8];
        size_t size = random_below(&generator, sizeof(bytes));

        for (size_t i = 0; i < size; i++)
            bytes[i] = alphabet[random_below(&generator, sizeof(alphabet))];
        if (read_secret(&credentials, bytes, size, round % 2))
            continue;
        assert_int_equal(strcspn(credentials.header.data, "\r\n\t"), credentials.header.length);
        accepted++;
    }
    assert_in_range(accepted, 20, 900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_many_stacks_are_split_with_their_total),
        cmocka_unit_test(test_long_names_are_split_by_size),
        cmocka_unit_test(test_a_stack_that_is_cut_says_so),
        cmocka_unit_test(test_services_past_the_limit_share_a_series),
        cmocka_unit_test(test_an_idle_service_gives_up_its_place),
        cmocka_unit_test(test_service_names),
        cmocka_unit_test(test_credentials_as_people_save_them),
        cmocka_unit_test(test_no_file_adds_a_header),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
