# Tests, examples and benchmarks. The targets of those names build each kind into programs/.

find_package(GTest CONFIG REQUIRED)

function(pumice_program kind name)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
    target_compile_options(${name} PRIVATE ${pumice_warnings})
    target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
    target_link_options(${name} PRIVATE ${pumice_build_id})
    add_dependencies(${kind} ${name})
endfunction()

add_custom_target(tests)
add_custom_target(examples)
add_custom_target(benchmarks)

add_library(test_main OBJECT EXCLUDE_FROM_ALL tests/main.cpp)
target_compile_options(test_main PRIVATE ${pumice_warnings} ${pumice_unoptimized})
target_compile_definitions(test_main PRIVATE ${pumice_not_imported})
target_include_directories(test_main PRIVATE include)
target_link_libraries(test_main PUBLIC GTest::gtest)

# One program for each folder of tests/. Those of the public objects link the shared library, as a
# user's program does, and so notice a missing export. The others reach into their layer.
set(deviceless platform support layout io spirv compile)
set(public runtime numpy image)
foreach(layer ${deviceless} vulkan array ops ${public} testfile)
    if(layer IN_LIST deviceless)
        set(libraries pumice_internals GTest::gtest_main)
    elseif(layer IN_LIST public)
        set(libraries test_main pumice pumice_basics)
    else()
        set(libraries test_main pumice_internals)
    endif()
    pumice_glob_sources(sources tests/${layer})
    if(sources)
        pumice_program(tests ${layer}_tests SOURCES ${sources} LIBRARIES ${libraries} GTest::gmock)
        target_include_directories(${layer}_tests PRIVATE src tests)
        target_compile_options(${layer}_tests PRIVATE ${pumice_unoptimized})
    endif()
endforeach()

target_link_libraries(runtime_tests PRIVATE Vulkan::Headers headers::dlpack)

# A program that holds the compile layer itself looks for Slang beside its own binary.
pumice_link_slang(${PROJECT_BINARY_DIR}/programs)

# The tests of finding Vulkan's drivers on Linux make their drivers from copies of this one.
if(LINUX AND NOT CMAKE_CROSSCOMPILING)
    add_library(mock_driver MODULE tests/mocks/driver.cpp)
    set_target_properties(mock_driver PROPERTIES
                          PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
    target_compile_options(mock_driver PRIVATE ${pumice_warnings} -O0)
    target_link_libraries(mock_driver PRIVATE Vulkan::Headers ${CMAKE_DL_LIBS})
endif()

# Names a program after its source: examples/a/b.cpp is example_a_b, and a/b.c is example_a_b_c.
function(pumice_program_per_file kind folder prefix)
    file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR}/${folder} CONFIGURE_DEPENDS
         ${folder}/*.cpp ${folder}/*.c)
    foreach(source IN LISTS sources)
        string(REGEX REPLACE "\\.cpp$" "" stem ${source})
        string(MAKE_C_IDENTIFIER ${prefix}_${stem} name)
        pumice_program(${kind} ${name} SOURCES ${folder}/${source} LIBRARIES pumice ${ARGN})
        target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:C>:-std=c99;-pedantic>")
    endforeach()
endfunction()

pumice_program_per_file(examples examples example)
# This example is a Vulkan program itself. Toolchains for other systems have no loader to link.
find_library(VULKAN_LOADER NAMES vulkan vulkan-1)
if(VULKAN_LOADER)
    target_link_libraries(example_shared_device_c PRIVATE Vulkan::Headers ${VULKAN_LOADER})
endif()
pumice_program_per_file(benchmarks bench bench Vulkan::Headers Threads::Threads ${CMAKE_DL_LIBS})

include(cmake/fuzzers.cmake)
