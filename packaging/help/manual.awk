# Writes tracemill(1), and a page for each command.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function page_of(command) {
    gsub(/ /, "-", command)
    return "tracemill-" command
}

function start(page, what, command, arguments) {
    file = out "/man1/" page ".1"
    sub(/\.$/, "", what)
    print ".TH " toupper(page) " 1 \"\" \"" version "\" \"Tracemill\"\n.nh\n.ad l" >file
    print ".SH NAME\n" page " \\- " roff(tolower(substr(what, 1, 1)) substr(what, 2)) >file
    print ".SH SYNOPSIS\n.B " roff(command) "\n" roff(arguments) >file
}

END {
    start("tracemill", about, "tracemill", "COMMAND [OPTIONS]")
    print ".SH COMMANDS" >file
    for (c = 1; c <= commands; c++)
        print ".TP\n.B " roff(name[c]) "\n" roff(summary[c]) "\nSee\n.BR " roff(page_of(name[c])) " (1)." >file
    copy(here "/manual.roff", file)

    for (c = 1; c <= commands; c++) {
        start(page_of(name[c]), summary[c], "tracemill " name[c], usage[c])
        print ".SH DESCRIPTION\n" roff(summary[c]) >file
        if (name[c] ~ /^as /)
            print "It takes the flags of " roff(substr(name[c], 4)) ", and writes that tool's files." >file
        print ".SH OPTIONS" >file
        for (o = 1; o <= options[c]; o++) {
            shown = roff(flags[c, o])
            sub(/ /, ", ", shown)
            if (value[c, o] != "") shown = shown (value[c, o] ~ /^\[/ ? "" : " ") "\\fI" roff(value[c, o])
            print ".TP\n\\fB" shown "\\fR\n" roff(help[c, o]) >file
        }
        print ".SH SEE ALSO\n.BR tracemill (1)" >file
        close(file)
    }
}
