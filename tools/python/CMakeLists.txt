# What pip builds: the shared library and the tools, placed inside the package with the libraries that they link.
cmake_minimum_required(VERSION 3.22)
project(clika_python LANGUAGES C)

set(CLIKA_BUILD_TOOLS ON)
# The second folder is that of the package scipy-openblas32.
set(CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/../scipy_openblas32/lib)
add_subdirectory(../.. library)
# A wheel cannot hold the links that a versioned library comes with.
set_property(TARGET clika PROPERTY VERSION)
set_property(TARGET clika PROPERTY SOVERSION)
install(TARGETS clika clika-run clika-bench clika-inspect DESTINATION clika)

# Copies the system's library under its soname, with the licence that Debian keeps for it.
function(bundle path name soversion)
    file(REAL_PATH ${path} contents)
    install(FILES ${contents} DESTINATION clika RENAME ${name}.so.${soversion})
    install(FILES /usr/share/doc/${name}${soversion}/copyright DESTINATION clika/licenses RENAME ${name} OPTIONAL)
endfunction()

find_library(PROTOBUF_C_FILE libprotobuf-c.so.1 HINTS ${PROTOBUF_C_LIBDIR} REQUIRED)
find_library(JANSSON_FILE libjansson.so.4 HINTS ${JANSSON_LIBDIR} REQUIRED)
bundle(${PROTOBUF_C_FILE} libprotobuf-c 1)
bundle(${JANSSON_FILE} libjansson 4)
