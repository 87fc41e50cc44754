# What `cmake --install` installs, and, as the component "wheel", what a Python wheel holds.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(programs "")
if(TARGET pumice_cli)
    set(programs pumice_cli)
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(pumice_cli PROPERTIES
                          INSTALL_RPATH "${pumice_origin}/${bin_to_lib};${pumice_origin}/../lib")
endif()
# The installed library loads the libraries that it links from where the build found them.
set_target_properties(pumice PROPERTIES INSTALL_RPATH "${pumice_origin}"
                                        INSTALL_RPATH_USE_LINK_PATH ON)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pumice)
install(TARGETS pumice EXPORT pumice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${programs})
install(DIRECTORY include/pumice TYPE INCLUDE)
if(WIN32)
    install(DIRECTORY ${slang_root}/pumice-slang TYPE BIN)
else()
    install(DIRECTORY ${slang_root}/pumice-slang TYPE LIB)
endif()
install(FILES LICENSE TYPE DOC)
install(DIRECTORY ${slang_root}/licenses/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/slang)
install(EXPORT pumice NAMESPACE pumice:: FILE pumice-config.cmake DESTINATION ${config_dir})
write_basic_package_version_file(pumice-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pumice-config-version.cmake DESTINATION ${config_dir})

if(TARGET pumice_python)
    set(wheel COMPONENT wheel EXCLUDE_FROM_ALL)
    set_target_properties(pumice_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
    install(TARGETS pumice_python LIBRARY DESTINATION pumice ${wheel})
    install(TARGETS pumice ${programs}
            LIBRARY DESTINATION pumice/lib ${wheel} NAMELINK_SKIP
            RUNTIME DESTINATION pumice/bin ${wheel}
            # The import library of the C++ API is no part of a wheel.
            ARCHIVE COMPONENT unused EXCLUDE_FROM_ALL)
    install(DIRECTORY python/pumice DESTINATION . ${wheel} PATTERN __pycache__ EXCLUDE)
    if(NOT CMAKE_CROSSCOMPILING) # Making the stubs takes importing the module.
        install(DIRECTORY ${package}/_core DESTINATION pumice ${wheel})
    endif()
    install(DIRECTORY include/pumice/ DESTINATION pumice/include/pumice ${wheel}
            FILES_MATCHING PATTERN *.h PATTERN numpy EXCLUDE)
    install(DIRECTORY ${slang_root}/pumice-slang DESTINATION pumice/$<IF:$<BOOL:${WIN32}>,bin,lib>
            ${wheel})
    install(DIRECTORY ${slang_root}/licenses/ DESTINATION pumice/licenses/slang ${wheel})
    install(FILES cmake/launcher.py RENAME _pumice_launcher.py DESTINATION . ${wheel})
endif()
