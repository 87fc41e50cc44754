# What differs between compilers, processors and operating systems.

if(MSVC) # Microsoft's compiler, or clang-cl.
    # The library and its users share one C++ runtime, so its classes may hold the standard ones.
    set(pumice_warnings /W3 /wd4251 /wd4275)
    set(pumice_unoptimized /Od)
    add_compile_options(/bigobj /utf-8 /Zc:__cplusplus)
    add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
        add_compile_options(/Zc:preprocessor)
    endif()
else()
    # Options are aggregates, and callers name only the members that they change.
    set(pumice_warnings -Wall -Wextra -Wno-missing-field-initializers)
    set(pumice_unoptimized -O0)
    if(PUMICE_DEVELOP)
        list(APPEND pumice_warnings -Werror)
    endif()
    string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
    # The host's arithmetic must give the same bits as on x86-64, where a product is rounded before
    # it is added, and `char` is signed.
    if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
        add_compile_options(-ffp-contract=off -fsigned-char)
    endif()
endif()

if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # An object may have over 32,767 sections. Callers compile inline functions for themselves.
    add_compile_options(-Wa,-mbig-obj $<$<COMPILE_LANGUAGE:CXX>:-fno-keep-inline-dllexport>)
endif()

# `pumice_elf` says whether binaries are ELF files. `pumice_origin` stands, in a binary's search
# path, for its own folder. `pumice_library_dir` is where the build puts the shared library.
set(pumice_elf OFF)
set(pumice_library_dir ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
if(WIN32)
    set(pumice_library_dir ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    set(foreign_folders "posix|linux|macos")
elseif(APPLE)
    set(pumice_origin @loader_path)
    set(foreign_folders "windows|linux")
else()
    set(pumice_elf ON)
    set(pumice_origin $ORIGIN)
    set(foreign_folders "windows|macos")
endif()

# A program's main thread gets the 8 MiB of stack that it has on Linux, and not one or two.
if(WIN32)
    set(stack $<IF:$<BOOL:${MSVC}>,/STACK:8388608,LINKER:--stack=8388608>)
    add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${stack}>)
endif()

# The keys of the disk cache include the build id, which the other linkers always write.
if(pumice_elf OR MINGW)
    set(pumice_build_id LINKER:--build-id)
endif()

# Sets `variable` to the C++ sources under a folder, but for those of other operating systems.
function(pumice_glob_sources variable folder)
    file(GLOB_RECURSE found RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER found EXCLUDE REGEX "/platform/(${foreign_folders})/")
    set(${variable} ${found} PARENT_SCOPE)
endfunction()
