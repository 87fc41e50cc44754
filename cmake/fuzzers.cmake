# The fuzzers' targets, their seeds, and in a build for the address sanitizer the fuzzers.

file(GLOB sources CONFIGURE_DEPENDS tests/fuzz/targets/*.cpp)
add_library(fuzz_targets STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(fuzz_targets PUBLIC include src tests)
target_compile_options(fuzz_targets PRIVATE ${pumice_warnings} -O0)
target_link_libraries(fuzz_targets PUBLIC SPIRV-Headers::SPIRV-Headers)

add_library(fuzz_seeds OBJECT EXCLUDE_FROM_ALL tests/fuzz/seeds.cpp)
target_compile_options(fuzz_seeds PRIVATE ${pumice_warnings} -O0)
target_link_libraries(fuzz_seeds PUBLIC fuzz_targets pumice_internals)

pumice_program(tests fuzz_tests SOURCES tests/fuzz/replay.cpp LIBRARIES fuzz_seeds GTest::gtest_main)
pumice_program(tests write_seeds SOURCES tests/fuzz/programs/write_seeds.cpp LIBRARIES fuzz_seeds)
target_compile_options(fuzz_tests PRIVATE -O0)

if(NOT PUMICE_SANITIZE STREQUAL address)
    # Never run: every target is linked as its fuzzer would be, so that none can rot.
    add_library(fuzzer MODULE EXCLUDE_FROM_ALL tests/fuzz/programs/fuzzer.cpp)
    target_compile_definitions(fuzzer PRIVATE PUMICE_FUZZ_TARGET=spirv PUMICE_FUZZ_SPIRV)
    target_compile_options(fuzzer PRIVATE ${pumice_warnings} -O0)
    target_link_libraries(fuzzer PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,fuzz_targets> pumice_internals)
    if(NOT PUMICE_SANITIZE)
        target_link_options(fuzzer PRIVATE LINKER:-z,defs LINKER:--defsym=LLVMFuzzerMutate=0)
    endif()
    add_dependencies(fuzz_tests fuzzer write_seeds)
    return()
endif()

foreach(name csv directives exif formats glsl json npy npz paths rules spirv zarr)
    string(TOUPPER ${name} upper)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL tests/fuzz/programs/fuzzer.cpp)
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY programs)
    target_compile_definitions(fuzz_${name} PRIVATE PUMICE_FUZZ_TARGET=${name} PUMICE_FUZZ_${upper})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_targets pumice_internals)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
