#include "compat/otf_profiler/dump_json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* jansson's integers are signed. So before parsing, each one from 2^63 up is overwritten by a string of HUGE_MARK and
 * 16 hexadecimal digits, which is no longer than the number and so moves nothing. */
#define HUGE_MARK "\x7f"
#define DIGITS "0123456789"
enum { HUGE_DIGITS = 16, PATH_SHOWN = 140 };

static bool read_digits(const char *text, size_t size, uint64_t *value) {
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return size && strspn(text, DIGITS) == size && !errno;
}

static void quote_huge_numbers(char *text) {
    for (char *at = text; *(at += strcspn(at, "\"-" DIGITS));) {
        if (*at == '"') {
            for (at++; *at && *at != '"'; at++) at += *at == '\\' && at[1];
            at += *at == '"';
            continue;
        }
        size_t size = strspn(at, "+-.eE" DIGITS);
        uint64_t value = 0;
        if (size > HUGE_DIGITS && *at != '0' && read_digits(at, size, &value) && value > INT64_MAX) {
            char quoted[32];
            snprintf(quoted, sizeof quoted, "\"" HUGE_MARK "%016" PRIx64 "\" ", value);
            memcpy(at, quoted, size);
        }
        at += size;
    }
}

static bool is_huge(const json_t *value) {
    const char *text = json_string_value(value);
    return json_string_length(value) == HUGE_DIGITS + 1 && *text == *HUGE_MARK &&
           strspn(text + 1, DIGITS "abcdef") == HUGE_DIGITS;
}

static tmill_status refuse(const tmill__dump *dump, const json_error_t *fault) {
    const char *path = dump->trace->path;
    if (json_error_code(fault) == json_error_out_of_memory || !*fault->text) return tmill__no_memory(dump->err);
    if (json_error_code(fault) == json_error_stack_overflow)
        return tmill__fail(dump->err, TMILL_ERR_LIMIT, path, TMILL_NO_OFFSET,
                           "line %d: a dump with calls nested more than about %d deep cannot be read; name the trace",
                           fault->line, JSON_PARSER_MAX_DEPTH / 2 - 24);
    return tmill__fail(dump->err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET,
                       "line %d, column %d: %s (a dump is JSON in UTF-8, with no byte order mark)", fault->line,
                       fault->column, fault->text);
}

tmill_status tmill__dump_parse(tmill__dump *dump) {
    tmill__buffer text = {0};
    json_error_t fault;
    tmill_status status = tmill__read_file(dump->trace->path, SIZE_MAX, &text, dump->err);
    tmill__buffer_byte(&text, 0);
    if (status == TMILL_OK && text.failed) status = tmill__no_memory(dump->err);
    if (status == TMILL_OK) {
        quote_huge_numbers(text.at);
        dump->root = json_loadb(text.at, text.count - 1, JSON_REJECT_DUPLICATES, &fault);
        if (!dump->root) status = refuse(dump, &fault);
    }
    free(text.at);
    return status == TMILL_ERR_DAMAGED ? TMILL_ERR_FORMAT : status; /* there is nothing to salvage */
}

static void add_path(tmill__buffer *out, const tmill__dump_value *item) {
    if (!item->parent) return;
    add_path(out, item->parent);
    if (item->key)
        tmill__buffer_format(out, "%s%s", out->count ? "." : "", item->key);
    else
        tmill__buffer_format(out, "[%zu]", item->index);
}

void tmill__item_fail(const tmill__dump_value *item, const char *key, const char *format, ...) {
    tmill__dump *dump = item->dump;
    if (dump->status != TMILL_OK) return;
    char fault[sizeof dump->err->message];
    tmill__buffer path = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    add_path(&path, key ? &(tmill__dump_value){.parent = item, .key = key} : item);
    const char *text = tmill__buffer_string(&path);
    size_t size = strlen(text), cut = size - TMILL_MIN(size, PATH_SHOWN);
    dump->status = tmill__fail(dump->err, TMILL_ERR_FORMAT, dump->trace->path, TMILL_NO_OFFSET, "%s%s%s%s",
                               cut ? "..." : "", text + cut, size ? ": " : "", fault);
    free(path.at);
}

