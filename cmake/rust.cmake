# pumice_bridge: the static library that cargo makes of rust/.

find_program(CARGO cargo REQUIRED)
set(PUMICE_CARGO_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds")

string(TOUPPER ${CMAKE_SYSTEM_PROCESSOR} processor)
set(bridge ${PUMICE_CARGO_DIR}/release/libpumice_bridge)
add_library(pumice_bridge STATIC IMPORTED)
set_target_properties(pumice_bridge PROPERTIES IMPORTED_LOCATION ${bridge}.a)
target_link_libraries(pumice_bridge INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(pumice_bridge INTERFACE
    LINKER:--exclude-libs,libpumice_bridge.a LINKER:--gc-sections)

if(PUMICE_RUN_CARGO)
    add_custom_command(
        OUTPUT ${bridge}.a
        COMMAND ${CMAKE_COMMAND} -E env
                CARGO_TARGET_${processor}_UNKNOWN_LINUX_GNU_LINKER=${CMAKE_C_COMPILER}
                ${CARGO} build --release --target-dir ${PUMICE_CARGO_DIR}
        # Cargo leaves the file alone after a change that does not concern it.
        COMMAND ${CMAKE_COMMAND} -E touch ${bridge}.a
        DEPENDS rust/Cargo.toml
        DEPFILE ${bridge}.d
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/rust
        COMMENT "Building the Rust bridge"
        VERBATIM)
    add_custom_target(pumice_cargo DEPENDS ${bridge}.a)
    add_dependencies(pumice_bridge pumice_cargo)
endif()
