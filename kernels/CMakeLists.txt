clika_add_layer(kernels . operators)
target_link_libraries(clika_kernels PUBLIC clika_spec PRIVATE PkgConfig::OPENBLAS)
