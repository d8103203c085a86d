/* Makes the calls of the writing API that the lines of its input name, and prints each failure.
 *
 *   process NUMBER PROCESSES | thread NUMBER | event TIME KIND FIELD... | attach ATTRIBUTE TYPE BITS
 *   define KIND NAME=NUMBER... NAME:TEXT... | world SIZE MEMBER... */
#include <tracemill/writer.h>

#include <stdio.h>
#include <stdlib.h>

enum { MOST_WORDS = 600 };

static const char *folder;
static tmill_process *process;
static tmill_thread *thread;
static char *words[MOST_WORDS];
static uint64_t numbers[MOST_WORDS];
static size_t count;

static tmill_status open_process(tmill_error *err) {
    tmill_writer *writer = NULL;
    tmill_status status = tmill_process_close(process, err);
    process = NULL;
    thread = NULL;
    if (status == TMILL_OK) status = tmill_writer_open(folder, (uint32_t)numbers[2], &writer, err);
    if (status == TMILL_OK) status = tmill_process_open(writer, (uint32_t)numbers[1], NULL, &process, err);
    tmill_writer_close(writer);
    return status;
}

static tmill_status define(tmill_error *err) {
    static tmill_field fields[MOST_WORDS];
    for (size_t i = 2; i < count; i++) {
        char *mark = words[i] + strcspn(words[i], "=:");
        fields[i] = (tmill_field){words[i], *mark == ':' ? mark + 1 : NULL, strtoull(mark + 1, NULL, 10)};
        *mark = '\0';
    }
    return tmill_define(process, words[1], fields + 2, count - 2, NULL, err);
}

static tmill_status obey(tmill_error *err) {
    uint32_t members[MOST_WORDS];
    switch (*words[0]) {
    case 'p': return open_process(err);
    case 't':
        tmill_thread_close(thread, NULL);
        return tmill_thread_open(process, (uint32_t)numbers[1], NULL, &thread, err);
    case 'e': return tmill_record(thread, numbers[1], tmill_event_kind(words[2]), numbers + 3, count - 3, err);
    case 'a': tmill_attach(thread, (tmill_id)numbers[1], (tmill_typed){(tmill_type)numbers[2], numbers[3]}); break;
    case 'd': return define(err);
    default:
        for (size_t i = 2; i < count; i++) members[i - 2] = (uint32_t)numbers[i];
        tmill_define_communicator(process, "world", (uint32_t)numbers[1], count > 2 ? members : NULL);
    }
    return TMILL_OK;
}

int main(int argc, char **argv) {
    static char line[1 << 14];
    tmill_error err;
    folder = argv[1];
    while (fgets(line, sizeof line, stdin)) {
        count = 0;
        for (char *word = strtok(line, " \n"); word && count < MOST_WORDS; word = strtok(NULL, " \n")) {
            numbers[count] = strtoull(word, NULL, 10);
            words[count++] = word;
        }
        tmill_status status = count > 1 ? obey(&err) : TMILL_OK;
        if (status != TMILL_OK) printf("%d %s\n", status, err.message);
    }
    return (int)tmill_process_close(process, NULL);
}
