// Keeps the compiler from taking this header from an installed ROCm.
// cppcheck-suppress preprocessorErrorDirective
#error "the host target lacks half precision (hip/hip_fp16.h)"
