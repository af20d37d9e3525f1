add_library(clika_fuzz_targets STATIC model_target.c mutate.c targets.c)
target_link_libraries(clika_fuzz_targets PUBLIC clika_test_support clika_tool_common)
target_link_libraries(fuzz_short_round PRIVATE clika_fuzz_targets)

# Only clang can link this, so tools/dev/fuzz asks for it by name.
add_executable(clika-fuzz EXCLUDE_FROM_ALL libfuzzer.c)
target_link_libraries(clika-fuzz PRIVATE clika_fuzz_targets)
target_link_options(clika-fuzz PRIVATE -fsanitize=fuzzer)
