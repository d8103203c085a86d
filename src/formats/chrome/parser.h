/* JSON objects as a flat list of their members. This is all that the reader sees of simdjson, which is C++. */
#ifndef TMILL_FORMATS_CHROME_PARSER_H
#define TMILL_FORMATS_CHROME_PARSER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    CHROME_ABSENT,
    CHROME_STRING,   /* without its quotes and escapes */
    CHROME_WORD,     /* a number, true, false or null, as it is spelled and not yet checked */
    CHROME_COMPOUND, /* an array or an object, as JSON without spaces */
} chrome_value_kind;

/* The text does not end with a NUL. */
typedef struct chrome_value {
    const char *at;
    uint32_t size;
    chrome_value_kind kind;
} chrome_value;

typedef struct chrome_member {
    chrome_value key, value;
} chrome_member;

/* The members of an object's "args" stand apart from its others. Each range is of indexes. */
typedef struct chrome_object {
    uint32_t offset; /* of its brace in the text */
    uint32_t first_member, end_member, first_argument, end_argument;
} chrome_object;

/* It is valid until the parser's next use. */
typedef struct chrome_objects {
    const chrome_object *at;
    size_t count;
    const chrome_member *members, *arguments;
} chrome_objects;

typedef struct chrome_parser chrome_parser;
chrome_parser *chrome_new_parser(void); /* NULL when memory runs out */
void chrome_free_parser(chrome_parser *parser);

/* Parses objects with commas between them. If the text is anything else, *problem says what is wrong. False when memory
 * runs out. */
bool chrome_parse_objects(chrome_parser *parser, const char *text, size_t size, chrome_objects *out,
                          const char **problem);

#ifdef __cplusplus
}
#endif

#endif
