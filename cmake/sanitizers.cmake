# Instruments all that is compiled here, for the sanitizer that PUMICE_SANITIZE names.

if(PUMICE_SANITIZE STREQUAL address)
    set(checks -fsanitize=address,undefined -fno-sanitize-recover=all)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
    # Only the layers that are fuzzed are worth the time that it takes to optimize them.
    foreach(layer support layout io spirv testfile)
        set(pumice_${layer}_options -O1 -fsanitize=fuzzer-no-link)
    endforeach()
    set_source_files_properties(src/compile/glsl/scan.cpp PROPERTIES
                                COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
elseif(PUMICE_SANITIZE STREQUAL thread)
    set(checks -fsanitize=thread)
else()
    message(FATAL_ERROR "PUMICE_SANITIZE is '${PUMICE_SANITIZE}', but must be address or thread")
endif()

add_compile_options(${checks} -gline-tables-only -fno-omit-frame-pointer)
add_link_options(${checks})
set(pumice_warnings -w) # Warnings are left to the ordinary build.
