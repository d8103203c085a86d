#include "formats/common/otf1_lines/syntax.h"

#include <stdio.h>

/* clang-format off */
#define FIRST(type) {"", " ", OTF1_##type, false}
#define FIELD(label, long_label, type) {#label, " " #long_label " ", OTF1_##type, false}
#define MAYBE(label, long_label, type) {#label, " " #long_label " ", OTF1_##type, true}
#define SOURCE MAYBE(X, SCL, SOURCE_ID)
#define NAME FIELD(NM, NAME, TEXT)
#define TYPE FIELD(Y, TYPE, U32)
#define MEMBERS FIELD(M, MEMBERS, LIST)
#define COMM FIELD(C, COMM, GROUP_ID)
#define TAG FIELD(T, TAG, U32)
#define LENGTH FIELD(L, LEN, U64)
#define HANDLE FIELD(H, HANDLEID, U64)
#define MATCH FIELD(MI, MATCHID, U64)
#define ROOT FIELD(RT, ROOT, PROCESS_ID)
#define DURATION FIELD(D, DUR, U64)
#define SINCE FIELD(O, OTIME, U64)
#define VOLUMES FIELD(S, SENT, U64), FIELD(R, RECVD, U64)
#define OPERATION FIELD(OP, OPERATION, U32), FIELD(B, BYTES, U64)
#define TRANSFER {FIRST(PROCESS_ID), FIELD(P, PROCESS, PROCESS_ID), COMM, TAG, LENGTH, SOURCE}
#define CALLS FIELD(N, COUNT, U64), FIELD(E, EXCL, U64), FIELD(I, INCL, U64)
#define TRAFFIC FIELD(NS, NUMSENT, U64), FIELD(NR, NUMRECVD, U64), VOLUMES
#define FILE_TOTALS FIELD(NO, NUMOPEN, U64), FIELD(NC, NUMCLOSE, U64), FIELD(NRD, NUMREAD, U64), \
    FIELD(NW, NUMWRITTEN, U64), FIELD(NSK, NUMSEEK, U64), FIELD(BR, BYTESREAD, U64), FIELD(BW, BYTESWRITE, U64)

