/* Products of blocks of codes, with no more than the instruction set itself. */
#include "kernels/simd/tuned/block_panel.h"

void SIMD_NAME(install_blocks)(kernel_set *set);

void SIMD_NAME(install_blocks)(kernel_set *set)
{
    install_block_kernels(set);
}
