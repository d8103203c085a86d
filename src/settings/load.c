/* Each source is read in turn, from the weakest to the strongest, into one slot for each setting. A slot keeps the
 * value from the strongest source, and where it came from. Pallas's names fill the same slots, and two more. At the
 * end, translate() turns Pallas's choices into our five settings. */
#include "settings/load.h"

#include "settings/file.h"
#include "settings/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Pallas has two more things to set than we do. */
enum { LOOP_FINDING = TMILL_SETTINGS, TIMESTAMP_STORAGE, SLOTS };

/* The numbers of the choices. Our compressions are the first two of Pallas's. Our encodings are in the order of
 * Pallas's, except that our first is entropy coding and Pallas's is none. */
enum { NONE, ZSTD, HISTOGRAM };
enum { ENTROPY, BITS, BYTES };
enum { NO_LOOPS, ALL_LOOPS, SHORT_LOOPS };

enum { HIGHEST_LEVEL = 22, ZSTD_OWN_DEFAULT = 3, LOSSY_NS = 1000 };

typedef struct {
    unsigned slot;
    const char *key, *variable, *flag; /* Pallas has no flags */
    const char *choices;
    uint64_t least, most; /* of a number */
} setting_name;

static const setting_name names[] = {
    {TMILL_SET_MAX_ERROR, "max-error", "TRACEMILL_MAX_ERROR", "--max-error", .choices = NULL},
    {TMILL_SET_COMPRESSION, "compression", "TRACEMILL_COMPRESSION", "--compression", .choices = TMILL_COMPRESSIONS},
    {TMILL_SET_ZSTD_LEVEL, "zstd-level", "TRACEMILL_ZSTD_LEVEL", "--zstd-level", .least = 1, .most = HIGHEST_LEVEL},
    {TMILL_SET_ENCODING, "encoding", "TRACEMILL_ENCODING", "--encoding", .choices = TMILL_ENCODINGS},
    {TMILL_SET_MAX_LOOP_LENGTH, "max-loop-length", "TRACEMILL_MAX_LOOP_LENGTH", "--max-loop-length",
     .most = TMILL_LONGEST_LOOP},
    {TMILL_SET_COMPRESSION, "compressionAlgorithm", "PALLAS_COMPRESSION",
     .choices = "None|ZSTD|Histogram|ZSTD_Histogram|SZ|ZFP"},
    {TMILL_SET_ZSTD_LEVEL, "zstdCompressionLevel", "PALLAS_ZSTD_LVL", .most = HIGHEST_LEVEL},
    {TMILL_SET_ENCODING, "encodingAlgorithm", "PALLAS_ENCODING", .choices = "None|LeadingZeroes|Masking"},
    {TMILL_SET_MAX_LOOP_LENGTH, "maxLoopLength", "PALLAS_LOOP_LENGTH", .most = UINT64_MAX},
    {LOOP_FINDING, "loopFindingAlgorithm", "PALLAS_LOOP_FINDING", .choices = "None|Basic|BasicTruncated"},
    {TIMESTAMP_STORAGE, "timestampStorageAlgorithm", "PALLAS_TIMESTAMP_STORAGE", .choices = "None|Delta|Timestamp"},
};

typedef struct {
    uint64_t value;
    tmill__origin origin;
} choice;

typedef struct {
    tmill__configuration *out;
    choice slots[SLOTS];          /* the strongest so far */
    tmill__setting_source source; /* being read */
    tmill_error *err;
} settings_loader;

/* Within one source, our names come before Pallas's. */
static unsigned strength(const tmill__origin *origin) { return 2 * origin->source + !origin->is_pallas; }

const char *tmill__origin_file(const tmill__configuration *configuration, const tmill__origin *origin) {
    if (origin->source == TMILL_FROM_PALLAS_FILE) return configuration->pallas_file;
    return origin->source == TMILL_FROM_FILE ? configuration->file : NULL;
}

void tmill__add_origin(tmill__buffer *out, const tmill__configuration *configuration, const tmill__origin *origin) {
    const char *file = tmill__origin_file(configuration, origin);
    tmill__buffer_text(out, origin->name ? origin->name : "default");
    if (file) tmill__buffer_format(out, " in %s, line %u", file, origin->line);
}

/* Adds `text` to the warnings, and frees it. */
static tmill_status warn(const settings_loader *self, tmill__buffer *text) {
    bool ok = !text->failed && tmill__pool_add(&self->out->warnings, text->at, text->count) != TMILL_ABSENT;
    free(text->at);
    return ok ? TMILL_OK : tmill__no_memory(self->err);
}

