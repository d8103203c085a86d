# Writes the completion for zsh.

function escaped(text) {
    gsub(/\[|\]|:|\\/, "\\\\&", text)
    return text
}

# One flag, as _arguments wants it.
function specification(flag, key,    what, action) {
    what = value[key]
    if (what == "") return flag "[" escaped(help[key]) "]"
    action = is_path(what) ? "_files" : what == "DIR" ? "_files -/" : choices[key] != "" ? "(" choices[key] ")" : " "
    flag = flag (what ~ /^\[/ ? "=-" : flag ~ /^--/ ? "=" : "")
    return "*" flag "[" escaped(help[key]) "]:" escaped(what) ":" action
}

END {
    print "#compdef tracemill\n\nlocal -a commands tools flags\nlocal command=$words[2]"
    print "commands=('as:Take the flags of another tool')"
    for (c = 1; c <= commands; c++) {
        entry = name[c] ":" summary[c]
        print (sub(/^as /, "", entry) ? "tools" : "commands") "+=(" quoted(entry) ")"
    }
    print "((CURRENT == 2)) && { _describe command commands; return }"
    print "shift words; ((CURRENT--))\nif [[ $command == as ]]; then"
    print "    ((CURRENT == 2)) && { _describe tool tools; return }"
    print "    shift words; ((CURRENT--)); command+=\" $words[1]\"\nfi\n\ncase $command in"
    for (c = 1; c <= commands; c++) {
        print quoted(name[c]) ") flags=("
        for (o = 1; o <= options[c]; o++) {
            count = split(flags[c, o], each, " ")
            for (i = 1; i <= count; i++) print "    " quoted(specification(each[i], c SUBSEP o))
        }
        print ") ;;"
    }
    print "esac\n_arguments -S : $flags '*:file:_files'"
}
