/* The operator families: FAMILY(schemas, kernels), in order of name. Each table ends with an empty row. */
FAMILY(view_schemas, view_kernels)