static bool parse(const setting_name *which, const char *text, uint64_t *value) {
    unsigned number = 0;
    int64_t ns = 0;
    if (which->most) return tmill__parse_number(text, which->least, which->most, value);
    bool ok = which->choices ? tmill__parse_choice(text, which->choices, &number)
                             : tmill__parse_duration(text, &ns) && ns >= 0;
    *value = which->choices ? number : (uint64_t)ns;
    return ok;
}

static tmill_status refuse(const settings_loader *self, const setting_name *which, const tmill__origin *origin,
                           const char *text) {
    char line[32] = "", form[96];
    if (origin->line) snprintf(line, sizeof line, "line %u: ", origin->line);
    if (which->most)
        snprintf(form, sizeof form, "a whole number from %" PRIu64 " to %" PRIu64, which->least, which->most);
    else
        snprintf(form, sizeof form, "%s", which->choices ? which->choices : TMILL_DURATION_FORM ", such as 1us, or 0");
    return tmill__fail(self->err, origin->source == TMILL_FROM_FLAG ? TMILL_ERR_ARGUMENT : TMILL_ERR_FORMAT,
                       tmill__origin_file(self->out, origin), TMILL_NO_OFFSET, "%s%s takes %s, not \"%.80s\"", line,
                       origin->name, form, text);
}

static tmill_status take(settings_loader *self, const setting_name *which, const char *called, unsigned line,
                         const char *text) {
    choice made = {.origin = {self->source, called, line, !which->flag}};
    if (!parse(which, text, &made.value)) return refuse(self, which, &made.origin, text);
    if (strength(&made.origin) >= strength(&self->slots[which->slot].origin)) self->slots[which->slot] = made;
    return TMILL_OK;
}

static bool is_key(const char *typed, const char *key) {
    while (*key && (*typed == '_' ? '-' : tolower((unsigned char)*typed)) == tolower((unsigned char)*key))
        typed++, key++;
    return !*typed && !*key;
}

static tmill_status take_line(void *context, unsigned line, const char *key, const char *value) {
    settings_loader *self = context;
    for (size_t i = 0; i < TMILL_COUNT(names); i++)
        if (is_key(key, names[i].key)) return take(self, &names[i], names[i].key, line, value);
    if (self->source == TMILL_FROM_FILE)
        return tmill__fail(self->err, TMILL_ERR_FORMAT, self->out->file, TMILL_NO_OFFSET,
                           "line %u: unknown setting \"%.80s\"; there are %s, %s, %s, %s and %s", line, key,
                           names[0].key, names[1].key, names[2].key, names[3].key, names[4].key);
    tmill__buffer text = {0}; /* a later Pallas may know it */
    tmill__buffer_format(&text, "%s: line %u: unknown setting \"%.80s\", ignored", self->out->pallas_file, line, key);
    return warn(self, &text);
}

/* An empty variable counts as unset. */
static const char *variable(const char *called) {
    const char *text = getenv(called);
    return text && *text ? text : NULL;
}

static tmill_status find_files(const settings_loader *self, const char *named) {
    tmill__configuration *out = self->out;
    const char *pallas = variable("PALLAS_CONFIG_PATH"), *folder = variable("XDG_CONFIG_HOME"),
               *home = variable("HOME");
    tmill_status status = pallas ? tmill__make_path(out->pallas_file, self->err, "%s", pallas) : TMILL_OK;
    if (!named) named = variable("TRACEMILL_CONFIG");
    if (status != TMILL_OK || (!named && !folder && !home)) return status;
    if (named) return tmill__make_path(out->file, self->err, "%s", named);
    status = tmill__make_path(out->file, self->err, "%s%s/tracemill/config", folder ? folder : home,
                              folder ? "" : "/.config");
    if (access(out->file, F_OK)) out->file[0] = '\0';
    return status;
}

static tmill_status read_source(settings_loader *self, tmill__setting_source source, const char *const *flags) {
    const char *file = tmill__origin_file(self->out, &(tmill__origin){.source = source});
    tmill_status status = TMILL_OK;
    self->source = source;
    if (file) return *file ? tmill__read_settings_file(file, take_line, self, self->err) : TMILL_OK;
    for (size_t i = 0; status == TMILL_OK && i < TMILL_COUNT(names); i++) {
        const char *called = source == TMILL_FROM_FLAG ? names[i].flag : names[i].variable;
        if (!called) continue;
        const char *text = source == TMILL_FROM_FLAG ? flags[names[i].slot] : variable(called);
        if (text) status = take(self, &names[i], called, 0, text);
    }
    return status;
}

