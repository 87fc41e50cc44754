# Script: writes OUTPUT, the source of pumice::embedded(), from FILES (each src/FOLDER/shaders/NAME).

set(code "#include \"support/embedded.hpp\"\n\n#include <stdexcept>\n#include <string>\n\n")
string(APPEND code "std::string_view pumice::embedded(std::string_view name) {\n")
string(REPEAT . 64 line) # MSVC limits the length of each piece of a literal.
foreach(path IN LISTS FILES)
    string(REGEX REPLACE "^src/(.+)/shaders/" "\\1/" name ${path})
    file(SIZE ${path} size)
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "${line}" "\\0\"\n\"" bytes "${bytes}")
    string(REGEX REPLACE "[0-9a-f][0-9a-f]" "\\\\x\\0" bytes "${bytes}")
    string(APPEND code "    if (name == \"${name}\") return {\"${bytes}\", ${size}};\n")
endforeach()
string(APPEND code "    throw std::logic_error(\"no embedded file \" + std::string(name));\n}\n")
file(WRITE ${OUTPUT} "${code}")
