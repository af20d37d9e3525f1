#include "kernels/kernel.h"

#include <string.h>

#include "spec/schema.h"

/* Handing work to another core costs about a microsecond, and moves its data between caches. */
enum { MIN_PARALLEL_CYCLES = 20000, MIN_RANGE_CYCLES = 5000, RANGES_PER_WORKER = 8 };

#define FAMILY(schemas, kernels) extern const op_kernel kernels[];
#include "spec/families.inc"
#undef FAMILY

/* For an operator whose schema names its activation, and which has no row of its own. */
extern const op_kernel any_activation_kernel;

static const op_kernel *const families[] = {
#define FAMILY(schemas, kernels) kernels,
#include "spec/families.inc"
#undef FAMILY
};

const op_kernel *find_kernel(const char *name)
{
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (const op_kernel *kernel = families[family]; kernel->name; kernel++) {
            if (kernel->name[0] == name[0] && strcmp(kernel->name, name) == 0)
                return kernel;
        }
    }
    const op_schema *schema = find_schema(name);
    return schema && schema->activation ? &any_activation_kernel : NULL;
}

void parallel_for(const kernel_call *call, int64_t count, int64_t item_cost, parallel_task task, void *context)
{
    if (count <= 0)
        return;
    item_cost = max_i64(item_cost, 1);
    int64_t threads = call->workers->count;
    if (threads == 1 || count == 1 || saturating_mul(count, item_cost) < MIN_PARALLEL_CYCLES) {
        task(context, 0, count, 0);
        return;
    }
    int64_t grain = max_i64(ceil_div(MIN_RANGE_CYCLES, item_cost), count / (threads * RANGES_PER_WORKER));
    call->workers->run(call->workers, count, grain, task, context);
}
