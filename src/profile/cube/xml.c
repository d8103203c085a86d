/* Text and numbers as XML. */
#include "profile/cube/cube.h"

#include "base/digits.h"
#include "base/text.h"

/* Cube decodes these five entities, and no numeric ones. */
static const char *escaped(char byte) {
    switch (byte) {
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '&': return "&amp;";
    case '"': return "&quot;";
    case '\'': return "&apos;";
    default: return "\xef";
    }
}

void tmill__xml_text(tmill__cube_xml *self, const char *text) {
    self->clean.count = 0;
    tmill__add_printable(&self->clean, text ? text : ""); /* XML cannot hold control characters */
    for (const char *at = tmill__buffer_string(&self->clean); *at;) {
        size_t plain = strcspn(at, "<>&\"'\xef");
        tmill__buffer_add(self->out, at, plain);
        at += plain;
        if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3)) /* nor these two */
            tmill__buffer_text(self->out, "\xef\xbf\xbd"), at += 3;
        else if (*at)
            tmill__buffer_text(self->out, escaped(*at++));
    }
}

void tmill__xml_element(tmill__cube_xml *self, const char *tag, const char *text) {
    tmill__buffer_byte(self->out, '<');
    tmill__buffer_text(self->out, tag);
    tmill__buffer_byte(self->out, '>');
    tmill__xml_text(self, text);
    tmill__buffer_text(self->out, "</");
    tmill__buffer_text(self->out, tag);
    tmill__buffer_text(self->out, ">\n");
}

void tmill__xml_number(tmill__cube_xml *self, const char *before, uint64_t number, const char *after) {
    tmill__buffer_text(self->out, before);
    tmill__buffer_unsigned(self->out, number);
    tmill__buffer_text(self->out, after);
}
