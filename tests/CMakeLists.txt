pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(clika_test_support STATIC ${support_sources})
clika_publish_headers(clika_test_support)
target_link_libraries(clika_test_support PUBLIC clika_internal PkgConfig::CMOCKA)
# cmocka hands every test a state that few need.
target_compile_options(clika_test_support PUBLIC -Wno-unused-parameter)

# tests/kernels/test_views.c becomes the target and the test kernels_views.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
if(NOT CLIKA_BUILD_TOOLS)
    list(FILTER suites EXCLUDE REGEX ^tools/)
endif()
foreach(source ${suites})
    string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" suite ${source})
    add_executable(${suite} ${source})
    set_target_properties(${suite} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${suite} PRIVATE clika_test_support)
    add_test(NAME ${suite} COMMAND ${suite})
endforeach()

target_link_options(graph_model_resources PRIVATE -Wl,--wrap=calloc,--wrap=posix_memalign)

if(CLIKA_BUILD_TOOLS)
    add_subdirectory(tools)
endif()
