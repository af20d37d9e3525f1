string(TOUPPER "${CMAKE_SYSTEM_PROCESSOR}" processor)
string(REPLACE AMD64 X86_64 processor "${processor}")
string(REPLACE ARM64 AARCH64 processor "${processor}")

# Skylake and its kin do not cache the decoded form of a jump that ends on or crosses a 32-byte boundary. One such jump
# in a product's inner loop costs it a quarter of its speed.
if(processor STREQUAL X86_64 AND NOT CLIKA_SANITIZE)
    add_compile_options($<$<C_COMPILER_ID:GNU>:-Wa$<COMMA>-mbranches-within-32B-boundaries>
                        $<$<C_COMPILER_ID:Clang>:-mbranches-within-32B-boundaries>)
endif()

clika_add_layer(kernels . elements movement products recurrent windows winograd operators)
target_link_libraries(clika_kernels PUBLIC clika_spec)
# Only its header: products/openblas.c loads the library.
target_include_directories(clika_kernels SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIRS})

# Makes clika_simd_<name> from the sources in some folders, over simd/isa/<isa>.h. Only these objects get the flags.
function(clika_add_simd name isa flags)
    clika_add_layer(simd_${name} ${ARGN})
    target_link_libraries(clika_simd_${name} PRIVATE clika_spec)
    target_compile_definitions(clika_simd_${name} PRIVATE SIMD_ISA_HEADER="kernels/simd/isa/${isa}.h")
    separate_arguments(flags)
    target_compile_options(clika_simd_${name} PRIVATE ${flags})
    if(CLIKA_SANITIZE)
        target_compile_definitions(clika_simd_${name} PRIVATE SIMD_SANITIZED)
    endif()
    # Tracing every comparison of an inner loop would take most of a fuzzer's time.
    if(CLIKA_SANITIZE MATCHES fuzzer)
        target_compile_options(clika_simd_${name} PRIVATE -fno-sanitize-coverage=trace-cmp)
    endif()
endfunction()

clika_add_simd(portable portable "" simd)
clika_spare_layer(simd_portable)

set(word "([a-z0-9_]+)")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS instruction_sets.inc)
file(STRINGS instruction_sets.inc rows REGEX ", ${processor}, ")
foreach(row IN LISTS rows)
    if(row MATCHES "^INSTRUCTION_SET\\(${word}, .*\"(.*)\"\\)$")
        set(isa ${CMAKE_MATCH_1})
        set(${isa}_flags "${CMAKE_MATCH_2}")
        clika_add_simd(${isa} ${isa} "${${isa}_flags}" simd simd/tuned)
        set_property(GLOBAL APPEND PROPERTY CLIKA_INSTRUCTION_SETS ${isa})
    elseif(row MATCHES "^VARIANT\\(${word}, ${word}, .*\"(.*)\"\\)$")
        set(isa ${CMAKE_MATCH_1})
        clika_add_simd(${isa}_${CMAKE_MATCH_2} ${isa} "${${isa}_flags} ${CMAKE_MATCH_3}" simd/${CMAKE_MATCH_2})
    else()
        message(FATAL_ERROR "instruction_sets.inc: cannot read ${row}")
    endif()
endforeach()

# On x86, gcc does not interleave independent chains of arithmetic unless it is asked to.
# clang-tidy reads the sanitized build's flags, and does not know these.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CLIKA_SANITIZE)
    set_source_files_properties(simd/tuned/epilogue.c simd/tuned/depthwise.c simd/tuned/winograd.c simd/attention.c
                                PROPERTIES COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
endif()
