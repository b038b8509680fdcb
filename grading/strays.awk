# The part of strays.sh that goes by symbols. It reads "public NAME" for each function in the
# course's headers, and nm's "OBJECT: NAME TYPE" for each symbol.
#
# An added file is in doubt if it has a main function, or defines what another file does. It is
# linked only if the rest needs something that it defines. A clash that remains is then between
# files that are both needed, and the linker reports it.

BEGIN {
    added_count = split(added, added_files)
    file_count = split(sources, files)
    for (i = 1; i <= file_count; i++)
        source_of[objects "/" substr(files[i], 1, length(files[i]) - 1) "o:"] = files[i]
}

$1 == "public" {
    wanted[$2]
    next
}

{
    file = source_of[$1]
}

$3 ~ /^[Uvw]$/ {
    uses[file] = uses[file] " " $2
    next
}

# The tests and the demo use the library. What they define is no part of it.
file ~ /^[^\/]*\/(tests|demo)\// {
    next
}

$2 == "main" {
    has_main[file]
    next
}

# Weak and common symbols do not clash. A name with a dot is one that a sanitizer made up.
$3 !~ /^[CVW]$/ && $2 !~ /\./ {
    symbols[file] = symbols[file] " " $2
    definers[$2] = definers[$2] " " file
}

function keep(file,    names, i) {
    delete doubt[file]
    for (i = split(symbols[file], names); i; i--)
        defined[names[i]]
    for (i = split(uses[file], names); i; i--)
        wanted[names[i]]
}

function clash_of(file,    names, count, others, i, j) {
    count = split(symbols[file], names)
    for (i = 1; i <= count; i++)
        for (j = split(definers[names[i]], others); j; j--)
            if (others[j] != file && !(others[j] in doubt))
                return "it defines " names[i] ", as " others[j] " does"
    return ""
}

function stem(file) {
    gsub(/^.*\/|\.[cS]$/, "", file)
    return file
}

# Keeps the files that define a name. Symbols cannot tell list.c from list_old.c, so where one
# file's name is part of another's, the longer is taken for the copy.
function keep_definers(name,    candidates, count, is_copy, i, j) {
    count = split(definers[name], candidates)
    for (i = 1; i <= count; i++) {
        is_copy = 0
        for (j = 1; j <= count; j++)
            if (stem(candidates[i]) != stem(candidates[j]))
                is_copy += index(stem(candidates[i]), stem(candidates[j]))
        if (!is_copy)
            keep(candidates[i])
    }
}

# Of the wanted names that only files in doubt define, one with the fewest to choose from.
function next_lacking(    name, best, count, fewest, candidates) {
    for (name in wanted)
        if ((name in definers) && !(name in defined)) {
            count = split(definers[name], candidates)
            if (best == "" || count < fewest || (count == fewest && name < best)) {
                best = name
                fewest = count
            }
        }
    return best
}

function remark(text) {
    print text | "cat >&2"
}

END {
    for (i = 1; i <= added_count; i++)
        if ((added_files[i] in has_main) || clash_of(added_files[i]))
            suspects[added_files[i]] = clash_of(added_files[i])
    for (file in suspects)
        doubt[file]
    for (i = 1; i <= file_count; i++)
        if (!(files[i] in doubt))
            keep(files[i])
    while ((name = next_lacking()) != "")
        keep_definers(name)

    for (i = 1; i <= file_count; i++) {
        file = files[i]
        if (file in doubt) {
            print file
            why = clash_of(file) ? clash_of(file) : suspects[file]
            why = (file in has_main) ? "it has a main function" : why
            remark(file " is left out: " why ", and the rest needs nothing from it.")
        } else if (file in has_main) {
            remark("The main function in " file " is left out: the program has its own.")
        }
    }
}
