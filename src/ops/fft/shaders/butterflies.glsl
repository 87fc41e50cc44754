// Forward transforms of 2, 4, 8 and 16 points in registers, with inputs and outputs in order.

#if DOUBLE
const R SQRT_HALF = 0.70710678118654752440lf;
const C ROOT_16 = C(0.92387953251128675613lf, -0.38268343236508977173lf);
#else
const R SQRT_HALF = 0.70710678118654752440;
const C ROOT_16 = C(0.92387953251128675613, -0.38268343236508977173);
#endif

C times_root_8(C a) { return C(a.x + a.y, a.y - a.x) * SQRT_HALF; }

void transform_4(inout C a, inout C b, inout C c, inout C d) {
    const C even_sum = a + c, even_difference = a - c;
    const C odd_sum = b + d, odd_difference = times_minus_i(b - d);
    a = even_sum + odd_sum;
    b = even_difference + odd_difference;
    c = even_sum - odd_sum;
    d = even_difference - odd_difference;
}

void butterfly(inout C v[2]) { v = C[2](v[0] + v[1], v[0] - v[1]); }

void butterfly(inout C v[4]) { transform_4(v[0], v[1], v[2], v[3]); }

void butterfly(inout C v[8]) {
    transform_4(v[0], v[2], v[4], v[6]);
    transform_4(v[1], v[3], v[5], v[7]);
    v[3] = times_root_8(v[3]);
    v[5] = times_minus_i(v[5]);
    v[7] = times_minus_i(times_root_8(v[7]));
    v = C[8](v[0] + v[1], v[2] + v[3], v[4] + v[5], v[6] + v[7],
             v[0] - v[1], v[2] - v[3], v[4] - v[5], v[6] - v[7]);
}

void butterfly(inout C v[16]) {
    transform_4(v[0], v[4], v[8], v[12]);
    transform_4(v[1], v[5], v[9], v[13]);
    transform_4(v[2], v[6], v[10], v[14]);
    transform_4(v[3], v[7], v[11], v[15]);
    // Point 4 * k + i is multiplied by ROOT_16 to the power k * i.
    const C cubed = -ROOT_16.yx;
    v[5] = times(v[5], ROOT_16);
    v[6] = times_root_8(v[6]);
    v[7] = times(v[7], cubed);
    v[9] = times_root_8(v[9]);
    v[10] = times_minus_i(v[10]);
    v[11] = times_minus_i(times_root_8(v[11]));
    v[13] = times(v[13], cubed);
    v[14] = times_minus_i(times_root_8(v[14]));
    v[15] = times(v[15], -ROOT_16);
    transform_4(v[0], v[1], v[2], v[3]);
    transform_4(v[4], v[5], v[6], v[7]);
    transform_4(v[8], v[9], v[10], v[11]);
    transform_4(v[12], v[13], v[14], v[15]);
    v = C[16](v[0], v[4], v[8], v[12], v[1], v[5], v[9], v[13],
              v[2], v[6], v[10], v[14], v[3], v[7], v[11], v[15]);
}
