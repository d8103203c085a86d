#include "formats/vtf3/records.h"

#include "base/digits.h"

#include <stdio.h>

enum { COLUMN = 10 };

/* In a layout, t is the time, u the duration, p the period, s the text and 0 a zero byte; i, h and b take the next
 * number, in 4, 2 and 1 bytes. In a line, a small letter is a field, and its digit says which number it starts at. */
static const struct {
    const char *layout, *line;
} forms[] = {
    [VTF_COMMENT] = {"ts", "C r0"},
    [VTF_CREATOR] = {"s", "CREATOR s0"},
    [VTF_VERSION] = {"i", "VERSION d0"},
    [VTF_ACTIVITY] = {"is", NULL},
    [VTF_SYMBOL] = {"iis", "SYMBOL a0 s0x2"},
    [VTF_CPU_COUNTS] = {"ii", "NCPUS d1"},
    [VTF_CLOCK_PERIOD] = {"p", "CLKPERIOD p0"},
    [VTF_EXCHANGE] = {"tiiiiiib", "EXCHANGE ON CPUID c0f1 k6 a3 CLUSTER 0x7"},
    [VTF_SEND] = {"tiiiii", "SENDMSG m2 d3 FROM c0 TO c1 LEN d4x5"},
    [VTF_RECEIVE] = {"tiiiii", "RECVMSG m2 d3 BY c0 FROM c1 LEN d4x5"},
    [VTF_CPU_NAME] = {"is", "CPUSYM c0 s0"},
    [VTF_SOURCE_FILE] = {"is", "FILETOKEN d0 s0"},
    [VTF_OPERATION_NAME] = {"is", "GLOBALOPTOKEN d0 s0"},
    [VTF_COLLECTIVE] = {"tiiiiiiu00", "GLOBALOP d0 ON c1m2 c3 d4 d5 u0"},
    [VTF_IO_FILE] = {"iis0000", "IOFILE d0 d1 s0"},
    [VTF_IO_BEGIN] = {"thiii", "FILEIOBEGIN w0 ON CPUID c1 d2 d3"},
    [VTF_IO_END] = {"thiii", "FILEIOEND w0 ON CPUID c1 d2 d3"},
    [VTF_COMMUNICATOR] = {"iii", "COMDEF d0 d1g3"},
};

static void add_bytes(tmill__buffer *out, uint64_t value, size_t size) {
    char *room = tmill__buffer_room(out, sizeof value);
    if (!room) return;
    tmill__store_le64(room, value);
    out->count += size;
}

void tmill__vtf_add_binary(tmill__buffer *out, const tmill__vtf_record *record) {
    const size_t start = out->count, text = record->text ? strnlen(record->text, UINT16_MAX) : 0;
    size_t next = 0;
    add_bytes(out, (uint64_t)record->type << 32, 6);
    for (const char *field = forms[record->type].layout; *field; field++) {
        switch (*field) {
        case 't': add_bytes(out, tmill__real_bits((double)record->time), 8); break;
        case 'u': add_bytes(out, tmill__real_bits((double)record->duration), 8); break;
        case 'p': add_bytes(out, tmill__real_bits(1 / (double)record->duration), 8); break;
        case '0': add_bytes(out, 0, 1); break;
        case 's':
            add_bytes(out, text, 2);
            tmill__buffer_add(out, record->text, text);
            break;
        default: add_bytes(out, (uint32_t)record->numbers[next++], *field == 'i' ? 4 : *field == 'h' ? 2 : 1);
        }
    }
    while (next < record->count) add_bytes(out, (uint32_t)record->numbers[next++], 4);
    if (!out->failed) tmill__store_le32(out->at + start, (uint32_t)(out->count - start - 6));
}

static void add_number(tmill__buffer *out, const char *before, int64_t value) {
    char *room = tmill__buffer_room(out, (size_t)2 * TMILL_INTEGER_ROOM), *at = room;
    if (!room) return;
    while (*before) *at++ = *before++;
    out->count += (size_t)(tmill__put_signed(at, value) - room);
}

