// Keeps the compiler from taking this header from an installed ROCm.
// cppcheck-suppress preprocessorErrorDirective
#error "the host target lacks run-time compilation (hip/hiprtc.h)"
