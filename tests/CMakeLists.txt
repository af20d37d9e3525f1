pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Only the code under test is worth the time that -O3 takes.
add_compile_options($<$<CONFIG:Release>:-Og>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(clika_test_support STATIC ${support_sources})
clika_publish_headers(clika_test_support)
target_link_libraries(clika_test_support PUBLIC clika_internal PkgConfig::CMOCKA)
# cmocka hands every test a state that few need.
target_compile_options(clika_test_support PUBLIC -Wno-unused-parameter)
# See support/allocations.h.
set(watched malloc calloc aligned_alloc posix_memalign mmap mremap munmap pthread_create pthread_join pthread_mutex_lock)
list(TRANSFORM watched PREPEND -Wl,--wrap=)
target_link_options(clika_test_support INTERFACE ${watched} -Wl,--undefined=watch_system_use)
# See support/verifier.h.
target_link_options(clika_test_support INTERFACE -Wl,--wrap=clika_compile -Wl,--undefined=new_verifier)

# tests/kernels/test_views.c becomes the target and the test kernels_views.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
if(NOT CLIKA_BUILD_TOOLS)
    list(FILTER suites EXCLUDE REGEX "^(tools|fuzz)/")
endif()
foreach(source ${suites})
    string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" suite ${source})
    add_executable(${suite} ${source})
    set_target_properties(${suite} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${suite} PRIVATE clika_test_support)
    add_test(NAME ${suite} COMMAND ${suite})
endforeach()

# It runs suites again, which would find nothing new under a sanitizer.
if(NOT CLIKA_SANITIZE)
    add_test(NAME guards_all_are_tested COMMAND tests/guards/all_are_tested.sh ${CMAKE_CURRENT_BINARY_DIR}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(guards_all_are_tested PROPERTIES SKIP_RETURN_CODE 77)
endif()

# With the executor's own include path.
set(executor_includes $<TARGET_PROPERTY:clika_executor,INCLUDE_DIRECTORIES>)
add_test(NAME runtime_executor_cannot_include_graph
         COMMAND ${CMAKE_C_COMPILER} -E -xc -I$<JOIN:${executor_includes},$<SEMICOLON>-I> -include runtime/execute/session.h
                 -include graph/ir/ir.h -o /dev/null /dev/null COMMAND_EXPAND_LISTS)
set_tests_properties(runtime_executor_cannot_include_graph PROPERTIES PASS_REGULAR_EXPRESSION "error: '?graph/ir/ir.h")

add_executable(clika-scaling EXCLUDE_FROM_ALL scaling/scaling.c)
target_link_libraries(clika-scaling PRIVATE clika_test_support)

if(CLIKA_SANITIZE)
    set(sanitizer_flag -fsanitize=${CLIKA_SANITIZE})
endif()
add_test(NAME docs_blocks
         COMMAND tests/docs/compile_blocks.sh ${CMAKE_CURRENT_BINARY_DIR}/docs $<TARGET_FILE_DIR:clika> ${CMAKE_C_COMPILER}
                 ${sanitizer_flag}
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND_EXPAND_LISTS)

if(CLIKA_BUILD_TOOLS)
    add_test(NAME docs_operator_table COMMAND tests/docs/operator_table.sh $<TARGET_FILE:operator-table>
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    add_subdirectory(fuzz)
    add_subdirectory(tools)
endif()
