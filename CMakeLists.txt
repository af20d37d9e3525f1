cmake_minimum_required(VERSION 3.22)
project(clika VERSION 0.1.0 DESCRIPTION "Runs ONNX models on the CPU, for declared shapes" LANGUAGES C)

option(CLIKA_BUILD_TOOLS "Build clika-run, clika-bench, clika-inspect and the examples" ${PROJECT_IS_TOP_LEVEL})
option(CLIKA_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(CLIKA_BUILD_TESTS "Build the tests" OFF)
option(CLIKA_WERROR "Treat warnings as errors" OFF)
set(CLIKA_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

include(tools/cmake/settings.cmake)
include(tools/cmake/layers.cmake)

add_subdirectory(spec)
add_subdirectory(kernels)
add_subdirectory(graph)
add_subdirectory(runtime)
include(tools/cmake/libraries.cmake)

if(CLIKA_BUILD_TOOLS)
    add_subdirectory(tools)
    add_subdirectory(bench)
endif()

if(CLIKA_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

if(CLIKA_INSTALL)
    include(tools/cmake/install.cmake)
endif()
