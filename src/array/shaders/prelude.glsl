// Goes before the routines in every generated kernel. library.cpp defines HAS_ and a feature's name
// if the device has that feature, and WIDEST_FLOAT, ON_CPU and NVIDIA_DRIVER.

#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require
#ifdef HAS_shaderInt64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif

// glslang keeps one width for each execution mode. Subnormals are asked for in float32, where GPUs
// flush them by default, and the other two modes in the kernel's widest float.
#ifdef HAS_shaderDenormPreserveFloat32
spirv_execution_mode(capabilities = [4464], 4459, 32);
#endif
#if WIDEST_FLOAT == 32 && defined(HAS_shaderSignedZeroInfNanPreserveFloat32) || \
    WIDEST_FLOAT == 64 && defined(HAS_shaderSignedZeroInfNanPreserveFloat64)
spirv_execution_mode(capabilities = [4466], 4461, WIDEST_FLOAT);
#endif
#if WIDEST_FLOAT == 32 && defined(HAS_shaderRoundingModeRTEFloat32) || \
    WIDEST_FLOAT == 64 && defined(HAS_shaderRoundingModeRTEFloat64)
spirv_execution_mode(capabilities = [4467], 4462, WIDEST_FLOAT);
#endif

// NVIDIA_DRIVER is the major version of NVIDIA's own driver, and 0 for any other.
#define ON_NVIDIA (NVIDIA_DRIVER > 0)

// Whether the device's own arithmetic may take a subnormal number for zero. With the modes above,
// NVIDIA keeps float32 subnormals in + - * and /, but not in comparisons, conversions or fma().
#ifdef HAS_shaderDenormPreserveFloat32
#define FLUSHES_f32 false
#else
#define FLUSHES_f32 true
#endif
#define FLUSHES_f64 (!ON_NVIDIA)

// Whether the driver's division is known to be that of IEEE 754 for all operands. A CPU's division
// and square root are too, except that they may flush.
#define DIVIDES_f32 (NVIDIA_DRIVER >= 580)
#define DIVIDES_f64 ON_NVIDIA

// MAD is a * b + c. Vulkan lets fma() round once or twice, so only a device that is known to round
// once uses it. Elsewhere the two operations are `precise`, which fma() cannot be.
#define FUSED ON_NVIDIA
#if FUSED
#define MAD(a, b, c) fma(a, b, c)
#else
#define MAD(a, b, c) ((a) * (b) + (c))
#endif

// The high word of a float holds its sign, its exponent from bit SHIFT on, and the first bits of
// its fraction. Routines work on that word, so that float64 needs no 64-bit integers.
#define SIGN 0x80000000u
#define SHIFT_f32 23
#define SHIFT_f64 20
#define BIAS_f32 127
#define BIAS_f64 1023
#define DIGITS_f32 24
#define DIGITS_f64 53
#define HIGH_f32(v) floatBitsToUint(v)
#define HIGH_f64(v) unpackDouble2x32(v).y
#define LOW_f32(v) floatBitsToUint(v)
#define LOW_f64(v) unpackDouble2x32(v).x
#define WITH_HIGH_f32(v, word) uintBitsToFloat(word)
#define WITH_HIGH_f64(v, word) packDouble2x32(uvec2(unpackDouble2x32(v).x, word))

// MAGNITUDE is the high word without the sign, with its last bit set if a low word is not zero. It
// compares with WORD(n), the magnitude of 2^n, as the numbers do, and puts NaN above INFINITE.
#define MAGNITUDE_f32(v) (floatBitsToUint(v) & ~SIGN)
#define MAGNITUDE_f64(v) (HIGH_f64(v) & ~SIGN | min(unpackDouble2x32(v).x, 1u))
#define WORD_f32(n) (uint((n) + BIAS_f32) << SHIFT_f32)
#define WORD_f64(n) (uint((n) + BIAS_f64) << SHIFT_f64)
#define NORMAL_f32 0x00800000u
#define NORMAL_f64 0x00100000u
#define INFINITE_f32 0x7F800000u
#define INFINITE_f64 0x7FF00000u

// TWO_TO is 2^n, and TIMES_TWO_TO is v * 2^n. Operands and results must be normal numbers.
#define TIMES_TWO_TO_f32(v, n) WITH_HIGH_f32(v, HIGH_f32(v) + (uint(n) << SHIFT_f32))
#define TIMES_TWO_TO_f64(v, n) WITH_HIGH_f64(v, HIGH_f64(v) + (uint(n) << SHIFT_f64))
#define TWO_TO_f32(n) uintBitsToFloat(WORD_f32(n))
#define TWO_TO_f64(n) packDouble2x32(uvec2(0u, WORD_f64(n)))

#define LN2 0.69314718055994531LF
#define INF_f32 uintBitsToFloat(INFINITE_f32)
#define INF_f64 packDouble2x32(uvec2(0u, INFINITE_f64))
#define NAN_f32 uintBitsToFloat(0x7FC00000u)
#define NAN_f64 packDouble2x32(uvec2(0u, 0x7FF80000u))

// The unsigned type and the number of bits of each integer type.
#define UNSIGNED_i32 uint
#define UNSIGNED_u32 uint
#define UNSIGNED_i64 uint64_t
#define UNSIGNED_u64 uint64_t
#define WIDTH_i32 32
#define WIDTH_u32 32
#define WIDTH_i64 64
#define WIDTH_u64 64
