pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(clika_tool_common STATIC ${common_sources})
clika_publish_headers(clika_tool_common)
target_link_libraries(clika_tool_common PUBLIC clika_internal PkgConfig::JANSSON)
# Flag readers share one signature, and few need all of it.
target_compile_options(clika_tool_common PUBLIC -Wno-unused-parameter)

# Makes the executable `name` from the sources in `folder`.
function(clika_add_tool name folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE clika_tool_common)
endfunction()

clika_add_tool(clika-run run)
clika_add_tool(clika-inspect inspect)
clika_add_tool(operator-table operator_table)
add_subdirectory(examples)
