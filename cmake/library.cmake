# libpumice: one object library for each folder of src/.

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

add_library(pumice SHARED)
add_library(pumice::pumice ALIAS pumice)
target_compile_features(pumice PUBLIC cxx_std_20)
target_include_directories(pumice PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(pumice PRIVATE ${pumice_build_id})
if(WIN32) # A DLL exports just what the headers mark. The prefix keeps it apart from pumice.exe.
    set_target_properties(pumice PROPERTIES PREFIX lib)
elseif(APPLE)
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports_macos.txt)
    target_link_options(pumice PRIVATE LINKER:-exported_symbols_list,${exports})
else()
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    target_link_options(pumice PRIVATE LINKER:-Bsymbolic-functions
                                       LINKER:--version-script=${exports})
    if(NOT PUMICE_SANITIZE) # A sanitizer's functions come from the program.
        target_link_options(pumice PRIVATE LINKER:-z,defs)
    endif()
    set(layer_options -fno-semantic-interposition)
endif()
set_target_properties(pumice PROPERTIES LINK_DEPENDS "${exports}")
target_link_libraries(pumice PRIVATE pumice_bridge)
set_target_properties(pumice PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(PUMICE_OLD_LIBSTDCXX)
    add_library(old_libstdcxx STATIC cmake/old_libstdcxx.cpp)
    target_link_options(old_libstdcxx INTERFACE LINKER:--exclude-libs,libold_libstdcxx.a)
    target_link_libraries(pumice PUBLIC $<BUILD_INTERFACE:old_libstdcxx>)
endif()

# The library exports only its public API. Tests and fuzzers of what is hidden link this archive
# instead, and take from it only the code that they use.
add_library(pumice_internals STATIC EXCLUDE_FROM_ALL)
target_link_libraries(pumice_internals PUBLIC pumice_bridge)
# Code that is linked with the archive must not look for the public API in a DLL.
set(pumice_not_imported $<$<PLATFORM_ID:Windows>:PUMICE_BUILDING_LIBRARY>)
target_compile_definitions(pumice_internals INTERFACE ${pumice_not_imported})

# A compiler spends a third of its time parsing these standard headers, so they are precompiled.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/common_headers.txt common_headers)

# Defines pumice_NAME from src/NAME. The other arguments are the libraries that it may use.
function(pumice_layer name)
    pumice_glob_sources(sources src/${name})
    add_library(pumice_${name} OBJECT ${sources})
    target_include_directories(pumice_${name} PUBLIC include src)
    target_compile_options(pumice_${name} PRIVATE ${pumice_warnings} ${layer_options}
                                                  ${pumice_${name}_options})
    target_link_libraries(pumice_${name} PUBLIC ${ARGN})
    target_compile_definitions(pumice_${name} PRIVATE PUMICE_BUILDING_LIBRARY)
    set_target_properties(pumice_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                                    VISIBILITY_INLINES_HIDDEN ON)
    # Layers can share a precompiled header only if they have the same flags.
    if(PUMICE_SANITIZE OR name MATCHES "^(platform|support|compile)$")
        target_precompile_headers(pumice_${name} PRIVATE ${common_headers})
    else()
        target_precompile_headers(pumice_${name} REUSE_FROM pumice_support)
    endif()
    target_link_libraries(pumice PRIVATE $<BUILD_INTERFACE:pumice_${name}>)
    target_link_libraries(pumice_internals PUBLIC pumice_${name})
endfunction()

pumice_layer(platform Threads::Threads ${CMAKE_DL_LIBS})
if(WIN32)
    target_link_libraries(pumice_platform PUBLIC advapi32 ntdll psapi setupapi shell32)
endif()
pumice_layer(support headers::xxhash)
pumice_layer(layout)
pumice_layer(io headers::avif headers::lcms2 nlohmann_json::nlohmann_json TIFF::TIFF zarr_codecs)
pumice_layer(spirv SPIRV-Headers::SPIRV-Headers SPIRV-Tools-opt)
pumice_layer(compile glslang::glslang glslang::glslang-default-resource-limits headers::slang
             headers::xxhash nlohmann_json::nlohmann_json)
pumice_layer(vulkan Vulkan::Headers headers::glfw headers::vma)
# The layers from here on include the Vulkan layer's headers, and so Vulkan's own.
pumice_layer(cuda Vulkan::Headers)
pumice_layer(runtime Vulkan::Headers headers::dlpack)
pumice_layer(array Vulkan::Headers)
pumice_layer(ops Vulkan::Headers)
pumice_layer(numpy Vulkan::Headers)
pumice_layer(function Vulkan::Headers)
pumice_layer(image Vulkan::Headers)
pumice_layer(testfile Vulkan::Headers)
pumice_layer(capi Vulkan::Headers)
math(EXPR number "(${pumice_VERSION_MAJOR} * 1000 + ${pumice_VERSION_MINOR}) * 1000
                  + ${pumice_VERSION_PATCH}")
set_property(SOURCE src/capi/call.cpp PROPERTY COMPILE_DEFINITIONS PUMICE_VERSION_NUMBER=${number})

# The command and the Python module get their own copy of the platform layer and of the helpers for
# text and progress. The rest of src/support has state, of which the library must hold the one copy.
add_library(pumice_basics STATIC EXCLUDE_FROM_ALL
            "$<FILTER:$<TARGET_OBJECTS:pumice_support>,INCLUDE,/(progress|text|utf8)[.]cpp>")
target_link_libraries(pumice_basics PUBLIC pumice_platform)

file(GLOB_RECURSE files RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS src/*)
list(FILTER files INCLUDE REGEX "/shaders/")
add_custom_command(
    OUTPUT ${generated}/embedded.cpp
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${generated}/embedded.cpp
            -P cmake/embed.cmake
    DEPENDS cmake/embed.cmake ${files}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    VERBATIM)
target_sources(pumice_support PRIVATE ${generated}/embedded.cpp)

# The generated files that sources include, for tools that read the sources without building.
add_custom_target(pumice_generated)
set(registry_script ${PROJECT_SOURCE_DIR}/src/vulkan/device/registry.py)
add_custom_command(
    OUTPUT ${generated}/registry.inc
    COMMAND Python::Interpreter ${registry_script} ${VULKAN_REGISTRY} ${SPIRV_REGISTRY}
            ${generated}/registry.inc
    DEPENDS ${registry_script} ${VULKAN_REGISTRY} ${SPIRV_REGISTRY}
    VERBATIM)
target_sources(pumice_generated PRIVATE ${generated}/registry.inc)
add_dependencies(pumice_vulkan pumice_generated)
target_include_directories(pumice_vulkan PRIVATE ${generated})

if(MINGW) # src/platform/windows/truncating_printf.cpp says why.
    target_link_options(pumice PRIVATE LINKER:--wrap=__stdio_common_vsprintf_s
                                       LINKER:--wrap=__stdio_common_vsnprintf_s)
endif()