const otf1_syntax tmill__otf1_syntax[OTF1_KINDS] = {
    [OTF1_ENTER] = {"E", "ENTER", {FIRST(FUNCTION_ID), SOURCE}},
    [OTF1_LEAVE] = {"L", "LEAVE", {{"", " ", OTF1_FUNCTION_ID, true}, SOURCE}},
    [OTF1_COUNTER] = {"CNT", "COUNTER", {FIRST(COUNTER_ID), FIELD(V, VALUE, U64)}},
    [OTF1_SEND] = {"S", "SEND", {FIRST(PROCESS_ID), LENGTH, TAG, COMM, SOURCE}},
    [OTF1_RECEIVE] = {"R", "RECEIVE", {FIRST(PROCESS_ID), LENGTH, TAG, COMM, SOURCE}},
    [OTF1_COLLECTIVE] = {"COP", "COLLOP", {FIRST(COLLECTIVE_ID), COMM, ROOT, VOLUMES, DURATION, SOURCE}},
    [OTF1_COLLECTIVE_BEGIN] = {"COPB", "COLLOPBEGIN", {FIRST(COLLECTIVE_ID), HANDLE, COMM, ROOT, VOLUMES, SOURCE}},
    [OTF1_COLLECTIVE_END] = {"COPE", "COLLOPEND", {FIRST(U64)}},
    [OTF1_FILE_OP] = {"F", "FILEOP", {FIRST(FILE_ID), HANDLE, OPERATION, DURATION, SOURCE}},
    [OTF1_FILE_BEGIN] = {"FA", "FILEOPBEGINNEW", {FIRST(U64), SOURCE}},
    [OTF1_FILE_END] = {"FF", "FILEOPENDNEW", {FIRST(FILE_ID), MATCH, HANDLE, OPERATION, SOURCE}},
    [OTF1_OLD_FILE_BEGIN] = {"FB", "FILEOPBEGIN", {FIRST(U64), SOURCE}},
    [OTF1_OLD_FILE_END] = {"FE", "FILEOPEND", {FIRST(FILE_ID), HANDLE, OPERATION, SOURCE}},
    [OTF1_PUT] = {"T", "TRMAPUT", TRANSFER},
    [OTF1_PUT_REMOTE_END] = {"U", "URMAPUTRE", TRANSFER},
    [OTF1_GET] = {"G", "GRMAGET", TRANSFER},
    [OTF1_RMA_END] = {"M", "MRMAEND", {FIRST(PROCESS_ID), COMM, TAG, SOURCE}},
    [OTF1_PROCESS_BEGIN] = {"PB", "PROCESSBEGIN", {{0}}},
    [OTF1_PROCESS_END] = {"PE", "PROCESSEND", {{0}}},
    [OTF1_COMMENT] = {"#", "#EVTCOMMENT", {FIRST(TEXT)}},
    [OTF1_NO_OP] = {"N", "NOOP", {{0}}},
    [OTF1_SNAP_COMMENT] = {"TC", "TCOMMENT", {FIRST(TEXT)}},
    [OTF1_SNAP_ENTER] = {"TE", "TENTER", {FIRST(FUNCTION_ID), SINCE, SOURCE}},
    [OTF1_SNAP_SEND] = {"TS", "TSEND", {FIRST(PROCESS_ID), SINCE, FIELD(G, GROUP, GROUP_ID), TAG, MAYBE(L, LEN, U64),
        SOURCE}},
    [OTF1_SNAP_OPEN_FILE] = {"TOF", "TOPENFILE", {FIRST(FILE_ID), SINCE, HANDLE, SOURCE}},
    [OTF1_SNAP_COLLECTIVE] = {"TBC", "TBEGINCOLLOP", {FIRST(U64), FIELD(CL, COLL, COLLECTIVE_ID), HANDLE,
        FIELD(G, GROUP, GROUP_ID), ROOT, VOLUMES, SOURCE}},
    [OTF1_SNAP_FILE_OP] = {"TBF", "TBEGINFILEOP", {FIRST(U64), MATCH, SOURCE}},
    [OTF1_SNAP_COLLECTIVE_COUNT] = {"TCOC", "TCOLLOPCOUNT", {FIRST(GROUP_ID), FIELD(N, COUNT, U64)}},
    [OTF1_SNAP_COUNTER] = {"TCNT", "TCOUNTER", {FIRST(U64), FIELD(CNT, COUNTER, COUNTER_ID), FIELD(V, VALUE, U64)}},
    [OTF1_SUM_COMMENT] = {"SC", "SUMCOMMENT", {FIRST(TEXT)}},
    [OTF1_SUM_FUNCTION] = {"SF", "SUMFUNCTION", {FIRST(FUNCTION_ID), CALLS}},
    [OTF1_SUM_FUNCTION_GROUP] = {"SG", "SUMFUNCTIONGROUP", {FIRST(FUNCTION_GROUP_ID), CALLS}},
    [OTF1_SUM_MESSAGE] = {"SM", "SUMMESSAGE", {FIRST(PROCESS_ID), COMM, TAG, TRAFFIC}},
    [OTF1_SUM_COLLECTIVE] = {"SCO", "SUMCOLLMESSAGE", {FIRST(GROUP_ID), FIELD(CL, COLL, COLLECTIVE_ID), TRAFFIC}},
    [OTF1_SUM_FILE] = {"SFL", "SUMFILEOPERATION", {FIRST(FILE_ID), FILE_TOTALS}},
    [OTF1_SUM_FILE_GROUP] = {"SFLG", "SUMFILEGROUPOPERATION", {FIRST(FILE_GROUP_ID), FILE_TOTALS}},
    [OTF1_KEY] = {"K", "KEY", {FIRST(KEY_ID), TYPE, FIELD(V, VALUE, U64)}},
    [OTF1_KEY_BYTES] = {"K", "KEY", {FIRST(KEY_ID), TYPE, FIELD(V, VALUE, BYTES), {"L", "LEN", OTF1_U32, false}}},
    [OTF1_DEF_VERSION] = {"DV", "DEFVERSION", {FIRST(U32), {".", ".", OTF1_U32, false}, {".", ".", OTF1_U32, false},
        {"", "", OTF1_TEXT, false}}},
    [OTF1_DEF_UNIQUE_ID] = {"DUI", "DEFUNIQUEID", {FIRST(U64)}},
    [OTF1_DEF_CREATOR] = {"DCR", "DEFCREATOR", {FIRST(TEXT)}},
    [OTF1_DEF_COMMENT] = {"DCMT", "DEFCOMMENT", {FIRST(TEXT)}},
    [OTF1_DEF_RESOLUTION] = {"DTR", "DEFTIMERRESOLUTION", {FIRST(U64)}},
    [OTF1_DEF_TIME_RANGE] = {"DTRG", "DEFTIMERANGE", {FIRST(U64), FIELD(T, TIME, U64)}},
    [OTF1_DEF_HINTS_OF] = {"DPGA", "DEFPROCESSORGROUPATTR", {FIRST(GROUP_ID), FIELD(V, VALUE, HINTS_ID)}},
    [OTF1_DEF_SUBSTITUTES] = {"DPS", "DEFPROCESSSUBSTITUTES", {FIRST(PROCESS_ID), MEMBERS}},
    [OTF1_DEF_COUNTER_SCOPE] = {"DCA", "DEFCOUNTERASSIGNMENTS", {FIRST(COUNTER_ID), MEMBERS}},
    [OTF1_DEF_SAMPLE_POINT] = {"DAUX", "DEFAUXSAMPLEPOINT", {FIRST(U64), TYPE}},
    [OTF1_DEF_PROCESS] = {"DP", "DEFPROCESS", {FIRST(PROCESS_ID), MAYBE(NM, NAME, TEXT),
        MAYBE(PT, PARENT, PROCESS_ID)}},
    [OTF1_DEF_GROUP] = {"DPG", "DEFPROCESSGROUP", {FIRST(GROUP_ID), MEMBERS, NAME}},
    [OTF1_DEF_HINTS] = {"DA", "DEFATTRIBUTELIST", {FIRST(HINTS_ID), MEMBERS}},
    [OTF1_DEF_FUNCTION] = {"DF", "DEFFUNCTION", {FIRST(FUNCTION_ID), FIELD(G, GROUP, FUNCTION_GROUP_ID), NAME, SOURCE}},
    [OTF1_DEF_FUNCTION_GROUP] = {"DFG", "DEFFUNCTIONGROUP", {FIRST(FUNCTION_GROUP_ID), NAME}},
    [OTF1_DEF_SOURCE] = {"DS", "DEFSCL", {FIRST(SOURCE_ID), FIELD(F, FILE, SOURCE_FILE_ID), FIELD(LN, LINE, U32)}},
    [OTF1_DEF_SOURCE_FILE] = {"DSF", "DEFSCLFILE", {FIRST(SOURCE_FILE_ID), NAME}},
    [OTF1_DEF_COLLECTIVE] = {"DCO", "DEFCOLLOP", {FIRST(COLLECTIVE_ID), NAME, TYPE}},
    [OTF1_DEF_COUNTER] = {"DCNT", "DEFCOUNTER", {FIRST(COUNTER_ID), FIELD(G, GROUP, COUNTER_GROUP_ID), NAME,
        FIELD(P, PROPERTIES, U32), FIELD(U, UNIT, TEXT)}},
    [OTF1_DEF_COUNTER_GROUP] = {"DCG", "DEFCOUNTERGROUP", {FIRST(COUNTER_GROUP_ID), NAME}},
    [OTF1_DEF_FILE] = {"DFL", "DEFFILE", {FIRST(FILE_ID), NAME, FIELD(G, GROUP, FILE_GROUP_ID)}},
    [OTF1_DEF_FILE_GROUP] = {"DFLG", "DEFFILEGROUP", {FIRST(FILE_GROUP_ID), NAME}},
    [OTF1_DEF_KEY] = {"DK", "DEFKEYVALUE", {FIRST(KEY_ID), TYPE, NAME, FIELD(T, TAG, TEXT)}},
    [OTF1_DEF_MARKER] = {"MD", "MARKERDEF", {FIRST(MARKER_ID), NAME, TYPE}},
    [OTF1_MARKER] = {"MS", "MARKERSPOT", {FIRST(MARKER_ID), FIELD(T, TIME, U64), FIELD(P, PROCESS, PROCESS_ID),
        FIELD(V, VALUE, TEXT)}},
};

