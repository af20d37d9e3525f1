clika_add_layer(graph model onnx ir builder trees expansions rewriter rewrites passes demand text)
target_link_libraries(clika_graph PUBLIC clika_spec PkgConfig::PROTOBUF_C)

find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
    OUTPUT ${generated}/clika_onnx.pb-c.c ${generated}/clika_onnx.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${generated} clika_onnx.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/onnx
    DEPENDS onnx/clika_onnx.proto
    VERBATIM)
target_sources(clika_graph PRIVATE ${generated}/clika_onnx.pb-c.c)
set_source_files_properties(${generated}/clika_onnx.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(clika_graph SYSTEM PUBLIC ${generated})

clika_spare_layer(graph)
# These do walk weights.
set_source_files_properties(demand/margins.c rewrites/precision.c rewrites/products.c
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# These only handle nodes, and no run passes through them.
file(GLOB compact_sources builder/*.c expansions/*.c passes/*.c rewriter/*.c text/*.c)
set_source_files_properties(${compact_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
