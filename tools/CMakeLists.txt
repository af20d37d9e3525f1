pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

# The tools see the public header and these internals. An include of any other does not compile.
add_library(clika_for_tools INTERFACE)
target_include_directories(clika_for_tools INTERFACE ${PROJECT_SOURCE_DIR}/spec/include)
target_link_libraries(clika_for_tools INTERFACE $<LINK_ONLY:clika_internal>)
clika_publish_only(clika_for_tools
    graph/onnx/value_proto.h
    graph/text/print.h
    runtime/compile/observed.h
    spec/admission/specs.h
    spec/base/arena.h
    spec/base/integers.h
    spec/base/map.h
    spec/text/spelling.h
    spec/text/utf8.h
    spec/types/packed.h
    spec/types/tensor.h)

file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(clika_tool_common STATIC ${common_sources})
clika_publish_headers(clika_tool_common)
target_link_libraries(clika_tool_common PUBLIC clika_for_tools PkgConfig::JANSSON)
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
# It is not installed, and prints the schemas.
target_link_libraries(operator-table PRIVATE clika_internal)
add_subdirectory(examples)
