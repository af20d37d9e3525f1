# What pip builds: the shared library alone, placed inside the package.
cmake_minimum_required(VERSION 3.22)
project(clika_python LANGUAGES C)

add_subdirectory(../.. library)
# A wheel cannot hold the links that a versioned library comes with.
set_property(TARGET clika PROPERTY VERSION)
set_property(TARGET clika PROPERTY SOVERSION)
install(TARGETS clika LIBRARY DESTINATION clika)
