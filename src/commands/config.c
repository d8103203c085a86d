#include "commands/settings.h"

#include "base/json_writer.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

enum { JSON = TMILL_SETTING_OPTION_COUNT };

static const tmill__option options[] = {
    TMILL_SETTING_OPTIONS("of a .tmill file; zstd by default"),
    [JSON] = {"json", 0, NULL, "as JSON", TMILL_FLAG},
};

static const struct {
    const char *key; /* in JSON */
    const char *choices;
} settings[TMILL_SETTINGS] = {
    [TMILL_SET_MAX_ERROR] = {"max_error_ns", NULL},
    [TMILL_SET_COMPRESSION] = {"compression", TMILL_COMPRESSIONS},
    [TMILL_SET_ZSTD_LEVEL] = {"zstd_level", NULL},
    [TMILL_SET_ENCODING] = {"encoding", TMILL_ENCODINGS},
    [TMILL_SET_MAX_LOOP_LENGTH] = {"max_loop_length", NULL},
};

typedef char value_text[32];

/* As one would type it. */
static const char *show(const tmill__configuration *found, unsigned setting, value_text out) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    const char *choice = settings[setting].choices;
    uint64_t value = found->values[setting];
    if (choice) {
        while (value--) choice += strcspn(choice, "|") + 1;
        snprintf(out, sizeof(value_text), "%.*s", (int)strcspn(choice, "|"), choice);
        return out;
    }
    bool is_time = setting == TMILL_SET_MAX_ERROR && value;
    size_t unit = 0;
    for (; is_time && value % 1000 == 0 && unit + 1 < TMILL_COUNT(units); unit++) value /= 1000;
    snprintf(out, sizeof(value_text), "%" PRIu64 "%s", value, is_time ? units[unit] : "");
    return out;
}

/* The text is itself a file of settings. */
static void add_text(const tmill__configuration *found, tmill__buffer *out) {
    tmill__buffer origin = {0};
    for (unsigned i = 0; i < TMILL_SETTINGS; i++) {
        value_text value;
        origin.count = 0;
        tmill__add_origin(&origin, found, &found->origins[i]);
        tmill__buffer_format(out, "%-15s = %-8s # ", options[i].name, show(found, i, value));
        tmill__add_printable(out, tmill__buffer_string(&origin));
        tmill__buffer_byte(out, '\n');
    }
    out->failed |= origin.failed;
    free(origin.at);
}

static void add_setting(tmill__json *json, const tmill__configuration *found, unsigned setting) {
    static const char *const sources[] = {[TMILL_FROM_DEFAULT] = "default",
                                          [TMILL_FROM_PALLAS_FILE] = "file",
                                          [TMILL_FROM_FILE] = "file",
                                          [TMILL_FROM_ENVIRONMENT] = "environment",
                                          [TMILL_FROM_FLAG] = "flag"};
    const tmill__origin *origin = &found->origins[setting];
    const char *file = tmill__origin_file(found, origin);
    value_text value;
    tmill__json_open(json, settings[setting].key, '{');
    if (settings[setting].choices)
        tmill__json_text(json, "value", show(found, setting, value));
    else
        tmill__json_unsigned(json, "value", found->values[setting]);
    tmill__json_text(json, "source", sources[origin->source]);
    tmill__json_text(json, "name", origin->name);
    tmill__json_text(json, "file", file);
    if (file)
        tmill__json_unsigned(json, "line", origin->line);
    else
        tmill__json_null(json, "line");
    tmill__json_close(json, '}');
}

static void add_json(const tmill__configuration *found, tmill__buffer *out) {
    tmill__sink sink = {.text = *out};
    tmill__json json = {.sink = &sink, .layout = TMILL_JSON_INDENT_2};
    tmill__json_open(&json, NULL, '{');
    tmill__json_unsigned(&json, "schema_version", 1);
    tmill__json_open(&json, "settings", '{');
    for (unsigned i = 0; i < TMILL_SETTINGS; i++) add_setting(&json, found, i);
    tmill__json_close(&json, '}');
    tmill__json_close(&json, '}');
    *out = sink.text;
}

static tmill_status run(tmill__session *session) {
    tmill__configuration found;
    tmill__buffer out = {0};
    tmill_status status = tmill__load_settings(session, &found);
    if (status != TMILL_OK) return status;
    (session->given[JSON] ? add_json : add_text)(&found, &out);
    status = tmill__write_stdout(session, &out);
    free(out.at);
    return status;
}

const tmill__command tmill__config_command = {.name = "config",
                                              .usage = "[--json] [OPTIONS]",
                                              .summary = "Show the settings of .tmill output, and where each came from",
                                              TMILL_OPTIONS(options),
                                              .shared = TMILL_TAKES_LOG,
                                              .run = run};
