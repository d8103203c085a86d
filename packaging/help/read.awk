# Reads the output of "tracemill --help", then that of each command's. The other scripts here write from what it sets:
#
#   about                                         what the program does
#   name[c], usage[c], summary[c], options[c]     for c from 1 to commands; a name may be "as TOOL"
#   flags[c, o], value[c, o], help[c, o]          for o from 1 to options[c]; flags are parted by a blank
#   choices[c, o]                                 the words that the value may be, parted by a blank, if they are listed

# "a|b" as the value or at the start of the help; "a, b or c" as the whole help or after its colon.
function choices_of(what, text) {
    if (what ~ /\|/) text = what
    if (match(text, /^[^ ;]+\|[^ ;]+/)) {
        text = substr(text, 1, RLENGTH)
        gsub(/\|/, " ", text)
        return text
    }
    gsub(/^.*: | \([^)]*\)/, "", text)
    if (text !~ /^([A-Za-z0-9]+, )+[A-Za-z0-9]+ or [A-Za-z0-9]+$/) return ""
    gsub(/, | or /, " ", text)
    return text
}

function is_path(what) { return what ~ /^(FILE|OUT|PREFIX|TRACE)$/ }

# Between single quotes, for a shell.
function quoted(text) {
    gsub(/'/, "'\"'\"'", text)
    return "'" text "'"
}

function copy(from, to,    line) {
    while ((getline line <from) > 0) print line >to
}

NR == FNR {
    if (FNR == 2) about = $0
    next
}

/^Usage: / {
    name[++commands] = $3 == "as" ? "as " $4 : $3
    usage[commands] = substr($0, length("Usage: tracemill " name[commands]) + 2)
    getline summary[commands]
    next
}

/^  -/ {
    key = commands SUBSEP (++options[commands])
    split(substr($0, 3), columns, /  +/)
    help[key] = columns[2]
    match(columns[1], /^-[^ ,[]+(, -[^ [][^ []*)?/)
    flags[key] = substr(columns[1], 1, RLENGTH)
    value[key] = substr(columns[1], RLENGTH + 1)
    sub(/,/, "", flags[key])
    sub(/^ /, "", value[key])
    if (value[key] != "") choices[key] = choices_of(value[key], help[key])
    next
}

NF {
    print "cannot read this line of the help: " $0 >"/dev/stderr"
    exit 1
}
