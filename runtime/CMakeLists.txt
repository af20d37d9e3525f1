clika_add_layer(runtime . program threads execute compile trace)
target_link_libraries(clika_runtime PUBLIC clika_graph clika_kernels Threads::Threads)
target_compile_definitions(clika_runtime PRIVATE CLIKA_VERSION="${PROJECT_VERSION}")
