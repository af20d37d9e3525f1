/* Preloaded, it makes CPUID report AVX2 and nothing newer, so that every engine in the process picks its AVX2 code. */
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define FEATURE_LEAF 7
/* The bits of AVX-512 and AMX in its first subleaf. */
#define NEWER_IN_EBX 0xdc230000U
#define NEWER_IN_ECX 0x00005842U
#define NEWER_IN_EDX 0x03c0010cU

static const unsigned char cpuid_instruction[] = {0x0f, 0xa2};

/* Where it is not allowed, CPUID raises SIGSEGV. New threads inherit the setting. */
static long allow_cpuid(int allowed)
{
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed);
}

static void answer_cpuid(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const void *code = NULL;
    memcpy((void *)&code, &registers[REG_RIP], sizeof code);
    if (info->si_code != SI_KERNEL || memcmp(code, cpuid_instruction, sizeof cpuid_instruction) != 0) {
        signal(number, SIG_DFL); /* a real fault, which now happens again */
        return;
    }
    unsigned leaf = (unsigned)registers[REG_RAX];
    unsigned subleaf = (unsigned)registers[REG_RCX];
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, eax, ebx, ecx, edx);
    allow_cpuid(0);
    if (leaf == FEATURE_LEAF && subleaf == 0) {
        ebx &= ~NEWER_IN_EBX;
        ecx &= ~NEWER_IN_ECX;
        edx &= ~NEWER_IN_EDX;
    } else if (leaf == FEATURE_LEAF && subleaf == 1) { /* AVX-VNNI, bf16 and AVX10 */
        eax = 0;
        edx = 0;
    }
    registers[REG_RAX] = eax;
    registers[REG_RBX] = ebx;
    registers[REG_RCX] = ecx;
    registers[REG_RDX] = edx;
    registers[REG_RIP] += sizeof cpuid_instruction;
}

__attribute__((constructor)) static void trap_cpuid(void)
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx512f"))
        return;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0) != 0) {
        perror("this CPU cannot trap CPUID");
        _exit(1);
    }
}
