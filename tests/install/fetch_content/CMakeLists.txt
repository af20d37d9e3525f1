# A project that builds clika from the git URL in CLIKA_URL.
cmake_minimum_required(VERSION 3.22)
project(host LANGUAGES C)

include(FetchContent)
FetchContent_Declare(clika GIT_REPOSITORY ${CLIKA_URL} GIT_TAG main)
FetchContent_MakeAvailable(clika)
if(TARGET clika-run OR TARGET clika_test_support)
    message(FATAL_ERROR "clika added its tools or its tests to this project")
endif()

foreach(library clika clika_static)
    add_executable(${library}_host ${clika_SOURCE_DIR}/tools/examples/digits/digits.c)
    target_link_libraries(${library}_host PRIVATE clika::${library})
endforeach()
