# The executor runs plain data. It does not link clika_graph, so including a header of graph/ does not compile.
clika_add_layer(executor . program threads execute)
target_link_libraries(clika_executor PUBLIC clika_kernels Threads::Threads)
target_compile_definitions(clika_executor PRIVATE CLIKA_VERSION="${PROJECT_VERSION}")

clika_add_layer(runtime bound cache compile trace)
target_link_libraries(clika_runtime PUBLIC clika_executor clika_graph)
clika_spare_layer(runtime)
clika_spare_layer(executor)
