# The C and C++ libraries that the layers use.

find_package(glslang CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(SPIRV-Headers CONFIG REQUIRED)
find_package(SPIRV-Tools CONFIG REQUIRED)
find_package(SPIRV-Tools-opt CONFIG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(VulkanHeaders CONFIG REQUIRED)

# Defines headers::NAME, for a library that has no CMake package or that is opened at run time.
function(pumice_find_headers name header)
    find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
    add_library(headers::${name} INTERFACE IMPORTED)
    target_include_directories(headers::${name} INTERFACE ${${name}_INCLUDE_DIR})
endfunction()

pumice_find_headers(avif avif/avif.h)
pumice_find_headers(dlpack dlpack/dlpack.h)
pumice_find_headers(glfw GLFW/glfw3.h)
pumice_find_headers(lcms2 lcms2.h)
find_library(lcms2_LIBRARY lcms2 REQUIRED)
target_link_libraries(headers::lcms2 INTERFACE ${lcms2_LIBRARY})
pumice_find_headers(vma vma/vk_mem_alloc.h)
pumice_find_headers(xxhash xxhash.h)
find_library(xxhash_LIBRARY xxhash REQUIRED)
target_link_libraries(headers::xxhash INTERFACE ${xxhash_LIBRARY})

# The compressors of Zarr's chunks. Not every system has their CMake packages.
add_library(zarr_codecs INTERFACE IMPORTED)
foreach(name libdeflate lz4 zstd)
    pumice_find_headers(${name} ${name}.h)
    string(REGEX REPLACE "^lib" "" library ${name})
    find_library(${name}_LIBRARY ${library} REQUIRED)
    target_link_libraries(zarr_codecs INTERFACE headers::${name} ${${name}_LIBRARY})
endforeach()

find_file(VULKAN_REGISTRY share/vulkan/registry/vk.xml
          PATHS ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH ENV VULKAN_SDK ${CMAKE_SYSTEM_PREFIX_PATH}
          REQUIRED)
find_file(SPIRV_REGISTRY spirv/unified1/spirv.json REQUIRED)
