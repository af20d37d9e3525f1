# What `cmake --install` and `cpack` deliver. Nothing installed names the prefix, so the tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS clika clika_static EXPORT clika INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY spec/include/clika TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY tools/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/clika PATTERN __pycache__ EXCLUDE)
if(CLIKA_BUILD_TOOLS)
    install(TARGETS clika-run clika-bench clika-inspect)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/clika)
install(EXPORT clika NAMESPACE clika:: FILE clika-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(clika-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/clika-config-version.cmake DESTINATION ${package_folder})

# Only the paths' relation matters here, so --prefix can still change where they go.
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN dependency_names " -l" private_libraries)
configure_file(tools/cmake/clika.pc.in clika.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/clika.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_SOURCE_GENERATOR "")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_PACKAGE_CONTACT "The clika project")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The C library and its header, clika-run, clika-bench, clika-inspect and examples.")
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
    # It is loaded at run time, where the search for dependencies cannot see it.
    set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0)
    # Only the static archive needs this.
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS libprotobuf-c-dev)
    include(CPack)
endif()
