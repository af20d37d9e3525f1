/* Files that people mistake for an ONNX model. */
#pragma once

#include <clika/clika.h>

/* What bytes that did not load are instead, and what to do about it. NULL when they could be ONNX. */
const char *describe_near_miss(clika_string bytes);
bool is_lfs_pointer(clika_string bytes);