static void add_column(tmill__buffer *out, uint64_t ticks) {
    char digits[TMILL_INTEGER_ROOM];
    size_t size = (size_t)(tmill__put_unsigned(digits, ticks) - digits);
    if (size < COLUMN) tmill__buffer_add(out, VTF_INDENT, COLUMN - size);
    tmill__buffer_add(out, digits, size);
}

/* The format has no escapes, so what would end the text or the line is replaced. */
static void add_text(tmill__buffer *out, const char *text, bool quoted) {
    char *room = tmill__buffer_room(out, strlen(text) + 2), *at = room;
    if (!room) return;
    if (quoted) *at++ = '"';
    for (; *text; text++) *at++ = (char)((unsigned char)*text < ' ' ? ' ' : quoted && *text == '"' ? '\'' : *text);
    if (quoted) *at++ = '"';
    out->count += (size_t)(at - room);
}

static void add_state(tmill__buffer *out, const int32_t *state, const tmill__pool *activities) {
    add_text(out, state[0] == VTF_NO_ACTIVITY ? "NOACT" : tmill__pool_text(activities, (uint32_t)state[0] - 1), true);
    if (state[1] != VTF_NO_NUMBER) add_number(out, " ", state[1]);
}

/* Six digits, as the format's own writer gives, only if they are exact. */
static void add_period(tmill__buffer *out, double period) {
    char brief[TMILL_INTEGER_ROOM];
    snprintf(brief, sizeof brief, "%g", period);
    tmill__buffer_format(out, "%.*g", strtod(brief, NULL) == period ? 6 : 17, period);
}

static void add_field(tmill__buffer *out, char field, size_t place, const tmill__vtf_record *record,
                      const tmill__pool *activities) {
    const int32_t *numbers = record->numbers;
    switch (field) {
    case 'a': add_state(out, numbers + place, activities); break;
    case 'c': add_number(out, "", (int64_t)numbers[place] + 1); break;
    case 'd': add_number(out, "", numbers[place]); break;
    case 'f':
        if (numbers[place] == VTF_NO_ACTIVITY) break;
        tmill__buffer_text(out, " FROM ");
        add_state(out, numbers + place, activities);
        break;
    case 'g':
        for (size_t i = place; i < record->count; i++) add_number(out, (i - place) % 3 ? ":" : " ", numbers[i]);
        break;
    case 'k': tmill__buffer_text(out, numbers[place] == VTF_CALL ? "DOWNTO" : "UPTO"); break;
    case 'm':
        if (numbers[place] != VTF_NO_COMMUNICATOR) add_number(out, " ", numbers[place]);
        break;
    case 'p': add_period(out, 1 / (double)record->duration); break;
    case 'u': add_column(out, record->duration); break;
    case 'w': tmill__buffer_text(out, numbers[place] == VTF_READ ? "READ" : "WRITE"); break;
    case 'x':
        for (size_t i = place; i < record->count; i++) add_number(out, i > place ? ":" : " SRC ", numbers[i]);
        break;
    default: add_text(out, record->text, field == 's');
    }
}

void tmill__vtf_add_line(tmill__buffer *out, const tmill__vtf_record *record, const tmill__pool *activities) {
    const char *line = forms[record->type].line;
    if (!line) return;
    if (*forms[record->type].layout == 't')
        add_column(out, record->time);
    else
        tmill__buffer_add(out, VTF_INDENT, COLUMN);
    tmill__buffer_byte(out, ' ');
    for (;;) {
        const char *words = line;
        while (*line && *line < 'a') line++;
        tmill__buffer_add(out, words, (size_t)(line - words));
        if (!*line) break;
        add_field(out, line[0], (size_t)(line[1] - '0'), record, activities);
        line += 2;
    }
    tmill__buffer_byte(out, '\n');
}
