// Returns the bits of the nearest float16, with ties to even. packHalf2x16 may truncate instead,
// and on SwiftShader it turns infinity into NaN and sets a bit of the other half.
uint float16_bits(float value) {
    const uint bits = floatBitsToUint(value), magnitude = bits & 0x7FFFFFFFu;
    const uint normal = (magnitude - 0x38000000u + 0xFFFu + (magnitude >> 13 & 1u)) >> 13;
    // A subnormal is rounded in integers too, since lavapipe at 16 lanes has a wrong roundEven.
    const uint mantissa = magnitude & 0x7FFFFFu | 0x800000u;
    const uint shift = 126u - clamp(magnitude >> 23, 101u, 112u);
    const uint subnormal = (mantissa + (1u << shift - 1u) - 1u + (mantissa >> shift & 1u)) >> shift;
    const uint number = mix(min(normal, 0x7C00u), subnormal, magnitude < 0x38800000u);
    return (bits >> 16 & 0x8000u) | mix(number, 0x7E00u, magnitude > 0x7F800000u);
}
