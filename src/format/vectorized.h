// PARKA_VECTORIZED compiles a function a second time for AVX2, and the loader chooses between them.
#pragma once

// The loader does so before ThreadSanitizer has started, which would crash.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define PARKA_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define PARKA_VECTORIZED
#endif
