// Keeps the compiler from taking this header from an installed ROCm.
// cppcheck-suppress preprocessorErrorDirective
#error "the host target lacks 8-bit floating point (hip/hip_fp8.h)"
