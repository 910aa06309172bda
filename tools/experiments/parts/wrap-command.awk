# Wraps each line, a shell command, to 100 columns so that it can still be pasted. `lead` goes before its first line.

function emit(word,    free_width) {
    if (length(line) + 1 + length(word) > width && line != indent) {
        print line " \\"
        line = indent
    }
    line = line (line ~ /[^ ]$/ ? " " : "") word
    # A word that no line can hold is continued from the margin, where no space gets into it.
    while (length(line) > width) {
        free_width = width - (substr(line, width, 1) == "\\")
        print substr(line, 1, free_width) "\\"
        line = substr(line, free_width + 1)
    }
}

BEGIN { width = 98; indent = "          " }

{
    line = lead
    count = split($0, words, / /)
    word = ""
    for (at = 1; at <= count; at++) {
        word = word words[at]
        # A space after a backslash belongs to the word.
        if (word ~ /\\$/) word = word " "
        else if (word != "") { emit(word); word = "" }
    }
    print line
}
