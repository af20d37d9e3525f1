clika_add_layer(graph . onnx expansions rewrites)
target_link_libraries(clika_graph PUBLIC clika_spec PRIVATE PkgConfig::PROTOBUF_C)
