// Keeps the compiler from taking this header from an installed ROCm.
// cppcheck-suppress preprocessorErrorDirective
#error "the host target lacks the OCP floating-point formats (hip/hip_ext_ocp.h)"
