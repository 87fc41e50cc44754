// Enables cooperative matrices, and defines Element, their component type for INPUT.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

#if INPUT == FLOAT16
#define Element float16_t
#elif INPUT == BFLOAT16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#define Element int8_t
#endif
