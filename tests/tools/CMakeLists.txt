# The suites of this folder are made one level up, like all others.
add_library(clika_tool_harness STATIC harness.c)
target_link_libraries(clika_tool_harness PUBLIC clika_test_support clika_tool_common)
target_compile_definitions(clika_tool_harness PRIVATE CLIKA_TOOL_FOLDER="$<TARGET_FILE_DIR:clika-run>")
add_dependencies(clika_tool_harness clika-run clika-bench clika-inspect)

file(GLOB tool_suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source ${tool_suites})
    string(REGEX REPLACE "test_(.*)\\.c" "tools_\\1" suite ${source})
    target_link_libraries(${suite} PRIVATE clika_tool_harness)
endforeach()

target_sources(tools_bench PRIVATE ${PROJECT_SOURCE_DIR}/bench/command/timing.c)
target_include_directories(tools_bench PRIVATE $<TARGET_PROPERTY:clika-bench,INCLUDE_DIRECTORIES>)

add_test(NAME example_digits COMMAND example-digits ${PROJECT_SOURCE_DIR}/tools/examples/digits/digits.onnx)
set_tests_properties(example_digits PROPERTIES PASS_REGULAR_EXPRESSION "That is a 3 .*extent 17 is outside 1..16\n$")
