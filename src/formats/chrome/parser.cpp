/* simdjson's On Demand interface is used because it gives a number's own digits. A time such as 1695835572943623.123
 * has more of them than a double holds. */
#include "formats/chrome/parser.h"

#ifndef NDEBUG
#define NDEBUG /* simdjson's own assertions are made for every token. */
#endif
#include <simdjson.h>

#include <new>
#include <string_view>
#include <vector>

using simdjson::error_code;
namespace ondemand = simdjson::ondemand;

struct chrome_parser {
    ondemand::parser parser;
    std::vector<char> text, compact; /* `compact` never moves while members point into it */
    size_t compact_used = 0;
    std::vector<chrome_object> objects;
    std::vector<chrome_member> members, arguments;
};

namespace {

chrome_value value_of(std::string_view text, chrome_value_kind kind) {
    return {text.data(), static_cast<uint32_t>(text.size()), kind};
}

template <typename Compound>
error_code read_compound(chrome_parser &self, simdjson::simdjson_result<Compound> compound, chrome_value &out) {
    std::string_view raw;
    size_t size = 0;
    char *room = self.compact.data() + self.compact_used;
    error_code error = compound.error() ? compound.error() : compound.value_unsafe().raw_json().get(raw);
    if (!error) error = simdjson::minify(raw.data(), raw.size(), room, size);
    self.compact_used += size;
    out = value_of({room, size}, CHROME_COMPOUND);
    return error;
}

simdjson_really_inline error_code read_value(chrome_parser &self, ondemand::value &value, chrome_value &out) {
    std::string_view token = value.raw_json_token();
    if (token.empty()) return simdjson::TAPE_ERROR;
    if (token[0] == '[') return read_compound(self, value.get_array(), out);
    if (token[0] == '{') return read_compound(self, value.get_object(), out);
    if (token[0] == ',' || token[0] == ':' || token[0] == ']' || token[0] == '}') return simdjson::TAPE_ERROR;
    while (token.size() > 1 && static_cast<unsigned char>(token.back()) <= ' ') token.remove_suffix(1);
    if (token[0] != '"') {
        out = value_of(token, CHROME_WORD);
        return simdjson::SUCCESS;
    }
    /* PyTorch writes the backslashes of a path as they are. A string with such an escape stays as it is spelled. */
    std::string_view text;
    if (value.get_string().get(text)) text = token.substr(1, token.size() - 2);
    out = value_of(text, CHROME_STRING);
    return simdjson::SUCCESS;
}

template <bool are_arguments> error_code read_members(chrome_parser &self, ondemand::value &from) {
    ondemand::object object;
    if (error_code error = from.get_object().get(object)) return error;
    for (auto each : object) {
        if (each.error()) return each.error();
        ondemand::field &field = each.value_unsafe();
        std::string_view key;
        error_code error = field.unescaped_key().get(key);
        if (error) return error;
        if (!are_arguments && key == "args" && *field.value().raw_json_token().data() == '{') {
            error = read_members<true>(self, field.value());
        } else {
            chrome_member &member = (are_arguments ? self.arguments : self.members).emplace_back();
            member.key = value_of(key, CHROME_STRING);
            error = read_value(self, field.value(), member.value);
        }
        if (error) return error;
    }
    return simdjson::SUCCESS;
}

error_code read_objects(chrome_parser &self, size_t size) {
    ondemand::document document;
    ondemand::array array;
    error_code error = self.parser.iterate(self.text.data(), size, self.text.size()).get(document);
    if (!error) error = document.get_array().get(array);
    if (error) return error;
    for (auto each : array) {
        if (each.error()) return each.error();
        ondemand::value &value = each.value_unsafe();
        chrome_object object{};
        object.offset = static_cast<uint32_t>(value.raw_json_token().data() - self.text.data() - 1);
        object.first_member = static_cast<uint32_t>(self.members.size());
        object.first_argument = static_cast<uint32_t>(self.arguments.size());
        error = read_members<false>(self, value);
        if (error) return error;
        object.end_member = static_cast<uint32_t>(self.members.size());
        object.end_argument = static_cast<uint32_t>(self.arguments.size());
        self.objects.push_back(object);
    }
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
}

const char *problem_of(error_code error) {
    switch (error) {
    case simdjson::SUCCESS: return nullptr;
    case simdjson::UNCLOSED_STRING: return "a string is never closed";
    case simdjson::STRING_ERROR: return "a key has an escape that JSON does not allow";
    default: return "a comma, a colon, a quote, a bracket or a value is missing or out of place";
    }
}

} // namespace

chrome_parser *chrome_new_parser(void) { return new (std::nothrow) chrome_parser; }

void chrome_free_parser(chrome_parser *parser) { delete parser; }

bool chrome_parse_objects(chrome_parser *parser, const char *text, size_t size, chrome_objects *out,
                          const char **problem) try {
    size_t padded = size + 2 + simdjson::SIMDJSON_PADDING;
    if (parser->text.size() < padded) {
        parser->text.resize(padded);
        parser->compact.resize(padded);
    }
    char *copy = parser->text.data();
    copy[0] = '[';
    memcpy(copy + 1, text, size);
    copy[size + 1] = ']';
    memset(copy + size + 2, ' ', simdjson::SIMDJSON_PADDING);
    parser->compact_used = 0;
    parser->objects.clear();
    parser->members.clear();
    parser->arguments.clear();
    error_code error = read_objects(*parser, size + 2);
    *out = {parser->objects.data(), parser->objects.size(), parser->members.data(), parser->arguments.data()};
    *problem = problem_of(error);
    return error != simdjson::MEMALLOC;
} catch (const std::bad_alloc &) {
    return false;
}
