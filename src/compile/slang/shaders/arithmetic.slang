// The arithmetic of HLSL that Slang lacks or does otherwise, above all the truncation of vectors and
// matrices. ../hlsl/arithmetic.hpp says when a shader imports this module.

#define INLINE [__unsafeForceInlineEarly]
#define Number __BuiltinArithmeticType
#define Float __BuiltinFloatingPointType
#define Integer __BuiltinIntegerType
#define Bits __BuiltinLogicalType

// Converts each component. A constraint `where T(U) implicit` would overflow Slang's stack.
__intrinsic_op(BuiltinCast) To pumice_convert<To, From>(From value);

// The first K components of a vector. A single component stands for all. This and the next are not
// INLINE, since Slang crashes if it inlines a loop into the value of a `static const`.
vector<T, K> pumice_first<T, let N : int, let K : int>(vector<T, N> whole) {
    vector<T, K> part;
    [ForceUnroll] for (int i = 0; i < K; ++i) part[i] = whole[N == 1 ? 0 : i];
    return part;
}

// The upper left corner of a matrix, of P rows and Q columns.
matrix<T, P, Q> pumice_corner<T, let R : int, let C : int, let P : int, let Q : int>(
    matrix<T, R, C> whole) {
    matrix<T, P, Q> part;
    [ForceUnroll] for (int i = 0; i < P; ++i) part[i] = pumice_first<T, C, Q>(whole[i]);
    return part;
}

// Conversions. Each costs more than several of Slang's own, so that an overload that needs no
// truncation always wins, and less than the 90000 of an explicit one. Nothing is truncated to a
// `bool`, since HLSL takes no vector for a condition.

#define TO_VECTOR(K, N, cost, cost_with_new_type)                                              \
    extension<T> vector<T, K> {                                                                \
        __implicit_conversion(cost) INLINE __init(vector<T, N> whole) {                        \
            this = pumice_first<T, N, K>(whole);                                               \
        }                                                                                      \
        __implicit_conversion(cost_with_new_type) INLINE __init<U>(vector<U, N> whole) {       \
            this = pumice_convert<vector<T, K>, vector<U, K>>(pumice_first<U, N, K>(whole));   \
        }                                                                                      \
    }
TO_VECTOR(3, 4, 10000, 11000)
TO_VECTOR(2, 4, 20000, 21000)
TO_VECTOR(2, 3, 20000, 21000)

#define TO_SCALAR(T)                                                                           \
    extension T {                                                                              \
        __implicit_conversion(40000) INLINE __init<let N : int>(vector<T, N> whole) {          \
            this = whole[0];                                                                   \
        }                                                                                      \
        __implicit_conversion(41000) INLINE __init<U, let N : int>(vector<U, N> whole) {       \
            this = pumice_convert<T, U>(whole[0]);                                             \
        }                                                                                      \
    }
TO_SCALAR(half) TO_SCALAR(float) TO_SCALAR(double)
TO_SCALAR(int16_t) TO_SCALAR(int) TO_SCALAR(int64_t)
TO_SCALAR(uint16_t) TO_SCALAR(uint) TO_SCALAR(uint64_t)

#define FROM(R, C)                                                                             \
    __implicit_conversion(10000) INLINE __init(matrix<T, R, C, L> whole) {                     \
        this = pumice_corner<T, R, C, P, Q>(whole);                                            \
    }                                                                                          \
    __implicit_conversion(11000) INLINE __init<U, let M : int>(matrix<U, R, C, M> whole) {     \
        this = pumice_convert<matrix<T, P, Q>, matrix<U, P, Q>>(                               \
            pumice_corner<U, R, C, P, Q>(whole));                                              \
    }
#define TO_MATRIX(rows, columns, sources)                                                      \
    extension<T, let L : int> matrix<T, rows, columns, L> {                                    \
        static const int P = rows;                                                             \
        static const int Q = columns;                                                          \
        sources                                                                                \
    }
TO_MATRIX(4, 3, FROM(4, 4))
TO_MATRIX(3, 4, FROM(4, 4))
TO_MATRIX(4, 2, FROM(4, 4) FROM(4, 3))
TO_MATRIX(2, 4, FROM(4, 4) FROM(3, 4))
TO_MATRIX(3, 3, FROM(4, 4) FROM(4, 3) FROM(3, 4))
TO_MATRIX(3, 2, FROM(4, 4) FROM(4, 3) FROM(4, 2) FROM(3, 4) FROM(3, 3))
TO_MATRIX(2, 3, FROM(4, 4) FROM(4, 3) FROM(3, 4) FROM(3, 3) FROM(2, 4))
TO_MATRIX(2, 2, FROM(4, 4) FROM(4, 3) FROM(4, 2) FROM(3, 4) FROM(3, 3) FROM(3, 2) FROM(2, 4)
                FROM(2, 3))

// A vector as the index of a structured buffer, whose own subscript is generic.

