"""Rules that hold for the C source as a whole: a name means one thing, and the layers stay apart."""

import re
from collections import defaultdict

import pytest

from support.paths import REPOSITORY

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""", re.S)
BRACES = re.compile(r"\{[^{}]*\}")


def without_comments(text):
    return COMMENT_OR_LITERAL.sub(lambda found: found[1] or " ", text).replace("\\\n", " ")


def without_directives(text):
    return re.sub(r"(?m)^\s*#.*", "", COMMENT_OR_LITERAL.sub("0", text))


def types_in(text):
    """The names of the types that a file defines. `typedef struct x x;` only declares one."""
    text = without_directives(text)
    names = set(re.findall(r"\b(?:struct|union|enum)\s+(\w+)\s*\{", text))
    while BRACES.search(text):
        text = BRACES.sub(" BODY ", text)
    for declaration in re.findall(r"\btypedef\s([^;]*);", text):
        if not re.fullmatch(r"(?:struct|union) (\w+) \1", declaration):
            declaration = re.sub(r"TMILL_ARRAY\(.*?\)|__attribute__\(\(.*\)\)", "", declaration, flags=re.S)
            names.add(re.search(r"(\w+)\s*(?:\)\s*\(|\((?!\*)|\[|$)", declaration)[1])
    return names


def constants_in(text):
    """The enumerators and plain macros of a file, each with its value as it is spelled."""
    constants = {name: value.split() for name, value in re.findall(r"(?m)^#define (\w+) +(\S.*)", text)}
    for body in re.findall(r"\benum\b[\w\s]*\{([^{}]*)\}", re.sub(r"(?m)^\s*#.*", "", text)):
        start, offset = ["0"], -1
        for item in re.split(r",(?![^()]*\))", body):
            name, _, value = (part.strip() for part in item.partition("="))
            start, offset = (value.split(), 0) if value else (start, offset + 1)
            if name.isidentifier():
                constants[name] = [*start, "+", str(offset)] if offset else start
    return {name: " ".join(value) for name, value in constants.items()}


@pytest.fixture(scope="module")
def sources():
    paths = [path for folder in ("src", "include") for path in (REPOSITORY / folder).rglob("*.[ch]")]
    return {str(path.relative_to(REPOSITORY)): without_comments(path.read_text()) for path in paths}


def test_the_search_finds_each_way_of_defining_a_name():
    text = without_comments("""
typedef struct { struct { int x; } inner; } plain; /* typedef int hidden; */
typedef struct tagged { int x; } tagged;
typedef struct opaque opaque;
typedef TMILL_ARRAY(int) numbers;
typedef char room[64];
typedef int (*pointer)(int count);
typedef bool function(void *context);
enum { FIRST, SECOND, LARGE = MAX(1, 2) };
#define WORD "word"
""")
    assert types_in(text) == {"plain", "tagged", "numbers", "room", "pointer", "function"}
    assert constants_in(text) == {"FIRST": "0", "SECOND": "0 + 1", "LARGE": "MAX(1, 2)", "WORD": '"word"'}


def test_no_type_has_two_definitions(sources):
    files = defaultdict(list)
    for path, text in sources.items():
        for name in types_in(text):
            files[name].append(path)
    assert "tmill__defs" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_no_shared_constant_has_two_values(sources):
    """A constant without our prefix that only .c files define, such as the number of a column, is private to each."""
    values, shared = defaultdict(dict), set()
    for path, text in sources.items():
        for name, value in constants_in(text).items():
            values[name][value] = path
            if path.endswith(".h") or name.startswith("TMILL_"):
                shared.add(name)
    assert "TMILL_MAX_LOCATIONS" in shared
    assert {name: values[name] for name in shared if len(values[name]) > 1} == {}


def test_no_format_includes_another(sources):
    uses = {
        (path.split("/")[2], used)
        for path, text in sources.items()
        if path.startswith("src/formats/")
        for used in re.findall(r'#include "formats/(\w+)/', text)
    }
    assert ("otf1", "common") in uses
    assert {(user, used) for user, used in uses if user != "registry" and used not in (user, "common")} == set()
