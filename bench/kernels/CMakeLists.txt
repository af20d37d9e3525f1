add_executable(clika-bench-gemm gemm.c)
target_link_libraries(clika-bench-gemm PRIVATE clika_internal)

# The ceiling is measured with the flags of each instruction set that has tuned kernels.
get_property(instruction_sets GLOBAL PROPERTY CLIKA_INSTRUCTION_SETS)
foreach(isa IN LISTS instruction_sets)
    add_library(clika_ceiling_${isa} OBJECT ceiling.c)
    foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
        set_property(TARGET clika_ceiling_${isa} PROPERTY ${property} $<TARGET_PROPERTY:clika_simd_${isa},${property}>)
    endforeach()
    target_link_libraries(clika-bench-gemm PRIVATE clika_ceiling_${isa})
endforeach()
