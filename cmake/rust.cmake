# pumice_bridge: the static library that cargo makes of rust/.

find_program(CARGO cargo REQUIRED)
set(PUMICE_CARGO_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds")
set(PUMICE_RUST_TARGET "" CACHE STRING "Rust's name for the target, if it is not cargo's default")
option(PUMICE_RUST_BUILD_STD "Build Rust's standard library for the target from rust-src" OFF)

set(cargo_options --release --target-dir ${PUMICE_CARGO_DIR})
set(cargo_output ${PUMICE_CARGO_DIR}/release)
set(cargo_environment "")
if(PUMICE_RUST_TARGET)
    list(APPEND cargo_options --target ${PUMICE_RUST_TARGET})
    set(cargo_output ${PUMICE_CARGO_DIR}/${PUMICE_RUST_TARGET}/release)
    # Cargo looks on the path for rustc, and rustc for MinGW's dlltool.
    cmake_path(GET CARGO PARENT_PATH cargo_folder)
    set(cargo_environment --modify PATH=path_list_prepend:${cargo_folder})
elseif(pumice_elf) # Build scripts need a linker, and the system may have no `cc`.
    string(TOUPPER ${CMAKE_SYSTEM_PROCESSOR} processor)
    set(cargo_environment CARGO_TARGET_${processor}_UNKNOWN_LINUX_GNU_LINKER=${CMAKE_C_COMPILER})
endif()
if(PUMICE_RUST_BUILD_STD)
    list(APPEND cargo_options -Zbuild-std=std,panic_unwind)
    list(APPEND cargo_environment RUSTC_BOOTSTRAP=1)
endif()

set(bridge_stem ${cargo_output}/${CMAKE_STATIC_LIBRARY_PREFIX}pumice_bridge)
set(bridge ${bridge_stem}${CMAKE_STATIC_LIBRARY_SUFFIX})
add_library(pumice_bridge STATIC IMPORTED)
set_target_properties(pumice_bridge PROPERTIES IMPORTED_LOCATION ${bridge})
target_link_libraries(pumice_bridge INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
if(WIN32)
    target_link_libraries(pumice_bridge INTERFACE dbghelp ntdll userenv ws2_32)
endif()
if(pumice_elf OR MINGW)
    target_link_options(pumice_bridge INTERFACE
        LINKER:--exclude-libs,libpumice_bridge.a LINKER:--gc-sections)
elseif(APPLE)
    target_link_options(pumice_bridge INTERFACE LINKER:-dead_strip)
endif()

if(PUMICE_RUN_CARGO)
    add_custom_command(
        OUTPUT ${bridge}
        COMMAND ${CMAKE_COMMAND} -E env ${cargo_environment} ${CARGO} build ${cargo_options}
        # Cargo leaves the file alone after a change that does not concern it.
        COMMAND ${CMAKE_COMMAND} -E touch ${bridge}
        DEPENDS rust/Cargo.toml
        DEPFILE ${bridge_stem}.d
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/rust
        COMMENT "Building the Rust bridge"
        VERBATIM)
    add_custom_target(pumice_cargo DEPENDS ${bridge})
    add_dependencies(pumice_bridge pumice_cargo)
endif()
