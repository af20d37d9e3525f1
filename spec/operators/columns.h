/* Col2Im, which adds columns back onto the image that their blocks were cut from. Its attributes are window_attrs. */
#pragma once

#include "spec/operators/window.h"

/* How many blocks lie along one of the image's rank axes. */
extent col2im_block_count(const window_attrs *attrs, int32_t axis, int32_t rank, extent image, extent block);
