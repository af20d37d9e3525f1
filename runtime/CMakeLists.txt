clika_add_layer(runtime .)
target_link_libraries(clika_runtime PUBLIC clika_graph clika_kernels Threads::Threads)
target_compile_definitions(clika_runtime PRIVATE CLIKA_VERSION="${PROJECT_VERSION}")

get_property(objects GLOBAL PROPERTY CLIKA_OBJECTS)
set(dependencies PkgConfig::OPENBLAS PkgConfig::PROTOBUF_C Threads::Threads m)

# Everything, internal symbols included, for the tools and the tests.
add_library(clika_internal STATIC ${objects})
target_link_libraries(clika_internal PUBLIC clika_runtime ${dependencies})

add_library(clika SHARED ${objects})
target_include_directories(clika PUBLIC ${PROJECT_SOURCE_DIR}/spec/include)
target_link_libraries(clika PRIVATE ${dependencies})
