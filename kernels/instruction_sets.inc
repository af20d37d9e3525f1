/* The instruction sets with tuned kernels, fastest first. kernel_set.c includes this and CMakeLists.txt reads it, so
 * each row is one line. `runs` is a function in cpu.c, and only that row's objects get its compiler flags.
 *
 * INSTRUCTION_SET(name, processor, runs, flags) compiles simd/ and simd/tuned/ over simd/isa/<name>.h.
 * VARIANT(set, name, processor, runs, flags) compiles simd/<name>/ as that set is, with further flags. Where it runs,
 * its SIMD_NAME(install_<name>) replaces some of the set's kernels, and later rows have the last word. */

INSTRUCTION_SET(avx512, X86_64, cpu_has_avx512, "-mavx2 -mfma -mf16c -mavx512f -mavx512bw -mavx512dq -mavx512vl")
VARIANT(avx512, vnni, X86_64, cpu_has_avx512_vnni, "")
VARIANT(avx512, bf16, X86_64, cpu_has_avx512_bf16, "-mavx512bf16")

INSTRUCTION_SET(avx2, X86_64, cpu_has_avx2, "-mavx2 -mfma -mf16c")
VARIANT(avx2, vnni, X86_64, cpu_has_avx_vnni, "")

INSTRUCTION_SET(neon, AARCH64, cpu_has_neon, "")
VARIANT(neon, dot, AARCH64, cpu_has_neon_dot, "-march=armv8.2-a+dotprod")