const uint8_t tmill__otf1_digits[256] = {['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16};
/* clang-format on */

const char *tmill__otf1_take_number(const char *at, uint64_t most, uint64_t *value) {
    at = otf1_skip_blanks(at);
    while (at[0] == '0' && tmill__otf1_digits[(uint8_t)at[1]]) at++;
    const char *end = otf1_take_digits(at, value);
    return end > at && end - at <= 16 && *value <= most ? otf1_skip_blanks(end) : NULL;
}

bool tmill__otf1_next_item(const char **at, uint64_t *item) {
    const char *end = tmill__otf1_take_number(*at, UINT32_MAX, item);
    if (end) *at = end + (*end == ',');
    return end != NULL;
}

/* Moves past a word if it is there, and for a keyword only if no more capitals follow. */
static bool take_word(const char **at, const char *word, bool is_keyword) {
    const char *end = *at;
    for (; *word; word++)
        if (*word != ' ' && *end++ != *word) return false;
    if (is_keyword && *end >= 'A' && *end <= 'Z') return false;
    *at = end;
    return true;
}

static bool take_keyword(const char **at, otf1_record *record) {
    for (record->kind = OTF1_ENTER; record->kind < OTF1_KINDS; record->kind++) {
        const otf1_syntax *syntax = &tmill__otf1_syntax[record->kind];
        if (**at == *syntax->keyword &&
            (take_word(at, syntax->keyword, true) || take_word(at, syntax->long_keyword, true)))
            return true;
    }
    return false;
}

static const char *take_value(const char *at, unsigned type, uint64_t *value, const char **text) {
    if (type <= OTF1_U64) return tmill__otf1_take_number(at, type == OTF1_U64 ? UINT64_MAX : UINT32_MAX, value);
    const char *end = *text = at = otf1_skip_blanks(at);
    if (type == OTF1_TEXT) {
        if (*at != '"') return NULL;
        *text = at + 1;
        *value = strcspn(*text, "\"\n");
        return (*text)[*value] == '"' ? otf1_skip_blanks(*text + *value + 1) : NULL;
    }
    if (type == OTF1_BYTES) end = otf1_take_digits(at, value);
    while (type == OTF1_LIST && tmill__otf1_next_item(&end, value)) continue;
    *value = (uint64_t)(end - at);
    return otf1_skip_blanks(end);
}

static bool refuse(const otf1_record *record, const otf1_field *field, otf1_why why) {
    static const char *const wanted[] = {[OTF1_U32] = "a lower-case hexadecimal number of up to 32 bits",
                                         "a lower-case hexadecimal number",
                                         "text in double quotes",
                                         "a list",
                                         "bytes"};
    snprintf(why, sizeof(otf1_why), "%s needs %s%s%s", tmill__otf1_syntax[record->kind].long_keyword, field->label,
             *field->label ? " and " : "", wanted[TMILL_MAX(field->type, OTF1_U32)]);
    return false;
}

bool tmill__otf1_parse(const char *line, otf1_record *record, otf1_why why) {
    *record = (otf1_record){0};
    const char *at = otf1_skip_blanks(line);
    if (!take_keyword(&at, record)) return snprintf(why, sizeof(otf1_why), "not a record of OTF 1"), false;
    at = otf1_skip_blanks(at);
    const otf1_field *field = NULL;
    for (unsigned i = 0; (field = &tmill__otf1_syntax[record->kind].fields[i])->label; i++) {
        bool labelled = take_word(&at, field->long_label, false) || take_word(&at, field->label, false);
        if (field->optional && (!labelled || (!*field->label && !tmill__otf1_digits[(uint8_t)*at]))) continue;
        if (!labelled || !(at = take_value(at, field->type, &record->value[i], &record->text[i])))
            return refuse(record, field, why);
        if (record->kind == OTF1_KEY && i == 1 && record->value[i] == OTF1_BYTES_TYPE) record->kind = OTF1_KEY_BYTES;
    }
    if (*at == '\n' || !*at) return true;
    snprintf(why, sizeof(otf1_why), "more follows the fields of %s; numbers are lower-case hexadecimal",
             tmill__otf1_syntax[record->kind].long_keyword);
    return false;
}

static char *put_word(char *out, const char *word) {
    while (*word) *out++ = *word++;
    return out;
}

static char *put_characters(char *out, unsigned type, const char *text, size_t size) {
    if (type == OTF1_LIST) {
        const char *end = text + size;
        for (uint64_t item = 0; text < end && tmill__otf1_next_item(&text, &item); *out++ = ',')
            out = otf1_put_number(out, item);
        return out;
    }
    if (type == OTF1_TEXT) *out++ = '"';
    for (size_t i = 0; i < size; i++) *out++ = (char)(text[i] == '"' || text[i] == '\n' ? ' ' : text[i]);
    if (type == OTF1_TEXT) *out++ = '"';
    return out;
}

void tmill__otf1_add(tmill__buffer *out, const otf1_record *record, bool long_form) {
    enum { FIELD_ROOM = 32 };
    const otf1_syntax *syntax = &tmill__otf1_syntax[record->kind];
    size_t size = FIELD_ROOM;
    for (unsigned i = 0; syntax->fields[i].label; i++)
        size += FIELD_ROOM + (syntax->fields[i].type >= OTF1_TEXT ? record->value[i] : 0);
    char *at = tmill__buffer_room(out, size);
    if (!at) return;
    at = put_word(at, long_form ? syntax->long_keyword : syntax->keyword);
    for (unsigned i = 0; syntax->fields[i].label; i++) {
        const otf1_field *field = &syntax->fields[i];
        bool is_number = field->type < OTF1_TEXT;
        /* The format's library takes a leave's source only after a function, and wants a pending send's length. */
        bool needed = record->kind == OTF1_LEAVE ? record->value[1] : field->type == OTF1_U64;
        if (field->optional && !needed && (is_number ? !record->value[i] : !record->text[i])) continue;
        at = put_word(at, long_form ? field->long_label : field->label);
        at = is_number ? otf1_put_number(at, record->value[i])
                       : put_characters(at, field->type, record->text[i], record->value[i]);
    }
    *at++ = '\n';
    out->count = (size_t)(at - out->at);
}
