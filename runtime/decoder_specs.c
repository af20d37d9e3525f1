#include "spec/error.h"

clika_status clika_generate_kv_input_specs(const clika_model *model, clika_range past, clika_range step,
                                           int64_t max_total, clika_specs **specs, clika_error *error)
{
    (void)model, (void)past, (void)step, (void)max_total, (void)specs;
    return error_set(error, CLIKA_UNSUPPORTED, "decoder specs are not supported");
}
