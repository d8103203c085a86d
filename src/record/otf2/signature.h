/* Turns the fields of a row of the record table into a function's parameters and into the record's words. */
#ifndef TMILL_RECORD_OTF2_SIGNATURE_H
#define TMILL_RECORD_OTF2_SIGNATURE_H

/* Made by cmake/otf2.cmake: OTF2_EVENT_kind(make, ...) and OTF2_DEFINITION_kind(make, ...) are make(Name, ...), or
 * nothing for a record whose function does not follow the table. */
#include "otf2_names.h"

/* clang-format off */
/* Given to the table as F, it makes the sequence "(name, width) (name, width) ...". */
#define OTF2_FIELD(name, width, meaning) (name, width)

#define OTF2_TYPE_U8 uint8_t
#define OTF2_TYPE_C32 uint32_t
#define OTF2_TYPE_U64 uint64_t
#define OTF2_TYPE_C64 uint64_t
#define OTF2_TYPE_S64 int64_t
#define OTF2_TYPE_TYPED otf2_value

#define OTF2_WORD_U8(name) name
#define OTF2_WORD_C32(name) name
#define OTF2_WORD_U64(name) name
#define OTF2_WORD_C64(name) name
#define OTF2_WORD_S64(name) (uint64_t)(name)
#define OTF2_WORD_TYPED(name) otf2_value_bits(type, name)

/* Two macros take a sequence's items in turn, and the name that is left over is pasted into nothing. */
#define OTF2_END(...) OTF2_PASTE_END(__VA_ARGS__)
#define OTF2_PASTE_END(...) __VA_ARGS__##_END

/* Each parameter has a comma before it. */
#define OTF2_PARAMETERS(fields) OTF2_END(OTF2_PARAMETER_A fields)
#define OTF2_PARAMETER_A(name, width) , OTF2_TYPE_##width name OTF2_PARAMETER_B
#define OTF2_PARAMETER_B(name, width) , OTF2_TYPE_##width name OTF2_PARAMETER_A
#define OTF2_PARAMETER_A_END
#define OTF2_PARAMETER_B_END

/* Each word has a comma after it. */
#define OTF2_WORDS(fields) OTF2_END(OTF2_WORD_A fields)
#define OTF2_WORD_A(name, width) OTF2_WORD_##width(name), OTF2_WORD_B
#define OTF2_WORD_B(name, width) OTF2_WORD_##width(name), OTF2_WORD_A
#define OTF2_WORD_A_END
#define OTF2_WORD_B_END
/* clang-format on */

#endif
