// The amdgcn instructions that only pass time, as macros of the GNU assembler. Each is one `nop`,
// so that its line has code for a breakpoint. Any other instruction is the assembler's error.
#pragma once

// Clang assembles each `asm` statement by itself, so there these too are errors.
#ifndef __clang__
// With link-time optimisation several files reach the assembler as one.
__asm__(".ifndef .amdgcn.gfx_generation_number\n"
        ".set .amdgcn.gfx_generation_number, 9\n"
        ".irp name, s_nop, s_sleep, s_setprio, s_waitcnt\n"
        ".macro \\name operands:vararg\n"
        "nop\n"
        ".endm\n"
        ".endr\n"
        ".endif");
#endif
