# Compiler settings and dependencies for everything in this project.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Inside a project that sets no build type, the kernels would otherwise not be optimized at all.
add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")
add_compile_definitions(_GNU_SOURCE)
# gcc and clang contract a * b + c differently by default, so kernels ask for each fused multiply-add by name.
add_compile_options(-ffp-contract=off -fno-math-errno)
# Table rows leave out the fields that they do not need.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers)

# objcopy cannot hide the static archive's symbols in link-time bytecode.
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION OR CMAKE_C_FLAGS MATCHES -flto)
    add_compile_options(-fno-lto)
endif()

if(CLIKA_WERROR)
    add_compile_options(-Werror)
endif()

if(CLIKA_SANITIZE)
    add_compile_options(-fsanitize=${CLIKA_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${CLIKA_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED openblas)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
