# Each example is one file that uses only the public header: <name>/<name>.c becomes example-<name>.
# This folder builds as part of clika, or by itself against an installed clika.
cmake_minimum_required(VERSION 3.22)
project(clika_examples LANGUAGES C)

if(NOT TARGET clika::clika)
    find_package(clika 0.1 REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(PkgConfig)

function(add_example name)
    add_executable(example-${name} ${name}/${name}.c)
    target_link_libraries(example-${name} PRIVATE clika::clika ${ARGN})
endfunction()

add_example(decoder)
add_example(digits)
add_example(stream)
add_example(trace)
add_example(workers Threads::Threads)

if(PKG_CONFIG_FOUND)
    pkg_check_modules(STB QUIET IMPORTED_TARGET stb)
endif()
if(STB_FOUND)
    add_example(classify PkgConfig::STB)
else()
    message(STATUS "example-classify is left out: it needs libstb-dev")
endif()
