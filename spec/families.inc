/* The operator families: FAMILY(schemas, kernels), in order of name. Each table ends with an empty row. */
FAMILY(product_schemas, product_kernels)
FAMILY(view_schemas, view_kernels)
