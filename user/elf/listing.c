#include "elf/listing.h"

#include <inttypes.h>

#include "arch/disassembly.h"
#include "elf/debug_job.h"
#include "elf/demangle.h"
#include "elf/go_lines.h"
#include "elf/imports.h"
#include "elf/names.h"
#include "elf/source_lookup.h"
#include "os/isolate.h"

#define MAX_INSTRUCTION_BYTES 15

/* A reply is the binary's time and then these, each a byte and its fields. */
enum item {
    ITEM_PART,        /* start, size, name */
    ITEM_INSTRUCTION, /* length, target, text */
    ITEM_PLACE,       /* address, count, and that many of function, file, line */
};

struct lister {
    const struct listing_request *request;
    struct binary *binary;
    struct symbol_table functions, variables;
    struct imports imports;
    struct interner listed; /* the bounds of the parts so far */
    ARRAY(uint64_t) addresses;
    struct strbuf *reply;
};

static void add_symbol_name(const struct lister *lister, const char *name, uint64_t start,
                            struct strbuf *out)
{
    static const char cold[] = ".cold";
    size_t before = out->length;

    if (!*name) {
        strbuf_printf(out, "%s+0x%" PRIx64, basename(lister->request->binary.path), start);
        return;
    }
    demangle(out, name);
    if (strstr(name, cold) && !strstr(strbuf_string(out) + before, cold))
        strbuf_add_string(out, cold);
}

static void add_name(const void *context, uint64_t address, struct strbuf *out)
{
    const struct lister *lister = context;
    const struct symbol_table *table =
        symbol_table_find(&lister->functions, address) ? &lister->functions : &lister->variables;
    const struct symbol *symbol = symbol_table_find(table, address);
    const struct import *import = imports_at(&lister->imports, address);

    if (!symbol && !import)
        return;
    strbuf_add_string(out, " <");
    if (symbol) {
        add_symbol_name(lister, symbol_name(table, symbol), symbol->address, out);
        if (address != symbol->address)
            strbuf_printf(out, "+0x%" PRIx64, address - symbol->address);
    } else {
        demangle(out, import->name);
        strbuf_add_string(out, "@got");
    }
    strbuf_add_char(out, '>');
}

static uint64_t disassemble_next(const struct lister *lister, struct cursor *code, uint64_t address,
                                 struct strbuf *text)
{
    struct disassembler disassembler = {lister->binary->header.e_machine, lister->request->is_intel,
                                        add_name, lister};

    text->length = 0;
    return disassemble(&disassembler, code, address, text);
}

static void list_part(struct lister *lister, const char *name, uint64_t start, uint64_t size)
{
    size_t known = intern_count(&lister->listed);
    CLEANUP(strbuf_free) struct strbuf text = {};

    if (size > LISTING_MAX_FUNCTION_BYTES ||
        intern(&lister->listed, (uint64_t[]){start, size}, 2 * sizeof(uint64_t)) != known)
        return;

    struct cursor code = binary_bytes_at(lister->binary, start, size);
    if (!code.left)
        return;
    add_symbol_name(lister, name, start, &text);
    strbuf_add_char(lister->reply, ITEM_PART);
    reply_put_number(lister->reply, start);
    reply_put_number(lister->reply, size);
    reply_put_text(lister->reply, strbuf_string(&text));
    while (code.left) {
        size_t left = code.left;
        uint64_t address = *ARRAY_PUSH(&lister->addresses, start + size - left);
        uint64_t target = disassemble_next(lister, &code, address, &text);

        strbuf_add_char(lister->reply, ITEM_INSTRUCTION);
        reply_put_number(lister->reply, left - code.left);
        reply_put_number(lister->reply, target);
        reply_put_text(lister->reply, strbuf_string(&text));
    }
}

/* Without bounds, nothing says where the instructions around it begin. */
static void list_lone_instruction(struct lister *lister, uint64_t address)
{
    CLEANUP(strbuf_free) struct strbuf text = {};

    for (size_t size = MAX_INSTRUCTION_BYTES; size; size--) {
        struct cursor code = binary_bytes_at(lister->binary, address, size);

        if (code.left) {
            disassemble_next(lister, &code, address, &text);
            list_part(lister, "", address, size - code.left);
            return;
        }
    }
}

