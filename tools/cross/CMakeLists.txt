# The libraries that conda-forge lacks for the cross targets, as static libraries. SOURCES is the
# folder in which sources.py has unpacked them.

cmake_minimum_required(VERSION 3.26)
project(pumice_dependencies LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_LIBDIR lib)
# -O1 compiles them much sooner than -O2, and they run only when a shader is not in the cache.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG -w")
if(NOT WIN32) # MinGW's linker keeps unused sections.
    add_compile_options(-ffunction-sections -fdata-sections)
endif()

# SPIRV-Tools's own installation would build four more libraries.
set(SKIP_SPIRV_TOOLS_INSTALL ON)
set(SPIRV_SKIP_EXECUTABLES ON)
set(SPIRV_WERROR OFF)
set(SPIRV-Headers_SOURCE_DIR ${SOURCES}/spirv-headers)
add_subdirectory(${SOURCES}/spirv-tools spirv-tools EXCLUDE_FROM_ALL)
set_target_properties(SPIRV-Tools-static SPIRV-Tools-opt PROPERTIES EXCLUDE_FROM_ALL OFF)
target_precompile_headers(SPIRV-Tools-static PRIVATE ${SOURCES}/spirv-tools/source/pch_source.h)
target_precompile_headers(SPIRV-Tools-opt PRIVATE ${SOURCES}/spirv-tools/source/opt/pch_source_opt.h)
install(TARGETS SPIRV-Tools-static EXPORT SPIRV-ToolsConfig INCLUDES DESTINATION include)
install(TARGETS SPIRV-Tools-opt EXPORT SPIRV-Tools-optConfig)
foreach(package SPIRV-Tools SPIRV-Tools-opt)
    install(EXPORT ${package}Config DESTINATION lib/cmake/${package})
endforeach()
install(DIRECTORY ${SOURCES}/spirv-tools/include/spirv-tools TYPE INCLUDE)

set(BUILD_EXTERNAL OFF)
set(ENABLE_GLSLANG_BINARIES OFF)
set(ENABLE_HLSL OFF) # Slang compiles HLSL.
set(ENABLE_OPT OFF CACHE BOOL "")
set(GLSLANG_ENABLE_INSTALL ON)
add_subdirectory(${SOURCES}/glslang glslang)
if(MINGW) # glslang does without, for the sake of a fault on macOS.
    target_precompile_headers(glslang PRIVATE ${SOURCES}/glslang/glslang/MachineIndependent/pch.h)
endif()

add_library(xxhash STATIC ${SOURCES}/xxhash/xxhash.c)
install(TARGETS xxhash)
install(FILES ${SOURCES}/xxhash/xxhash.h TYPE INCLUDE)

add_subdirectory(${SOURCES}/gtest gtest)
