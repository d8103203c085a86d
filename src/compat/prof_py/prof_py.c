/* prof.py's flags, and its file of colours. */
#include "cli/command.h"

#include "formats/nvprof/nvprof.h"
#include "formats/tasks/tasks.h"

#include <jansson.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OUTPUT, RANK, COLOURS, COMBINE };

static const tmill__option options[] = {
    [OUTPUT] = {"output", 'o', "FILE", "the profile to create or add to; by default the CSV's name with .nvprof",
                TMILL_ANY_TEXT},
    [RANK] = {"rank", 'r', "N", "the rank that the tasks ran on; 0 by default", TMILL_NUMBER(0, UINT32_MAX)},
    [COLOURS] = {"color-dict-filename", 'c', "FILE", "colours for names and groups; ./task_color.json by default",
                 TMILL_ANY_TEXT},
    [COMBINE] = {"combine-threads", 'C', "VALUE", "put all tasks on thread 0, unless VALUE is 0, false, no or off",
                 TMILL_ANY_TEXT},
};

static tmill_status read_rules(tmill__session *session, const char *path, json_t *file, const char *section,
                               tmill__colour_rules *rules) {
    char key[32];
    snprintf(key, sizeof key, "%ss", section);
    json_t *colours = json_object_get(file, key), *value = NULL;
    const char *prefix = NULL;
    if (!colours) fprintf(stderr, "Warning: %s do not contain %s dictionary.\n", path, section);
    if (colours && !json_is_object(colours))
        return tmill__fail(&session->err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET,
                           "%s must be an object of prefixes and their colours", key);
    json_object_foreach(colours, prefix, value) {
        const char *digits = json_is_string(value) ? json_string_value(value) : "";
        digits += strspn(digits, " ");
        digits += *digits == '#';
        if (strspn(digits, "0123456789abcdefABCDEF") != 6 || digits[6 + strspn(digits + 6, " ")])
            return tmill__fail(
                &session->err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET,
                "the colour of \"%.80s\" in %s must be six hexadecimal digits in quotes, like \"00FF7F\"", prefix, key);
        if (!TMILL_PUSH(*rules, (tmill__colour_rule){prefix, 0xff000000 | (uint32_t)strtoul(digits, NULL, 16)}))
            return tmill__no_memory(&session->err);
    }
    return TMILL_OK;
}

/* The rules point into *file. */
static tmill_status read_colours(tmill__session *session, const char *path, json_t **file,
                                 tmill__nvprof_options *writing) {
    tmill__buffer text = {0};
    json_error_t fault;
    if (access(path, F_OK)) return fprintf(stderr, "Warning: %s not found.\n", path), TMILL_OK;
    tmill_status status = tmill__read_file(path, SIZE_MAX, &text, &session->err);
    size_t mark = text.count >= 3 && !memcmp(text.at, "\xef\xbb\xbf", 3) ? 3 : 0;
    if (status == TMILL_OK && !(*file = json_loadb(text.at ? text.at + mark : "", text.count - mark, 0, &fault)))
        status = tmill__fail(&session->err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET, "line %d: not JSON in UTF-8: %s",
                             fault.line, fault.text);
    free(text.at);
    if (status == TMILL_OK && !json_is_object(*file))
        status = tmill__fail(&session->err, TMILL_ERR_FORMAT, path, TMILL_NO_OFFSET,
                             "expected an object with task_colors and task_group_colors");
    if (status == TMILL_OK) status = read_rules(session, path, *file, "task_color", &writing->by_name);
    if (status == TMILL_OK) status = read_rules(session, path, *file, "task_group_color", &writing->by_group);
    return status;
}

static bool is_on(const char *value) {
    static const char *const off[] = {"", "0", "false", "no", "off"};
    for (size_t i = 0; value && i < TMILL_COUNT(off); i++)
        if (!strcasecmp(value, off[i])) return false;
    return value != NULL;
}

static tmill_status name_output(tmill__session *session, const char *input, tmill__path out) {
    const char *given = session->given[OUTPUT], *dot = strrchr(input, '.');
    size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - input) : strlen(input);
    if (given && *given) return tmill__make_path(out, &session->err, "%s", given);
    return tmill__make_path(out, &session->err, "%.*s.nvprof", (int)stem, input);
}

static tmill_status run(tmill__session *session) {
    const char *const *given = session->given, *input = session->operands[0];
    const char *colours = !given[COLOURS] ? "./task_color.json" : *given[COLOURS] ? given[COLOURS] : "task_colors.json";
    tmill__path output;
    struct stat about;
    tmill__nvprof_options writing = {.path = output,
                                     .mode = TMILL_DATABASE_APPEND,
                                     .rank = (uint32_t)session->values[RANK].number,
                                     .combine_threads = is_on(given[COMBINE])};
    tmill_status status = name_output(session, input, output);
    if (status != TMILL_OK) return status;
    printf("%s %u %s %s\n", input, writing.rank, colours, output);
    if (!stat(output, &about) && S_ISDIR(about.st_mode))
        return tmill__log(session, TMILL_LOG_ERROR, "Database filename %s is a directory", output),
               cli_exit_with(session, CLI_FAILURE);
    json_t *file = NULL;
    session->format = &tmill__tasks;
    status = read_colours(session, colours, &file, &writing);
    if (status == TMILL_OK) status = tmill__open_trace(session, input);
    tmill__catch_signals(session);
    if (status == TMILL_OK) status = tmill__write_nvprof_with(&session->run, &writing, &session->err);
    free(writing.by_name.at);
    free(writing.by_group.at);
    json_decref(file);
    return status;
}

const tmill__command cli_prof_py = {.name = "prof.py",
                                    .usage = "CSV [OPTIONS]",
                                    .summary = "Add a list of tasks to a profile for NVIDIA's Visual Profiler",
                                    TMILL_OPTIONS(options),
                                    .shared = TMILL_TAKES_SALVAGE,
                                    TMILL_OPERANDS(1, 1),
                                    .is_tool = true,
                                    .run = run};
