clika_add_layer(kernels . elements movement products windows operators)
target_link_libraries(clika_kernels PUBLIC clika_spec PRIVATE PkgConfig::OPENBLAS)

# Compiles the sources in FOLDERS over simd/isa/<isa>.h. Only these objects get the instruction set's OPTIONS.
function(clika_add_instruction_set isa)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;OPTIONS")
    clika_add_layer(simd_${isa} ${arg_FOLDERS})
    target_link_libraries(clika_simd_${isa} PRIVATE clika_spec)
    target_compile_definitions(clika_simd_${isa} PRIVATE SIMD_ISA_HEADER="kernels/simd/isa/${isa}.h")
    target_compile_options(clika_simd_${isa} PRIVATE ${arg_OPTIONS})
    if(CLIKA_SANITIZE)
        target_compile_definitions(clika_simd_${isa} PRIVATE SIMD_SANITIZED)
    endif()
    # Tracing every comparison of an inner loop would take most of a fuzzer's time.
    if(CLIKA_SANITIZE MATCHES fuzzer)
        target_compile_options(clika_simd_${isa} PRIVATE -fno-sanitize-coverage=trace-cmp)
    endif()
endfunction()

clika_add_instruction_set(portable FOLDERS simd)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(avx2_options -mavx2 -mfma -mf16c)
    clika_add_instruction_set(avx2 FOLDERS simd simd/tuned simd/vnni OPTIONS ${avx2_options})
    clika_add_instruction_set(avx512 FOLDERS simd simd/tuned simd/bf16 simd/vnni
                              OPTIONS ${avx2_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    set_source_files_properties(simd/bf16/gemm.c PROPERTIES COMPILE_OPTIONS -mavx512bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    clika_add_instruction_set(neon FOLDERS simd simd/tuned)
endif()

# On x86, gcc does not interleave independent chains of arithmetic unless it is asked to.
# clang-tidy reads the sanitized build's flags, and does not know these.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CLIKA_SANITIZE)
    set_source_files_properties(simd/tuned/epilogue.c simd/tuned/windows.c simd/attention.c
                                PROPERTIES COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
endif()
