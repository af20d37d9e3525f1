add_subdirectory(kernels)
clika_add_tool(clika-bench command)
clika_publish_headers(clika-bench)
