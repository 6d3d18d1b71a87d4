// Keeps the compiler from taking this header from an installed ROCm.
// cppcheck-suppress preprocessorErrorDirective
#error "the host target lacks HIP's complex numbers (hip/hip_complex.h)"