extension<T, L : IBufferDataLayout> StructuredBuffer<T, L> {
    __subscript(uint index) -> T { INLINE get { return Load(index); } }
}
extension<T, L : IBufferDataLayout> RWStructuredBuffer<T, L> {
    __subscript(uint index) -> T {
        [__NoSideEffect] [nonmutating] __intrinsic_op(rwstructuredBufferGetElementPtr) ref;
    }
}

// Operators and intrinsics, whose operands are cut to the shortest. Without one of these, Slang
// would choose its overload for scalars, and keep one component of each operand. Where the lengths
// are equal, Slang prefers its own overloads, which have fewer generic parameters.

#define SHORTER(N, M) (N == 1 ? M : M == 1 ? N : N < M ? N : M)
#define K SHORTER(N, M)
#define SAME vector<T, K>
#define TRUTHS vector<bool, K>

// The start of a function of two vectors, and the vectors as they are cut.
#define OF_TWO(Kind) __generic<T : Kind, let N : int, let M : int> INLINE
#define TWO (vector<T, N> a, vector<T, M> b)
#define A pumice_first<T, N, K>(a)
#define B pumice_first<T, M, K>(b)

#define ASSIGN(assign, Kind, N, M)                                                             \
    __generic<T : Kind> INLINE                                                                 \
    vector<T, N> operator assign(inout vector<T, N> a, vector<T, M> b) {                       \
        return a assign pumice_first<T, M, N>(b);                                              \
    }
#define OPERATOR(op, assign, Kind)                                                             \
    OF_TWO(Kind) SAME operator op TWO { return A op B; }                                       \
    ASSIGN(assign, Kind, 3, 4) ASSIGN(assign, Kind, 2, 4) ASSIGN(assign, Kind, 2, 3)           \
    __generic<T : Kind, let N : int> INLINE T operator assign(inout T a, vector<T, N> b) {     \
        return a assign b[0];                                                                  \
    }
OPERATOR(+, +=, Number) OPERATOR(-, -=, Number) OPERATOR(*, *=, Number) OPERATOR(/, /=, Number)
OPERATOR(%, %=, Integer) OPERATOR(%, %=, Float)
OPERATOR(&, &=, Bits) OPERATOR(|, |=, Bits) OPERATOR(^, ^=, Bits)

// In `integer *= float`, HLSL converts the product, where Slang would convert the factor.
#define WITH_FLOATS(assign, N, M)                                                              \
    __generic<T : Integer, U : Float> INLINE                                                   \
    vector<T, N> operator assign(inout vector<T, N> a, vector<U, M> b) {                       \
        return a assign pumice_first<U, M, N>(b);                                              \
    }
#define WITH_FLOAT(op, assign)                                                                 \
    __generic<T : Integer, U : Float> INLINE T operator assign(inout T a, U b) {               \
        return a = pumice_convert<T, U>(pumice_convert<U, T>(a) op b);                         \
    }                                                                                          \
    __generic<T : Integer, U : Float, let N : int> INLINE                                      \
    vector<T, N> operator assign(inout vector<T, N> a, vector<U, N> b) {                       \
        let exact = pumice_convert<vector<U, N>, vector<T, N>>(a) op b;                        \
        return a = pumice_convert<vector<T, N>, vector<U, N>>(exact);                          \
    }                                                                                          \
    __generic<T : Integer, U : Float, let N : int> INLINE                                      \
    vector<T, N> operator assign(inout vector<T, N> a, U b) { return a assign vector<U, N>(b); } \
    __generic<T : Integer, U : Float, let N : int> INLINE                                      \
    T operator assign(inout T a, vector<U, N> b) { return a assign b[0]; }                     \
    WITH_FLOATS(assign, 3, 4) WITH_FLOATS(assign, 2, 4) WITH_FLOATS(assign, 2, 3)
WITH_FLOAT(+, +=) WITH_FLOAT(-, -=) WITH_FLOAT(*, *=) WITH_FLOAT(/, /=) WITH_FLOAT(%, %=)

// An `int` that meets a `uint` becomes one, which matters only in a division.
#define WITH_UNSIGNED(op, assign)                                                              \
    INLINE int operator assign(inout int a, uint b) { return a = int(uint(a) op b); }          \
    __generic<let N : int> INLINE                                                              \
    vector<int, N> operator assign(inout vector<int, N> a, vector<uint, N> b) {                \
        return a = vector<int, N>(vector<uint, N>(a) op b);                                    \
    }                                                                                          \
    __generic<let N : int> INLINE vector<int, N> operator assign(inout vector<int, N> a, uint b) { \
        return a assign vector<uint, N>(b);                                                    \
    }
WITH_UNSIGNED(/, /=) WITH_UNSIGNED(%, %=)

#define SHIFT(op)                                                                              \
    __generic<T : Integer, U : Integer, let N : int, let M : int> INLINE                       \
    SAME operator op(vector<T, N> a, vector<U, M> b) { return A op pumice_first<U, M, K>(b); }
SHIFT(<<) SHIFT(>>)