static void put_place(void *context, const struct source_place *place)
{
    struct lister *lister = context;
    CLEANUP(strbuf_free) struct strbuf name = {};

    strbuf_add_char(lister->reply, ITEM_PLACE);
    reply_put_number(lister->reply, lister->addresses.items[place->index]);
    reply_put_number(lister->reply, place->count);
    for (size_t i = 0; i < place->count; i++) {
        name.length = 0;
        demangle(&name, place->lines[i].function ?: "[unnamed]");
        reply_put_text(lister->reply, strbuf_string(&name));
        reply_put_text(lister->reply, place->lines[i].file);
        reply_put_number(lister->reply, place->lines[i].line);
    }
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Damaged debug information was warned of by whoever recorded, or added names. */
static void list_places(struct lister *lister, const struct debug_search *search)
{
    CLEANUP(debug_info_close) struct debug_info info = {};
    CLEANUP(go_table_free) struct go_table go = {};

    ARRAY_SORT(&lister->addresses, by_value);
    if (debug_info_open(&info, lister->binary, search) == 0) {
        source_lookup(&info, lister->addresses.items, lister->addresses.count, put_place, lister);
        return;
    }
    if (go_table_read(lister->binary, &go) < 0)
        return;
    for (size_t i = 0; i < lister->addresses.count; i++) {
        struct source_line line = {};

        if (go_lines_find(&go, lister->addresses.items[i], &line.file, &line.line))
            put_place(lister, &(struct source_place){i, &line, 1});
    }
}

static void read_names(struct lister *lister, const struct debug_search *search)
{
    CLEANUP(binary_free_p) struct binary *debug = NULL;

    names_read(lister->binary, search, &lister->functions);
    if (symbols_add_variables(lister->binary, &lister->variables) < 0 &&
        debug_file_open(lister->binary, search, &debug) == 0)
        symbols_add_variables(debug, &lister->variables);
    symbol_table_sort(&lister->variables);
    if (lister->binary->header.e_ident[EI_CLASS] == ELFCLASS64 &&
        imports_read(lister->binary, &lister->imports) < 0)
        lister->imports = (struct imports){};
}

static int list(void *context, struct isolate_reply *reply)
{
    const struct listing_request *request = context;
    struct lister lister = {request, .reply = &reply->bytes};
    struct debug_search search = request->search;
    int error = recorded_binary_open(&request->binary, &search, &lister.binary);

    if (error)
        return error;
    if (!disassembler_knows(lister.binary->header.e_machine))
        return -LISTING_FOREIGN;
    search.path = request->binary.path;
    read_names(&lister, &search);
    reply_put_number(lister.reply, binary_modified_ns(lister.binary));
    ARRAY_FOREACH (wanted, &request->addresses) {
        const struct symbol *symbol = symbol_table_find(&lister.functions, wanted->address);

        if (symbol)
            list_part(&lister, symbol_name(&lister.functions, symbol), symbol->address,
                      symbol->size);
        else if (wanted->begins_instruction)
            list_lone_instruction(&lister, wanted->address);
    }
    list_places(&lister, &search);
    return 0;
}

static const char *take_text(struct listing *listing, struct cursor *reply)
{
    return intern_string(&listing->strings, cursor_string(reply) ?: "");
}

static void take_part(struct listing *listing, struct cursor *reply)
{
    uint64_t start = cursor_u64(reply), size = cursor_u64(reply);

    symbol_table_add(&listing->bounds, start, size, "-", 1, listing->parts.count);
    ARRAY_PUSH(&listing->parts, {start, take_text(listing, reply)});
}

static void take_instruction(struct listing *listing, struct cursor *reply)
{
    struct listed_part *part = &listing->parts.items[listing->parts.count - 1];
    size_t count = part->instructions.count;
    uint64_t address = count ? part->instructions.items[count - 1].end : part->start;
    uint64_t length = cursor_u64(reply), target = cursor_u64(reply);

    ARRAY_PUSH(&part->instructions, {address, address + length, target, take_text(listing, reply)});
}

static void take_place(struct listing *listing, struct cursor *reply)
{
    uint64_t address = cursor_u64(reply), count = cursor_u64(reply);

    if (!count || count > SOURCE_MAX_LINES) {
        cursor_fail(reply);
        return;
    }

    struct listed_place *place = alloc_zeroed(1, sizeof(*place) + count * sizeof(*place->lines));
    for (; place->count < count; place->count++) {
        const char *function = take_text(listing, reply), *file = take_text(listing, reply);

        place->lines[place->count] =
            (struct source_line){function, *file ? file : NULL, cursor_u64(reply)};
    }
    free(idmap_put(&listing->places, address, place));
}

int listing_read(const struct listing_request *request, struct listing *listing)
{
    CLEANUP(isolate_reply_free) struct isolate_reply reply = ISOLATE_NO_REPLY;
    int error = isolate_run(&(struct isolate_job){list, (void *)request}, &reply);
    struct cursor items = cursor_over(reply.bytes.data, reply.bytes.length);

    if (error)
        return error;
    listing->modified_ns = cursor_u64(&items);
    while (items.left) {
        uint8_t item = cursor_u8(&items);

        if (item == ITEM_PART)
            take_part(listing, &items);
        else if (item == ITEM_INSTRUCTION && listing->parts.count)
            take_instruction(listing, &items);
        else if (item == ITEM_PLACE)
            take_place(listing, &items);
        else
            cursor_fail(&items);
    }
    symbol_table_sort(&listing->bounds);
    return items.failed ? -EBADMSG : 0;
}

void listing_free(struct listing *listing)
{
    ARRAY_FOREACH (part, &listing->parts)
        ARRAY_FREE(&part->instructions);
    ARRAY_FREE(&listing->parts);
    symbol_table_free(&listing->bounds);
    idmap_clear(&listing->places, free);
    intern_free(&listing->strings);
}

const struct listed_part *listing_part_at(const struct listing *listing, uint64_t address)
{
    const struct symbol *bounds = symbol_table_find(&listing->bounds, address);

    return bounds ? &listing->parts.items[bounds->rank] : NULL;
}
