// Declares and indexes the arrays that ArrayArguments passes: see array_arguments.hpp.
//
//     DECLARE_ARRAY(source, float, 4, 0, readonly)
//     layout(push_constant) uniform Arguments { uvec2 source; uint count; } arguments;
//     ... ITEM(source, i) ...
//
// `size` is the size of `T` in bytes, to which the array's start is aligned. `slot` is the array's
// position among the arrays. An index must not be negative, and nothing checks it. It is below
// 2^31 for ITEM, and a uint64_t for FAR_ITEM.

#if BY_ADDRESS
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#define DECLARE_ARRAY(name, T, size, slot, access) \
    layout(buffer_reference, std430, buffer_reference_align = size) access buffer name##_block { \
        T items[]; \
    }; \
    const uint name##_size = size;
#define FAR_ITEM(name, index) \
    name##_block(unpackUint2x32(packUint2x32(arguments.name) + (index) * name##_size)).items[0]
#define ITEM(name, index) name##_block(arguments.name).items[index]
#else
#define DECLARE_ARRAY(name, T, size, slot, access) \
    layout(binding = slot, std430) access buffer name##_block { T name##_items[]; }; \
    const uint name##_size = size;
#define ITEM(name, index) name##_items[arguments.name.x / name##_size + uint(index)]
#define FAR_ITEM ITEM
#endif
