# llama.cpp's libraries, built for this CPU from LLAMA_SOURCE, behind the few calls of peer.c.
cmake_minimum_required(VERSION 3.18)
project(llama_peer C CXX)

set(BUILD_SHARED_LIBS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(GGML_NATIVE ON)
set(GGML_CCACHE OFF)
add_subdirectory(${LLAMA_SOURCE} llama.cpp EXCLUDE_FROM_ALL)

# Most of the build's time would go to code that only loads files or sets up other models. It is not optimized, and the
# kernels and whatever else runs for each token are.
target_compile_options(llama PRIVATE -O0)
set_target_properties(llama PROPERTIES UNITY_BUILD_BATCH_SIZE 80)
file(GLOB core ${LLAMA_SOURCE}/src/*.cpp)
set_source_files_properties(${core} TARGET_DIRECTORY llama PROPERTIES SKIP_UNITY_BUILD_INCLUSION OFF)
set(clashing_names llama-kv-cache-dsv4.cpp models/modern-bert.cpp)
list(TRANSFORM clashing_names PREPEND ${LLAMA_SOURCE}/src/)
set_source_files_properties(${clashing_names} TARGET_DIRECTORY llama PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(per_token llama-batch.cpp llama-context.cpp llama-graph.cpp llama-kv-cache.cpp)
list(TRANSFORM per_token PREPEND ${LLAMA_SOURCE}/src/)
set_source_files_properties(${per_token} TARGET_DIRECTORY llama PROPERTIES COMPILE_OPTIONS -O1 SKIP_UNITY_BUILD_INCLUSION ON)

set(untimed gguf.cpp ggml-opt.cpp ggml-backend-meta.cpp ggml-backend-reg.cpp)
list(TRANSFORM untimed PREPEND ${LLAMA_SOURCE}/ggml/src/)
set_source_files_properties(${untimed} TARGET_DIRECTORY ggml PROPERTIES COMPILE_OPTIONS -O0)

add_library(llama_peer MODULE peer.c)
target_link_libraries(llama_peer PRIVATE llama)
target_link_options(llama_peer PRIVATE LINKER:--exclude-libs,ALL)