#define COMPARISON(op) OF_TWO(Number) TRUTHS operator op TWO { return A op B; }
COMPARISON(==) COMPARISON(!=) COMPARISON(<) COMPARISON(<=) COMPARISON(>) COMPARISON(>=)

#define EACH(name, Kind) OF_TWO(Kind) SAME name TWO { return name(A, B); }
EACH(atan2, Float) EACH(fmod, Float) EACH(ldexp, Float) EACH(pow, Float) EACH(reflect, Float)
EACH(step, Float) EACH(min, Float) EACH(min, Integer) EACH(max, Float) EACH(max, Integer)
OF_TWO(Float) SAME refract(vector<T, N> a, vector<T, M> b, T ratio) { return refract(A, B, ratio); }

#define SUM(name, Kind) OF_TWO(Kind) T name TWO { return name(A, B); }
SUM(dot, Float) SUM(dot, Integer) SUM(mul, Float) SUM(mul, Integer) SUM(distance, Float)

#define J SHORTER(K, O)
#define OF_THREE(name, Kind)                                                                   \
    __generic<T : Kind, let N : int, let M : int, let O : int> INLINE                          \
    vector<T, J> name(vector<T, N> a, vector<T, M> b, vector<T, O> c) {                        \
        return name(pumice_first<T, N, J>(a), pumice_first<T, M, J>(b),                        \
                    pumice_first<T, O, J>(c));                                                 \
    }
OF_THREE(clamp, Float) OF_THREE(clamp, Integer) OF_THREE(mad, Float) OF_THREE(mad, Integer)
OF_THREE(faceforward, Float) OF_THREE(fma, Float) OF_THREE(lerp, Float) OF_THREE(smoothstep, Float)

__generic<T, let N : int, let M : int, let O : int> INLINE
vector<T, J> select(vector<bool, N> condition, vector<T, M> a, vector<T, O> b) {
    return select(pumice_first<bool, N, J>(condition), pumice_first<T, M, J>(a),
                  pumice_first<T, O, J>(b));
}

// A product cuts the inner dimension.
#define PRODUCTS(Kind)                                                                         \
    INLINE vector<T, R> mul<T : Kind, let R : int, let N : int, let M : int>(                  \
        matrix<T, R, N> a, vector<T, M> b) {                                                   \
        return mul(pumice_corner<T, R, N, R, K>(a), pumice_first<T, M, K>(b));                 \
    }                                                                                          \
    INLINE vector<T, C> mul<T : Kind, let N : int, let M : int, let C : int>(                  \
        vector<T, N> a, matrix<T, M, C> b) {                                                   \
        return mul(pumice_first<T, N, K>(a), pumice_corner<T, M, C, K, C>(b));                 \
    }                                                                                          \
    INLINE matrix<T, R, C> mul<T : Kind, let R : int, let N : int, let M : int, let C : int>(  \
        matrix<T, R, N> a, matrix<T, M, C> b) {                                                \
        return mul(pumice_corner<T, R, N, R, K>(a), pumice_corner<T, M, C, K, C>(b));          \
    }
PRODUCTS(Float) PRODUCTS(Integer)

#define ON_MATRICES(op, assign)                                                                \
    __generic<T : Number, let R : int, let N : int, let P : int, let M : int> INLINE           \
    matrix<T, SHORTER(R, P), K> operator op(matrix<T, R, N> a, matrix<T, P, M> b) {            \
        return pumice_corner<T, R, N, SHORTER(R, P), K>(a)                                     \
            op pumice_corner<T, P, M, SHORTER(R, P), K>(b);                                    \
    }                                                                                          \
    __generic<T : Number, let R : int, let N : int, let P : int, let M : int, let L : int>     \
    INLINE matrix<T, R, N> operator assign(inout matrix<T, R, N, L> a, matrix<T, P, M> b) {    \
        static_assert(P >= R && M >= N, "a matrix cannot be assigned a smaller one");          \
        return a assign pumice_corner<T, P, M, R, N>(b);                                       \
    }
ON_MATRICES(+, +=) ON_MATRICES(-, -=) ON_MATRICES(*, *=) ON_MATRICES(/, /=)

// Slang evaluates only one side of `?:`, so these have no body, and rely on the conversions.
// Their rank leaves sides of one length to Slang's own.
[OverloadRank(-1)] __intrinsic_op(select)
vector<T, 3> operator?:<T>(bool condition, vector<T, 3> a, vector<T, 3> b);
[OverloadRank(-1)] __intrinsic_op(select)
vector<T, 2> operator?:<T>(bool condition, vector<T, 2> a, vector<T, 2> b);

// Slang crashes on `dst`, and its `msad4` compares other bytes than Direct3D does.

INLINE float4 dst(float4 a, float4 b) { return float4(1, a.y * b.y, a.z, b.w); }

uint4 pumice_msad4(uint reference, uint2 source, uint4 sums) {
    for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
            int wanted = (reference >> 8 * j) & 255;
            int found = (source[(i + j) / 4] >> 8 * ((i + j) % 4)) & 255;
            if (wanted != 0) sums[i] += abs(wanted - found);
        }
    }
    return sums;
}