bool tmill__dump_allocated(tmill__dump *dump, bool allocated) {
    if (!allocated && dump->status == TMILL_OK) dump->status = tmill__no_memory(dump->err);
    return allocated;
}

static bool expect(const tmill__dump_value *item, bool is_right, const char *wanted) {
    if (!is_right) tmill__item_fail(item, NULL, "expected %s", wanted);
    return is_right && item->dump->status == TMILL_OK;
}

tmill__dump_value tmill__item_member(const tmill__dump_value *object, const char *key) {
    if (!key) return *object;
    tmill__dump_value member = {object->dump, json_object_get(object->value, key), object, key, 0};
    if (expect(object, json_is_object(object->value), "an object") && !member.value)
        tmill__item_fail(&member, NULL, "the key is missing");
    return member;
}

bool tmill__item_next(const tmill__dump_value *list, tmill__dump_value *each) {
    size_t index = each->parent ? each->index + 1 : 0;
    *each = (tmill__dump_value){list->dump, json_array_get(list->value, index), list, NULL, index};
    return expect(list, json_is_array(list->value), "a list") && each->value;
}

tmill__dump_value tmill__item_by_id(const tmill__dump_value *object, uint64_t most, uint64_t *id) {
    const char *key = json_object_size(object->value) == 1 ? json_object_iter_key(json_object_iter(object->value)) : "";
    if (!read_digits(key, strlen(key), id) || *id > most) {
        tmill__item_fail(object, NULL, "expected an object whose one key is an id from 0 to %" PRIu64, most);
        *id = 0;
    }
    return tmill__item_member(object, key);
}

uint64_t tmill__item_unsigned(const tmill__dump_value *object, const char *key, uint64_t most) {
    tmill__dump_value item = tmill__item_member(object, key);
    bool huge = is_huge(item.value);
    uint64_t value =
        huge ? strtoull(json_string_value(item.value) + 1, NULL, 16) : (uint64_t)json_integer_value(item.value);
    if (!(huge || (json_is_integer(item.value) && value <= INT64_MAX)) || value > most)
        tmill__item_fail(&item, NULL, "expected a whole number from 0 to %" PRIu64, most);
    return item.dump->status == TMILL_OK ? value : 0;
}

int64_t tmill__item_signed(const tmill__dump_value *object, const char *key) {
    tmill__dump_value item = tmill__item_member(object, key);
    return expect(&item, json_is_integer(item.value), "a signed 64-bit number") ? json_integer_value(item.value) : 0;
}

const char *tmill__item_text(const tmill__dump_value *object, const char *key) {
    tmill__dump_value item = tmill__item_member(object, key);
    return expect(&item, json_is_string(item.value) && !is_huge(item.value), "text") ? json_string_value(item.value)
                                                                                     : "";
}

uint64_t tmill__dump_string(tmill__dump *dump, const char *text, size_t size) {
    tmill__defs *defs = &dump->trace->defs;
    uint32_t known = tmill__pool_count(&dump->strings), id = tmill__pool_add(&dump->strings, text, size);
    if (tmill__dump_allocated(dump, id != TMILL_ABSENT) && id == known)
        tmill__defs_add(defs, TMILL_DEF_STRING, &(tmill__def_string){id, tmill__defs_add_text(defs, text, size)});
    tmill__dump_allocated(dump, !defs->failed);
    return id;
}

uint64_t tmill__item_string(const tmill__dump_value *object, const char *key) {
    const char *text = tmill__item_text(object, key);
    return tmill__dump_string(object->dump, text, strlen(text));
}

void tmill__item_define(const tmill__dump_value *item, unsigned kind, const void *record) {
    tmill__defs *defs = &item->dump->trace->defs;
    tmill__meaning space = tmill__record_space(&tmill__definitions[kind]);
    uint64_t id = *(const uint64_t *)record;
    /* Groups are exempt: EZTrace gives two of them one id. */
    if (space < (tmill__meaning)TMILL_SPACE_COUNT && kind != TMILL_DEF_GROUP && tmill__defs_find(defs, kind, id))
        tmill__item_fail(item, NULL, "the id %" PRIu64 " is used twice", id);
    if (item->dump->status == TMILL_OK) tmill__defs_add(defs, kind, record);
    tmill__dump_allocated(item->dump, !defs->failed);
}
