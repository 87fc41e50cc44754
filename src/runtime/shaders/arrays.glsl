// Declares and indexes the arrays that ArrayArguments passes: see array_arguments.hpp.
//
//     DECLARE_ARRAY(source, float, 4, 0, readonly)
//     layout(push_constant) uniform Arguments { uvec2 source; uint count; } arguments;
//     ... ITEM(source, i) ...
//
// `size` is the size of `T` in bytes, to which the array's start is aligned. `slot` is the array's
// position among the arrays. An index must not be negative, and nothing checks it. It may have 32
// or 64 bits, and its element may lie at any offset in bytes.

#if BY_ADDRESS
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#define DECLARE_ARRAY(name, T, size, slot, access) \
    layout(buffer_reference, std430, buffer_reference_align = size) access buffer name##_block { \
        T items[]; \
    }; \
    const uint name##_size = size;

// Vulkan lets a driver compute an offset within a block in 32 bits, so each element is given an
// address of its own. ITEM_AT indexes the array at another address as if it were `name`.
#if HAS_WIDE_INDICES
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#define ITEM_AT(name, address, index) \
    name##_block(unpackUint2x32(packUint2x32(address) + uint64_t(index) * name##_size)).items[0]
#else
uvec2 item_address(uvec2 start, uint index, uint size) {
    uint high, low;
    umulExtended(index, size, high, low);
    return uvec2(start.x + low, start.y + high + uint(start.x + low < low));
}
#define ITEM_AT(name, address, index) \
    name##_block(item_address(address, uint(index), name##_size)).items[0]
#endif
#define ITEM(name, index) ITEM_AT(name, arguments.name, index)
#else
#define DECLARE_ARRAY(name, T, size, slot, access) \
    layout(binding = slot, std430) access buffer name##_block { T name##_items[]; }; \
    const uint name##_size = size;
#define ITEM(name, index) name##_items[arguments.name.x / name##_size + uint(index)]
#endif
