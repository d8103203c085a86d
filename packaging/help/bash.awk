# Writes the completion for bash: a table, then the code that uses it.

END {
    for (c = 1; c <= commands; c++) {
        if (name[c] ~ /^as /)
            tools = tools " " substr(name[c], 4)
        else
            own = own name[c] " "
    }
    print "# The words that may follow a command, or its flag. It fails for a flag that takes no value."
    print "_tracemill_words() {\n    case $1 in"
    print "    '') echo " quoted(own "as --help --version") " ;;\n    as) echo " quoted(substr(tools, 2)) " ;;"
    for (c = 1; c <= commands; c++) {
        all = ""
        for (o = 1; o <= options[c]; o++) {
            all = all " " flags[c, o]
            if (value[c, o] !~ /^[^[]/) continue
            words = is_path(value[c, o]) ? "/file" : value[c, o] == "DIR" ? "/directory" : choices[c, o]
            count = split(flags[c, o], each, " ")
            for (i = 1; i <= count; i++) print "    " quoted(name[c] " " each[i]) ") echo " quoted(words) " ;;"
        }
        print "    " quoted(name[c]) ") echo " quoted(substr(all, 2)) " ;;"
    }
    print "    *) return 1 ;;\n    esac\n}\n"
    copy(here "/complete.bash", "/dev/stdout")
}