/* Works out what each choice implies for the others, so that only our own five settings and their values remain. */
static void translate(choice *slots) {
    choice *error = &slots[TMILL_SET_MAX_ERROR], *compression = &slots[TMILL_SET_COMPRESSION];
    choice *encoding = &slots[TMILL_SET_ENCODING], *length = &slots[TMILL_SET_MAX_LOOP_LENGTH];
    const choice *finding = &slots[LOOP_FINDING];
    if (compression->value > ZSTD && !error->origin.source) *error = (choice){LOSSY_NS, compression->origin};
    if (compression->value == NONE && encoding->value == ENTROPY &&
        (!encoding->origin.source || encoding->origin.is_pallas))
        *encoding = (choice){BITS, compression->origin};
    compression->value = compression->value == NONE || compression->value == HISTOGRAM ? NONE : ZSTD;
    if (!slots[TMILL_SET_ZSTD_LEVEL].value) slots[TMILL_SET_ZSTD_LEVEL].value = ZSTD_OWN_DEFAULT;
    length->value = TMILL_MIN(length->value, TMILL_LONGEST_LOOP);
    if (finding->value != SHORT_LOOPS &&
        (length->origin.is_pallas || strength(&length->origin) < strength(&finding->origin)))
        *length = (choice){finding->value == ALL_LOOPS ? TMILL_LONGEST_LOOP : 0, finding->origin};
}

static tmill_status warn_about(const settings_loader *self, const tmill__origin *origin, const char *effect) {
    tmill__buffer text = {0};
    tmill__add_origin(&text, self->out, origin);
    tmill__buffer_format(&text, ": %s", effect);
    return warn(self, &text);
}

static tmill_status conclude(const settings_loader *self) {
    tmill__configuration *out = self->out;
    const uint64_t *values = out->values;
    const tmill__origin *error = &out->origins[TMILL_SET_MAX_ERROR], *level = &out->origins[TMILL_SET_ZSTD_LEVEL];
    for (size_t i = 0; i < TMILL_SETTINGS; i++) {
        out->values[i] = self->slots[i].value;
        out->origins[i] = self->slots[i].origin;
    }
    out->settings.max_error_ns = (int64_t)values[TMILL_SET_MAX_ERROR];
    out->settings.zstd_level = values[TMILL_SET_COMPRESSION] == ZSTD ? (int)values[TMILL_SET_ZSTD_LEVEL] : 0;
    out->settings.entropy_coding = values[TMILL_SET_ENCODING] == ENTROPY;
    out->settings.masking = values[TMILL_SET_ENCODING] == BYTES;
    out->settings.max_loop_length = (uint32_t)values[TMILL_SET_MAX_LOOP_LENGTH];
    tmill_status status = TMILL_OK;
    if (error->is_pallas)
        status = warn_about(self, error, "this choice is lossy, so times may be off by 1us; max-error sets the bound");
    else if (out->settings.max_error_ns)
        status = warn_about(self, error, "this makes the output lossy");
    if (status == TMILL_OK && !out->settings.zstd_level &&
        strength(level) > strength(&out->origins[TMILL_SET_COMPRESSION]))
        status = warn_about(self, level, "the level has no effect, since compression is none");
    return status;
}

tmill_status tmill__configuration_load(tmill__configuration *out, const char *const flags[TMILL_SETTINGS],
                                       const char *file, tmill_error *err) {
    *out = (tmill__configuration){.settings = TMILL_DEFAULT_SETTINGS};
    settings_loader self = {.out = out,
                            .err = err,
                            .slots = {[TMILL_SET_COMPRESSION] = {.value = ZSTD},
                                      [TMILL_SET_ZSTD_LEVEL] = {.value = (uint64_t)out->settings.zstd_level},
                                      [TMILL_SET_MAX_LOOP_LENGTH] = {.value = out->settings.max_loop_length},
                                      [LOOP_FINDING] = {.value = SHORT_LOOPS}}};
    tmill_status status = find_files(&self, file);
    for (tmill__setting_source source = TMILL_FROM_PALLAS_FILE; status == TMILL_OK && source <= TMILL_FROM_FLAG;
         source++)
        status = read_source(&self, source, flags);
    if (status != TMILL_OK) return status;
    translate(self.slots);
    return conclude(&self);
}

void tmill__configuration_free(tmill__configuration *configuration) { tmill__pool_free(&configuration->warnings); }
