# The extension module pumice._core.

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH)
if(NOT Python_NumPy_INCLUDE_DIR) # A cross build must name them, since they differ between systems.
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.get_include())"
                    OUTPUT_VARIABLE Python_NumPy_INCLUDE_DIR OUTPUT_STRIP_TRAILING_WHITESPACE
                    COMMAND_ERROR_IS_FATAL ANY)
endif()

set(package ${PROJECT_BINARY_DIR}/python/pumice)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS python/src/*.cpp)
nanobind_add_module(pumice_python STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${sources})
set_target_properties(pumice_python PROPERTIES OUTPUT_NAME _core
                                               LIBRARY_OUTPUT_DIRECTORY ${package})
if(WIN32) # nanobind asks the Python that runs the build, which may be Linux's.
    set_target_properties(pumice_python PROPERTIES SUFFIX .pyd)
endif()
target_compile_options(pumice_python PRIVATE ${pumice_warnings})
target_compile_definitions(pumice_python PRIVATE PUMICE_VERSION="${PROJECT_VERSION}")
target_include_directories(pumice_python PRIVATE python/src)
target_include_directories(pumice_python SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIR})
target_link_libraries(pumice_python PRIVATE pumice pumice_basics headers::dlpack)

set(patterns ${PROJECT_SOURCE_DIR}/python/stub_patterns.txt)
# The stubs of the module and its submodules form a folder, which `import` passes over.
nanobind_add_stub(pumice_stubs MODULE pumice._core RECURSIVE OUTPUT_PATH ${package}
                  OUTPUT ${package}/_core/__init__.pyi
                  PYTHON_PATH ${PROJECT_BINARY_DIR}/python PATTERN_FILE ${patterns}
                  DEPENDS pumice_python ${patterns})
set_target_properties(pumice_stubs PROPERTIES EXCLUDE_FROM_ALL ON)

# Links to the Python sources complete the package, so that the build tree can be imported.
file(MAKE_DIRECTORY ${package})
file(GLOB entries LIST_DIRECTORIES true CONFIGURE_DEPENDS python/pumice/*)
list(FILTER entries EXCLUDE REGEX "__pycache__$")
foreach(entry IN LISTS entries)
    cmake_path(GET entry FILENAME name)
    if(CMAKE_HOST_WIN32) # There, links need a privilege.
        file(COPY ${entry} DESTINATION ${package})
    else()
        file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
    endif()
endforeach()
