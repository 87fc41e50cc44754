# Slang's headers and libraries, which its makers publish inside the slangpy wheel.

set(slangpy_version 0.43.1)
set(PUMICE_SLANG_CACHE ${PROJECT_BINARY_DIR}/slang CACHE PATH "Where Slang is unpacked")
set(slang_root ${PUMICE_SLANG_CACHE}/${slangpy_version})

if(WIN32)
    set(slangpy_platform win_amd64)
elseif(APPLE)
    set(slangpy_platform macosx_26_0_arm64)
else()
    set(slangpy_platform manylinux_2_34_${CMAKE_SYSTEM_PROCESSOR})
endif()

if(NOT EXISTS ${slang_root})
    message(STATUS "Taking Slang from slangpy ${slangpy_version}")
    set(work ${PUMICE_SLANG_CACHE}/partial)
    file(REMOVE_RECURSE ${work})
    execute_process(
        COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --only-binary :all:
                --python-version 3.12 --platform ${slangpy_platform}
                --dest ${work} slangpy==${slangpy_version}
        COMMAND_ERROR_IS_FATAL ANY)
    file(GLOB wheel ${work}/*.whl)
    file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${work} PATTERNS
         "slangpy/include/slang*" "slangpy/*slang-compiler*" "slangpy/*slang-glsl*"
         "slangpy/slang-standard-module-*" "*.dist-info/licenses/*")
    file(GLOB libraries ${work}/slangpy/libslang-* ${work}/slangpy/slang-*)
    file(GLOB licenses ${work}/*.dist-info/licenses/*)
    file(COPY ${libraries} DESTINATION ${work}/done/pumice-slang)
    file(COPY ${licenses} DESTINATION ${work}/done/licenses)
    foreach(header slang slang-deprecated slang-image-format-defs slang-user-config)
        file(COPY ${work}/slangpy/include/${header}.h DESTINATION ${work}/done/include)
    endforeach()
    file(RENAME ${work}/done ${slang_root})
    file(REMOVE_RECURSE ${work})
endif()

add_library(headers::slang INTERFACE IMPORTED)
target_include_directories(headers::slang INTERFACE ${slang_root}/include)

# libpumice looks for Slang in the folder pumice-slang beside itself. This puts one in `folder`.
function(pumice_link_slang folder)
    file(MAKE_DIRECTORY ${folder})
    if(CMAKE_HOST_WIN32) # There, links need a privilege.
        file(COPY ${slang_root}/pumice-slang DESTINATION ${folder})
    else()
        file(CREATE_LINK ${slang_root}/pumice-slang ${folder}/pumice-slang SYMBOLIC)
    endif()
endfunction()
pumice_link_slang(${pumice_library_dir})
