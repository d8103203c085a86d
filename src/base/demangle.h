/* C++ symbols as their authors wrote them. A layer that uses this links the C++ runtime. */
#ifndef TMILL_BASE_DEMANGLE_H
#define TMILL_BASE_DEMANGLE_H

#include <string.h>

/* The C++ runtime's demangler, which has no header for C. */
char *tmill__cxa_demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

/* Returns text for the caller to free, or NULL if the name stays as it is. Each reference to an earlier part, such as
 * S2_, can double a demangled name, so names with many stay too. */
static inline char *tmill__demangle(const char *name) {
    enum { LONGEST_MANGLED = 1024, MOST_REFERENCES = 14 };
    unsigned references = 0;
    if (strncmp(name, "_Z", 2) != 0 || strlen(name) > LONGEST_MANGLED) return NULL;
    for (const char *at = name; (at = strpbrk(at, "ST")); at++)
        references += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
    return references <= MOST_REFERENCES ? tmill__cxa_demangle(name, NULL, NULL, NULL) : NULL;
}

#endif
