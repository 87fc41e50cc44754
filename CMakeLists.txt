cmake_minimum_required(VERSION 3.26)
project(pumice VERSION 0.1.0 LANGUAGES C CXX)

option(PUMICE_CLI "Build the pumice command" ON)
option(PUMICE_PYTHON "Build the Python module" OFF)
option(PUMICE_DEVELOP "Define tests, examples and benchmarks; make warnings errors" OFF)
# NumPy, or a user's own compiler, brings the system's libstdc++, whichever one the build had.
string(REGEX MATCH "^[0-9]+" compiler_major "${CMAKE_CXX_COMPILER_VERSION}")
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME} ${CMAKE_CXX_COMPILER_ID} ${compiler_major}"
       "Linux GNU 14" is_gcc_14)
option(PUMICE_OLD_LIBSTDCXX "Make binaries from GCC 14 run with GCC 12's libstdc++" ${is_gcc_14})
option(PUMICE_RUN_CARGO "Build the Rust bridge, rather than take it from another build" ON)
set(PUMICE_SANITIZE "" CACHE STRING "With Clang: address (ASan, UBSan and the fuzzers) or thread")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/compilers.cmake)

# glslang's package sets this too, which would change the flags at the second run of CMake.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter
             OPTIONAL_COMPONENTS Development.Module Development.SABIModule)

include(cmake/dependencies.cmake)
include(cmake/rust.cmake)
include(cmake/slang.cmake)
if(PUMICE_SANITIZE)
    include(cmake/sanitizers.cmake)
endif()
include(cmake/library.cmake)

if(PUMICE_CLI)
    find_package(CLI11 CONFIG REQUIRED)
    file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
    add_executable(pumice_cli ${sources})
    set_target_properties(pumice_cli PROPERTIES OUTPUT_NAME pumice)
    # The command leaves the heavy work to the library, and CLI11 is slow to optimize.
    target_compile_options(pumice_cli PRIVATE ${pumice_warnings} ${pumice_unoptimized})
    target_compile_definitions(pumice_cli PRIVATE PUMICE_VERSION="${PROJECT_VERSION}")
    target_link_libraries(pumice_cli PRIVATE pumice pumice_basics CLI11::CLI11
                                             nlohmann_json::nlohmann_json)
endif()
if(PUMICE_PYTHON)
    include(cmake/python.cmake)
endif()
if(PUMICE_DEVELOP)
    include(cmake/programs.cmake)
endif()
include(cmake/install.cmake)
