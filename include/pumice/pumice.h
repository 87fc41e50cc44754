#ifndef PUMICE_PUMICE_H
#define PUMICE_PUMICE_H

// pumice's C API, for C99, for compilers with another C++ ABI, and for other languages' foreign
// function interfaces. Each function calls the C++ API of the same name, whose headers say more
// about what it does. docs/c.md has examples.
//
// Errors. A function returns PUMICE_OK or the kind of its error, and `pumice_last_error` has the
// message. No exception leaves the library. Outputs come last, and are null or zero after an error.
// A pointer may be null only where its comment says so, or where its count is 0.
//
// Handles. Every handle that a function stores in an output is new, and is yours to release, once.
// Releasing null does nothing. Objects keep alive what they need, so handles can be released in any
// order, and while the device is still at work. A null device means the default device.
//
// Threads. Any thread may use any handle, and several may at once, but a handle must not be
// released while a call is using it. The threads that share a kernel share its bindings.
//
// Your memory. No function uses a pointer of yours after it has returned, except those that you
// hand over with `pumice_data_wrap` or `pumice_data_from_dlpack`. Text is UTF-8, paths included,
// and ends in a zero byte.
//
// Structs. Zero a struct that you fill, and set what you need: zero means the default, and a null
// pointer to options means all the defaults. Later versions will extend such a struct through its
// `next`, which must be null today. They will append to a struct that pumice fills, so you pass its
// size too. The pointers in it last as long as the handle that it describes. In a flag of type
// uint32_t, anything but 0 is true.

#include <stdint.h>

#if !defined(_WIN32)
#define PUMICE_C_API __attribute__((visibility("default")))
#elif defined(PUMICE_BUILDING_LIBRARY)
#define PUMICE_C_API __declspec(dllexport)
#else
#define PUMICE_C_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

// ---- Errors and the version ----

typedef int32_t pumice_status;
enum {
    PUMICE_OK = 0,
    /// A file cannot be read or written, a call comes out of order, or no other status fits.
    PUMICE_ERROR = 1,
    /// An argument breaks a rule of this header, as a null pointer or an unknown enumerator does.
    PUMICE_ERROR_INVALID_ARGUMENT = 2,
    /// The host is out of memory.
    PUMICE_ERROR_OUT_OF_MEMORY = 3,
    /// The shader is not valid. The message gives the file, the line and the column.
    PUMICE_ERROR_COMPILE = 4,
    /// A name or a value does not fit what the shader or the resource declares. The next five are
    /// kinds of this, and are named after the errors that NumPy raises in their place.
    PUMICE_ERROR_BINDING = 5,
    PUMICE_ERROR_VALUE = 6,
    PUMICE_ERROR_TYPE = 7,
    PUMICE_ERROR_INDEX = 8,
    PUMICE_ERROR_AXIS = 9,
    PUMICE_ERROR_OVERFLOW = 10,
    /// Something is larger than the device, or pumice, allows.
    PUMICE_ERROR_LIMIT = 11,
    /// A shader in checked mode reached out of bounds. The device can still be used.
    PUMICE_ERROR_BOUNDS = 12,
    /// The device does not exist, is out of memory or is lost.
    PUMICE_ERROR_DEVICE = 13,
    /// The device lacks a feature or a format, which the message names.
    PUMICE_ERROR_FEATURE = 14,
    /// This is a fault in pumice itself.
    PUMICE_ERROR_INTERNAL = 15
};

/// Returns the message of the calling thread's last error, or "" if it has had none. The text lasts
/// until that thread's next error.
PUMICE_C_API const char* pumice_last_error(void);
/// Returns the library's version, as major * 1000000 + minor * 1000 + patch.
PUMICE_C_API uint32_t pumice_version(void);

// ---- Handles ----

typedef struct pumice_device_list pumice_device_list;
typedef struct pumice_device pumice_device;
typedef struct pumice_type pumice_type;
typedef struct pumice_data pumice_data;
typedef struct pumice_buffer pumice_buffer;
typedef struct pumice_texture pumice_texture;
typedef struct pumice_sampler pumice_sampler;
typedef struct pumice_shader pumice_shader;
typedef struct pumice_kernel pumice_kernel;
typedef struct pumice_function pumice_function;
typedef struct pumice_graph pumice_graph;

PUMICE_C_API void pumice_device_list_release(pumice_device_list* list);
PUMICE_C_API void pumice_device_release(pumice_device* device);
PUMICE_C_API void pumice_type_release(pumice_type* type);
PUMICE_C_API void pumice_data_release(pumice_data* data);
PUMICE_C_API void pumice_buffer_release(pumice_buffer* buffer);
PUMICE_C_API void pumice_texture_release(pumice_texture* texture);
PUMICE_C_API void pumice_sampler_release(pumice_sampler* sampler);
PUMICE_C_API void pumice_shader_release(pumice_shader* shader);
PUMICE_C_API void pumice_kernel_release(pumice_kernel* kernel);
PUMICE_C_API void pumice_function_release(pumice_function* function);
PUMICE_C_API void pumice_graph_release(pumice_graph* graph);

// ---- Devices ----
//
// Work that is given to a device runs as if in program order. Calls return before it has run,
// unless they bring a result to the host.

typedef int32_t pumice_device_kind;
enum {
    PUMICE_DEVICE_DISCRETE = 1,
    PUMICE_DEVICE_INTEGRATED = 2,
    PUMICE_DEVICE_VIRTUAL_GPU = 3,
    PUMICE_DEVICE_CPU = 4,
    PUMICE_DEVICE_OTHER = 5
};

/// This describes a physical device and its limits. Sizes of memory are in bytes.
typedef struct pumice_device_info {
    const char* name;
    const char* driver;
    const char* vulkan_version;
    uint32_t index;
    pumice_device_kind kind;
    uint8_t uuid[16];
    uint64_t memory;
    uint64_t max_buffer_size;
    uint64_t max_storage_binding;
    uint64_t max_uniform_binding;
    uint32_t vendor_id;
    uint32_t max_push_constants;
    uint32_t max_shared_memory;
    uint32_t max_workgroup_threads;
    uint32_t max_workgroup_size[3];
    uint32_t max_texture_1d;
    uint32_t max_texture_2d;
    uint32_t max_texture_3d;
    uint32_t max_texture_cube;
    uint32_t max_texture_layers;
    uint32_t subgroup_size;
    uint32_t min_subgroup_size;
    uint32_t max_subgroup_size;
} pumice_device_info;

/// These count what a device has done since it was opened.
typedef struct pumice_device_stats {
    uint64_t dispatches;
    uint64_t barriers;
    uint64_t submissions;
    uint64_t bytes_uploaded;
    uint64_t bytes_downloaded;
    uint64_t memory;  ///< The bytes that resources and the pool hold now.
    uint64_t peak_memory;
} pumice_device_stats;

/// Lists the devices that pumice can use, without opening them.
PUMICE_C_API pumice_status pumice_devices(uint64_t* count, pumice_device_list** list);
PUMICE_C_API pumice_status pumice_device_list_get_info(const pumice_device_list* list,
                                                       uint64_t index, pumice_device_info* info,
                                                       uint64_t info_size);

/// Gives the logical device that the whole process shares for a physical device. `selector` is an
/// index in decimal, "gpu", "cpu" or part of a name. Null chooses the default device: the one that
/// PUMICE_DEVICE names, else a discrete GPU, else an integrated one, else the CPU.
PUMICE_C_API pumice_status pumice_device_shared(const char* selector, pumice_device** device);
/// Opens a new logical device, chosen in the same way. A resource belongs to the one logical device
/// that it was made on.
PUMICE_C_API pumice_status pumice_device_open(const char* selector, pumice_device** device);

/// For a null `device`, the texts last until the default device is lost.
PUMICE_C_API pumice_status pumice_device_get_info(const pumice_device* device,
                                                  pumice_device_info* info, uint64_t info_size);
PUMICE_C_API pumice_status pumice_device_get_stats(const pumice_device* device,
                                                   pumice_device_stats* stats, uint64_t stats_size);
/// Tells whether a feature or an extension is on, by its Vulkan name, such as "shaderFloat64".
PUMICE_C_API pumice_status pumice_device_has(const pumice_device* device, const char* feature,
                                             uint32_t* has);
/// Submits the work given so far, without waiting for it.
PUMICE_C_API pumice_status pumice_device_flush(const pumice_device* device);
/// Waits for the work given so far.
PUMICE_C_API pumice_status pumice_device_sync(const pumice_device* device);
/// Returns pooled memory to the driver.
PUMICE_C_API pumice_status pumice_device_trim(const pumice_device* device);
/// Returns how many messages Vulkan's validation layer has written. PUMICE_VALIDATE=1 turns it on.
PUMICE_C_API uint64_t pumice_validation_messages(void);

// ---- Types ----
//
// An element of an array is a scalar or a struct. So wherever one is described there is both a
// `scalar` and a `type`, of which exactly one is set.

typedef int32_t pumice_scalar;
enum {
    PUMICE_SCALAR_NONE = 0,
    PUMICE_SCALAR_BOOL = 1,  ///< One byte on the host.
    PUMICE_SCALAR_I8 = 2,
    PUMICE_SCALAR_U8 = 3,
    PUMICE_SCALAR_I16 = 4,
    PUMICE_SCALAR_U16 = 5,
    PUMICE_SCALAR_I32 = 6,
    PUMICE_SCALAR_U32 = 7,
    PUMICE_SCALAR_I64 = 8,
    PUMICE_SCALAR_U64 = 9,
    PUMICE_SCALAR_F16 = 10,
    PUMICE_SCALAR_BF16 = 11,
    PUMICE_SCALAR_F32 = 12,
    PUMICE_SCALAR_F64 = 13,
    PUMICE_SCALAR_F8E4M3 = 14,
    PUMICE_SCALAR_F8E5M2 = 15,
    PUMICE_SCALAR_POINTER = 16,  ///< The 64-bit device address of a buffer.
    PUMICE_SCALAR_C64 = 17,      ///< Two floats: the real part, then the imaginary one.
    PUMICE_SCALAR_C128 = 18
};

/// A member is one field of a struct of yours. With `ndim` above 0 it is a row-major array, which
/// also serves for a shader's vector, and for a matrix as (rows, columns).
typedef struct pumice_member {
    const void* next;
    const char* name;
    uint64_t offset;
    const pumice_type* type;
    pumice_scalar scalar;
    uint32_t ndim;
    const uint64_t* shape;
} pumice_member;

/// Describes a struct of `size` bytes. Its members are matched with a shader's by name, so neither
/// their order nor their padding need be the shader's.
PUMICE_C_API pumice_status pumice_type_struct(const pumice_member* members, uint64_t count,
                                              uint64_t size, pumice_type** type);

typedef int32_t pumice_type_kind;
enum {
    PUMICE_TYPE_SCALAR = 1,
    PUMICE_TYPE_VECTOR = 2,
    PUMICE_TYPE_MATRIX = 3,
    PUMICE_TYPE_ARRAY = 4,
    PUMICE_TYPE_STRUCT = 5
};

typedef struct pumice_type_info {
    const char* name;  ///< As the source spells it.
    pumice_type_kind kind;
    pumice_scalar scalar;  ///< That of a scalar, a vector or a matrix.
    uint64_t size;         ///< In bytes, padding included. A run-time array adds nothing to it.
    uint64_t count;        ///< The number of elements, components, rows or members.
    uint64_t stride;       ///< The bytes between elements, components, or a matrix's columns.
    uint32_t columns;
    uint32_t row_major;       ///< Whether `stride` is that of a matrix's rows instead.
    uint32_t runtime_length;  ///< Whether an array is as long as the data that is bound to it.
} pumice_type_info;

PUMICE_C_API pumice_status pumice_type_get_info(const pumice_type* type, pumice_type_info* info,
                                                uint64_t info_size);
/// Gives the element of an array, or the scalar of a vector or a matrix.
PUMICE_C_API pumice_status pumice_type_element(const pumice_type* type, pumice_type** element);
/// Gives a member of a struct. Its name lasts as long as `type`.
PUMICE_C_API pumice_status pumice_type_member(const pumice_type* type, uint64_t index,
                                              const char** name, uint64_t* offset,
                                              pumice_type** member);

// ---- Host arrays and values ----

/// An array describes memory of the host, as NumPy would. Its elements are converted to and from
/// the shader's types and layout. Whatever the strides, its axes mean the same: where a shader has
/// fewer, the elements are counted with the last axis running fastest.
typedef struct pumice_array {
    const void* next;
    const void* data;  ///< The element whose indices are all 0.
    const pumice_type* type;
    pumice_scalar scalar;
    uint32_t ndim;  ///< The length of `shape` and `strides`; 0 for a single element.
    const uint64_t* shape;
    /// The bytes from one element to the next along each axis, which may be negative or zero. Null
    /// means that there are no gaps.
    const int64_t* strides;
    /// Whether the first axis runs fastest in memory, as in Julia. It is for null `strides`.
    uint32_t column_major;
    /// Whether pumice may write to `data`. It must, if a shader writes to the array.
    uint32_t writable;
} pumice_array;

/// A value's kind says which of its fields holds it.
typedef int32_t pumice_value_kind;
enum {
    PUMICE_VALUE_NONE = 0,
    PUMICE_VALUE_BOOL = 1,    ///< `integer`
    PUMICE_VALUE_INT = 2,     ///< `integer`
    PUMICE_VALUE_UINT = 3,    ///< `unsigned_integer`
    PUMICE_VALUE_FLOAT = 4,   ///< `real`
    PUMICE_VALUE_ARRAY = 5,   ///< `array`
    PUMICE_VALUE_BYTES = 6,   ///< `array`, row-major with no gaps, already laid out for the shader
    PUMICE_VALUE_LIST = 7,    ///< `items` and `count`, for an array, a vector or a matrix
    PUMICE_VALUE_RECORD = 8,  ///< `items` and `count`, each with its name, for a struct
    PUMICE_VALUE_BUFFER = 9,  ///< `buffer`
    PUMICE_VALUE_TEXTURE = 10,  ///< `texture`
    PUMICE_VALUE_SAMPLER = 11,  ///< `sampler`
    PUMICE_VALUE_DATA = 12      ///< `data`
};

/// A value is anything that can be given to a shader. It owns nothing. The fields that its kind
/// does not use must be zero. Numbers are converted to the declared type, and must fit in it.
typedef struct pumice_value {
    const void* next;
    /// The name of a binding, a constant, an argument or a record's member. A binding may be a
    /// resource, a block, a member of a block, or a path such as "lights[2].color".
    const char* name;
    pumice_value_kind kind;
    int64_t integer;
    uint64_t unsigned_integer;
    double real;
    const pumice_array* array;
    const pumice_buffer* buffer;
    const pumice_texture* texture;
    const pumice_sampler* sampler;
    const pumice_data* data;
    const struct pumice_value* items;
    uint64_t count;
} pumice_value;

// ---- Data and DLPack ----
//
// A pumice_data is a value that keeps its memory alive: a result of pumice's, another library's
// tensor, or an array that you have handed over. It can stay bound to a kernel.

/// Defined in <dlpack/dlpack.h>, which you need only to look inside a tensor.
struct DLManagedTensorVersioned;

typedef void (*pumice_release_callback)(void* user_data);

/// Hands an array over without copying it. `release(user_data)` is called once, when the handle and
/// all bindings of it are gone, or before this returns an error. It runs on the thread that drops
/// the last use, and must not call pumice. A null `release` promises that the memory outlives them.
PUMICE_C_API pumice_status pumice_data_wrap(const pumice_array* array,
                                            pumice_release_callback release, void* user_data,
                                            pumice_data** data);
/// Takes over a tensor of the CPU or of CUDA without copying it. Its deleter is called when and as
/// `release` is above.
PUMICE_C_API pumice_status pumice_data_from_dlpack(struct DLManagedTensorVersioned* tensor,
                                                   pumice_data** data);
/// Describes data that is in host memory, with explicit strides. The description and the memory
/// last as long as the handle.
PUMICE_C_API pumice_status pumice_data_array(const pumice_data* data, const pumice_array** array);
/// Gives the buffer that the data is, or that it lies in if pumice exported it as a tensor.
PUMICE_C_API pumice_status pumice_data_buffer(const pumice_data* data, pumice_buffer** buffer);
/// Gives a member of a record, such as a function's outputs or the gradient of a record.
PUMICE_C_API pumice_status pumice_data_member(const pumice_data* data, const char* name,
                                              pumice_data** member);

typedef int32_t pumice_copy;
enum { PUMICE_COPY_DEFAULT = 0, PUMICE_COPY_ALWAYS = 1, PUMICE_COPY_NEVER = 2 };

typedef struct pumice_dlpack_options {
    const void* next;
    /// Asks for a tensor in host memory, which by default is a copy if it has to be.
    uint32_t on_host;
    pumice_copy copy;
} pumice_dlpack_options;

/// Exports a buffer as a tensor, which you free through its deleter. Unless the options ask for a
/// copy or for host memory, it shares the buffer's memory, and it is an error if it cannot.
PUMICE_C_API pumice_status pumice_buffer_to_dlpack(const pumice_buffer* buffer,
                                                   const pumice_dlpack_options* options,
                                                   struct DLManagedTensorVersioned** tensor);
/// Gives the fields of the DLDevice on which that puts the tensor by default.
PUMICE_C_API pumice_status pumice_buffer_dlpack_device(const pumice_buffer* buffer,
                                                       int32_t* device_type, int32_t* device_id);

// ---- Buffers ----
//
// A buffer is typed memory on a device. It is never converted when it is bound, so its layout must
// be the one that the shader declares, as that of `pumice_shader_buffer` is.

/// Makes a buffer that holds a copy of `value`. An array keeps its type and shape. Bytes give an
/// untyped buffer, which binds to any block that it is large enough for.
PUMICE_C_API pumice_status pumice_buffer_create(const pumice_device* device,
                                                const pumice_value* value, pumice_buffer** buffer);
PUMICE_C_API pumice_status pumice_buffer_zeros(const pumice_device* device, pumice_scalar scalar,
                                               const pumice_type* type, const uint64_t* shape,
                                               uint32_t ndim, pumice_buffer** buffer);
/// Makes an untyped buffer of `size` zeroed bytes.
PUMICE_C_API pumice_status pumice_buffer_bytes(const pumice_device* device, uint64_t size,
                                               pumice_buffer** buffer);

/// This describes a buffer as the array that reading it gives.
typedef struct pumice_buffer_info {
    pumice_scalar scalar;  ///< PUMICE_SCALAR_NONE if the elements are structs.
    uint32_t ndim;
    const uint64_t* shape;
    const int64_t* strides;  ///< On the device, in bytes.
    uint64_t count;          ///< The number of elements.
    uint64_t size;           ///< On the device, in bytes, padding included.
    uint64_t offset;         ///< The byte at which a view starts in its memory.
} pumice_buffer_info;

PUMICE_C_API pumice_status pumice_buffer_get_info(const pumice_buffer* buffer,
                                                  pumice_buffer_info* info, uint64_t info_size);
/// Gives the layout of the whole buffer on the device.
PUMICE_C_API pumice_status pumice_buffer_type(const pumice_buffer* buffer, pumice_type** type);
PUMICE_C_API pumice_status pumice_buffer_device(const pumice_buffer* buffer,
                                                pumice_device** device);
/// Gives the device address. Unlike a buffer that is bound, a number keeps no memory alive.
PUMICE_C_API pumice_status pumice_buffer_address(const pumice_buffer* buffer, uint64_t* address);

// These five give views, which share the buffer's memory.

/// Gives one element along the first axis.
PUMICE_C_API pumice_status pumice_buffer_at(const pumice_buffer* buffer, uint64_t index,
                                            pumice_buffer** view);
/// Gives `count` elements along the first axis, `step` apart.
PUMICE_C_API pumice_status pumice_buffer_slice(const pumice_buffer* buffer, uint64_t first,
                                               uint64_t count, uint64_t step, pumice_buffer** view);
/// Gives the member at a path such as "lights[2].color".
PUMICE_C_API pumice_status pumice_buffer_member(const pumice_buffer* buffer, const char* path,
                                                pumice_buffer** view);
/// Gives the same bytes as a packed array of another type or shape.
PUMICE_C_API pumice_status pumice_buffer_view(const pumice_buffer* buffer, pumice_scalar scalar,
                                              const pumice_type* type, const uint64_t* shape,
                                              uint32_t ndim, pumice_buffer** view);
/// Gives the same bytes as an untyped buffer.
PUMICE_C_API pumice_status pumice_buffer_as_bytes(const pumice_buffer* buffer,
                                                  pumice_buffer** view);

/// Replaces the contents, converting them. A number fills the buffer, and another buffer or a
/// texture is copied on the device.
PUMICE_C_API pumice_status pumice_buffer_write(const pumice_buffer* buffer,
                                               const pumice_value* value);
PUMICE_C_API pumice_status pumice_buffer_clear(const pumice_buffer* buffer);
/// Reads the contents into a new host array.
PUMICE_C_API pumice_status pumice_buffer_read(const pumice_buffer* buffer, pumice_data** data);
/// Reads the contents into a writable array of the same shape, converting them.
PUMICE_C_API pumice_status pumice_buffer_read_into(const pumice_buffer* buffer,
                                                   const pumice_array* destination);
/// Gives the type and the contents as an array of bytes, which the next function takes.
PUMICE_C_API pumice_status pumice_buffer_serialize(const pumice_buffer* buffer,
                                                   pumice_data** bytes);
PUMICE_C_API pumice_status pumice_buffer_deserialize(const pumice_device* device, const void* bytes,
                                                     uint64_t size, pumice_buffer** buffer);

// ---- Textures and samplers ----
//
// On the host, a texture is an array of ([layers,] [depth,] [height,] width, channels), which is
// converted to and from its format. Sizes and origins run the other way: width, height, depth.

typedef int32_t pumice_filter;
enum { PUMICE_FILTER_DEFAULT = 0, PUMICE_FILTER_NEAREST = 1, PUMICE_FILTER_LINEAR = 2 };

typedef int32_t pumice_wrap;
enum {
    PUMICE_WRAP_DEFAULT = 0,
    PUMICE_WRAP_CLAMP = 1,
    PUMICE_WRAP_REPEAT = 2,
    PUMICE_WRAP_MIRROR = 3,
    PUMICE_WRAP_BORDER = 4  ///< Transparent black.
};

typedef int32_t pumice_compare;
enum {
    PUMICE_COMPARE_NONE = 0,
    PUMICE_COMPARE_NEVER = 1,
    PUMICE_COMPARE_LESS = 2,
    PUMICE_COMPARE_EQUAL = 3,
    PUMICE_COMPARE_LESS_EQUAL = 4,
    PUMICE_COMPARE_GREATER = 5,
    PUMICE_COMPARE_NOT_EQUAL = 6,
    PUMICE_COMPARE_GREATER_EQUAL = 7,
    PUMICE_COMPARE_ALWAYS = 8
};

typedef struct pumice_sampler_options {
    const void* next;
    pumice_filter filter;    ///< Linear by default.
    pumice_wrap wrap;        ///< Clamped by default.
    pumice_compare compare;  ///< Makes a comparison sampler, for depth textures.
} pumice_sampler_options;

PUMICE_C_API pumice_status pumice_sampler_create(const pumice_device* device,
                                                 const pumice_sampler_options* options,
                                                 pumice_sampler** sampler);

typedef int32_t pumice_dimension;
enum {
    PUMICE_DIMENSION_DEFAULT = 0,
    PUMICE_DIMENSION_1D = 1,
    PUMICE_DIMENSION_2D = 2,
    PUMICE_DIMENSION_3D = 3,
    PUMICE_DIMENSION_CUBE = 4,
    PUMICE_DIMENSION_BUFFER = 5
};

enum { PUMICE_ALL_MIPS = -1 };

typedef struct pumice_texture_options {
    const void* next;
    /// As WGSL spells it: "rgba8unorm", "r32float". By default it follows from the data, or is
    /// "rgba8unorm" if there is none.
    const char* format;
    pumice_dimension dimension;  ///< By default it follows from the size or the data's axes.
    uint32_t layers;             ///< The length of an array of textures; 0 if this is not one.
    int32_t mips;                ///< The number of levels, 1 by default, or PUMICE_ALL_MIPS.
    uint32_t samples;            ///< 1 by default.
    uint32_t grey;               ///< Makes shaders sample one channel of `format` as grey.
} pumice_texture_options;

/// Makes a texture that holds a copy of a host array or a buffer.
PUMICE_C_API pumice_status pumice_texture_create(const pumice_device* device,
                                                 const pumice_value* pixels,
                                                 const pumice_texture_options* options,
                                                 pumice_texture** texture);
PUMICE_C_API pumice_status pumice_texture_zeros(const pumice_device* device, const uint64_t* size,
                                                uint32_t ndim,
                                                const pumice_texture_options* options,
                                                pumice_texture** texture);
/// Loads an image file, by default as RGBA of the file's bit depth.
PUMICE_C_API pumice_status pumice_texture_load(const pumice_device* device, const char* path,
                                               const pumice_texture_options* options,
                                               pumice_texture** texture);

typedef struct pumice_texture_info {
    char format[32];
    uint64_t size[3];  ///< Width, height and depth, with 1 for an axis that the texture lacks.
    pumice_dimension dimension;
    uint32_t layers;
    uint32_t mips;
    uint32_t samples;
    /// The last three describe the array that reading the texture gives.
    pumice_scalar scalar;
    uint32_t ndim;
    uint64_t shape[5];
} pumice_texture_info;

PUMICE_C_API pumice_status pumice_texture_get_info(const pumice_texture* texture,
                                                   pumice_texture_info* info, uint64_t info_size);

// These four give views, which share the texture's memory.

PUMICE_C_API pumice_status pumice_texture_mip(const pumice_texture* texture, uint32_t level,
                                              pumice_texture** view);
/// Each face of a cube counts as a layer.
PUMICE_C_API pumice_status pumice_texture_layer(const pumice_texture* texture, uint32_t index,
                                                pumice_texture** view);
/// Gives a part of the first mip level, which can be read and written, but not bound.
PUMICE_C_API pumice_status pumice_texture_region(const pumice_texture* texture,
                                                 const uint64_t* origin, const uint64_t* size,
                                                 uint32_t ndim, pumice_texture** view);
/// Attaches a sampler, for a parameter that combines the two.
PUMICE_C_API pumice_status pumice_texture_with_sampler(const pumice_texture* texture,
                                                       const pumice_sampler* sampler,
                                                       pumice_texture** view);

/// Replaces the first mip level with a host array, a buffer or another texture.
PUMICE_C_API pumice_status pumice_texture_write(const pumice_texture* texture,
                                                const pumice_value* pixels);
/// Sets every texel to a colour of one to four numbers, as a shader would see them.
PUMICE_C_API pumice_status pumice_texture_fill(const pumice_texture* texture, const double* color,
                                               uint32_t count);
PUMICE_C_API pumice_status pumice_texture_generate_mips(const pumice_texture* texture);
/// Reads the first mip level into a new host array.
PUMICE_C_API pumice_status pumice_texture_read(const pumice_texture* texture, pumice_data** data);
/// Reads it into a writable array of the same size, converting to its type and channels.
PUMICE_C_API pumice_status pumice_texture_read_into(const pumice_texture* texture,
                                                    const pumice_array* destination);
/// Writes a 2D texture to an image file of the type that the extension names.
PUMICE_C_API pumice_status pumice_texture_save(const pumice_texture* texture, const char* path);

// ---- Shaders ----
//
// A shader is compiled and validated source. It belongs to no device, and needs none.

typedef int32_t pumice_language;
enum {
    PUMICE_LANGUAGE_DEFAULT = 0,  ///< Detected from the file's extension or from the text.
    PUMICE_LANGUAGE_WGSL = 1,
    PUMICE_LANGUAGE_GLSL = 2,
    PUMICE_LANGUAGE_SLANG = 3,
    PUMICE_LANGUAGE_HLSL = 4,
    PUMICE_LANGUAGE_SPIRV = 5
};

typedef struct pumice_strings {
    const char* const* items;
    uint64_t count;
} pumice_strings;

typedef struct pumice_named_text {
    const char* name;
    const char* text;
} pumice_named_text;

typedef struct pumice_shader_options {
    const void* next;
    pumice_language language;
    const char* name;  ///< What messages call a shader that is given as text.
    const pumice_named_text* defines;
    uint64_t define_count;
    /// Files to include that are not on disk. They are found as if they lay beside the shader.
    const pumice_named_text* includes;
    uint64_t include_count;
    pumice_strings include_dirs;
    /// The rest are for Slang and HLSL, and are the members of pumice::SlangOptions.
    pumice_strings slang_arguments;
    pumice_strings slang_entry_points;
    pumice_strings slang_specialize;
    pumice_strings slang_specialize_entry;
    pumice_strings slang_conformances;
} pumice_shader_options;

PUMICE_C_API pumice_status pumice_shader_create(const char* source,
                                                const pumice_shader_options* options,
                                                pumice_shader** shader);
PUMICE_C_API pumice_status pumice_shader_load(const char* path,
                                              const pumice_shader_options* options,
                                              pumice_shader** shader);
PUMICE_C_API pumice_status pumice_shader_from_spirv(const uint32_t* words, uint64_t count,
                                                    pumice_shader** shader);
/// Gives a SPIR-V module as an array of words. With a null `entry` it has every entry point.
PUMICE_C_API pumice_status pumice_shader_spirv(const pumice_shader* shader, const char* entry,
                                               const pumice_value* constants, uint64_t count,
                                               pumice_data** words);
/// Gives the source, the options and the included files as an array of bytes, from which the next
/// function compiles the same shader on any machine.
PUMICE_C_API pumice_status pumice_shader_serialize(const pumice_shader* shader,
                                                   pumice_data** bytes);
PUMICE_C_API pumice_status pumice_shader_deserialize(const void* bytes, uint64_t size,
                                                     pumice_shader** shader);
/// Makes a buffer with the layout of the block called `name`, which holds `value`, or zeros if that
/// is null. A run-time array gets `*count` elements, or if `count` is null as many as `value` has.
PUMICE_C_API pumice_status pumice_shader_buffer(const pumice_shader* shader,
                                                const pumice_device* device, const char* name,
                                                const pumice_value* value, const uint64_t* count,
                                                pumice_buffer** buffer);

// ---- Reflection ----

typedef struct pumice_shader_info {
    const char* name;
    const char* warnings;  ///< The compiler's, or "".
    uint64_t entry_point_count;
    uint64_t parameter_count;
    uint64_t constant_count;
    pumice_language language;
} pumice_shader_info;

typedef int32_t pumice_stage;
enum { PUMICE_STAGE_COMPUTE = 1, PUMICE_STAGE_VERTEX = 2, PUMICE_STAGE_FRAGMENT = 3 };

typedef struct pumice_entry_point_info {
    const char* name;
    pumice_stage stage;
    /// A shader has 0 for a size that depends on a constant with no default.
    uint32_t workgroup_size[3];
} pumice_entry_point_info;

typedef int32_t pumice_parameter_kind;
enum {
    PUMICE_PARAMETER_UNIFORM_BUFFER = 1,
    PUMICE_PARAMETER_STORAGE_BUFFER = 2,
    PUMICE_PARAMETER_PUSH_CONSTANTS = 3,
    PUMICE_PARAMETER_SAMPLED_TEXTURE = 4,
    PUMICE_PARAMETER_STORAGE_TEXTURE = 5,
    PUMICE_PARAMETER_COMBINED_TEXTURE = 6,
    PUMICE_PARAMETER_SAMPLER = 7,
    PUMICE_PARAMETER_UNIFORM_TEXEL_BUFFER = 8,
    PUMICE_PARAMETER_STORAGE_TEXEL_BUFFER = 9
};

/// A parameter is one thing to bind: a descriptor, or the push constants.
typedef struct pumice_parameter_info {
    const char* name;        ///< "" for a block whose members are bound by their own names.
    const char* block_name;  ///< A GLSL block can also be bound by this.
    const char* type_name;
    const char* format;  ///< The format that a texture declares, or "".
    pumice_parameter_kind kind;
    pumice_dimension dimension;  ///< That of a texture or a texel buffer.
    uint32_t set;
    uint32_t binding;
    uint32_t element;  ///< The index in an array of resources.
    /// These flags say what the code does with the parameter.
    uint32_t used;
    uint32_t reads;
    uint32_t writes;
} pumice_parameter_info;

/// A constant is a specialization constant, or a WGSL `override`.
typedef struct pumice_constant_info {
    const char* name;
    int64_t id;  ///< -1 if it has none.
    pumice_scalar scalar;
    pumice_value default_value;  ///< A number with the constant's name, or PUMICE_VALUE_NONE.
} pumice_constant_info;

PUMICE_C_API pumice_status pumice_shader_get_info(const pumice_shader* shader,
                                                  pumice_shader_info* info, uint64_t info_size);
PUMICE_C_API pumice_status pumice_shader_get_entry_point(const pumice_shader* shader,
                                                         uint64_t index,
                                                         pumice_entry_point_info* info,
                                                         uint64_t info_size);
PUMICE_C_API pumice_status pumice_shader_get_parameter(const pumice_shader* shader, uint64_t index,
                                                       pumice_parameter_info* info,
                                                       uint64_t info_size);
PUMICE_C_API pumice_status pumice_shader_get_constant(const pumice_shader* shader, uint64_t index,
                                                      pumice_constant_info* info,
                                                      uint64_t info_size);
/// Gives the type of a parameter that is a block.
PUMICE_C_API pumice_status pumice_shader_parameter_type(const pumice_shader* shader, uint64_t index,
                                                        pumice_type** type);
/// Gives the type of a block or a member, and its offset in the block, by any name that binds it.
PUMICE_C_API pumice_status pumice_shader_layout(const pumice_shader* shader, const char* name,
                                                uint64_t* offset, pumice_type** type);

// ---- Kernels ----
//
// A kernel is one compute entry point on a device, with its bindings. They stay in place from one
// dispatch to the next, and after an error none of them has changed.

typedef struct pumice_kernel_options {
    const void* next;
    const char* entry;  ///< It is needed only if the shader has several compute entry points.
    const pumice_value* constants;
    uint64_t constant_count;
    uint32_t subgroup_size;
    /// Promises that the shader stays inside its buffers, so that the device need not check.
    uint32_t no_bounds_checks;
    /// Makes the wait that follows an access outside a buffer give PUMICE_ERROR_BOUNDS.
    uint32_t checked;
} pumice_kernel_options;

PUMICE_C_API pumice_status pumice_kernel_create(const pumice_shader* shader,
                                                const pumice_device* device,
                                                const pumice_kernel_options* options,
                                                pumice_kernel** kernel);
/// Gives a kernel with the same pipeline and its own copy of the bindings.
PUMICE_C_API pumice_status pumice_kernel_clone(const pumice_kernel* kernel, pumice_kernel** clone);
/// These two are like the shader's, but with the kernel's constants applied.
PUMICE_C_API pumice_status pumice_kernel_get_entry_point(const pumice_kernel* kernel,
                                                         pumice_entry_point_info* info,
                                                         uint64_t info_size);
PUMICE_C_API pumice_status pumice_kernel_layout(const pumice_kernel* kernel, const char* name,
                                                uint64_t* offset, pumice_type** type);

/// Binds values by name, then runs x * y * z threads: give 1 for an axis that you do not use. If
/// the shader writes to a host array, this waits, and the array holds the result. A later dispatch
/// that would need one of these arrays again gives PUMICE_ERROR_BINDING.
PUMICE_C_API pumice_status pumice_kernel_run(const pumice_kernel* kernel, uint64_t x, uint64_t y,
                                             uint64_t z, const pumice_value* bindings,
                                             uint64_t count);
/// Binds values by name until they are replaced. A read-only host array is copied. A writable one
/// is refused, since it would have to outlive the call: give it as a pumice_data, which each
/// dispatch uploads, and writes back if the shader writes to it.
PUMICE_C_API pumice_status pumice_kernel_set(const pumice_kernel* kernel,
                                             const pumice_value* bindings, uint64_t count);
/// Runs x * y * z whole workgroups.
PUMICE_C_API pumice_status pumice_kernel_dispatch(const pumice_kernel* kernel, uint64_t x,
                                                  uint64_t y, uint64_t z);
/// Runs as many workgroups as the first three 32-bit integers of `counts` hold by then.
PUMICE_C_API pumice_status pumice_kernel_dispatch_indirect(const pumice_kernel* kernel,
                                                           const pumice_buffer* counts);

typedef struct pumice_apply_options {
    const void* next;
    uint64_t passes;           ///< How many times the kernels run; 1 by default.
    const pumice_value* bind;  ///< For this call only, to each kernel that declares the name.
    uint64_t bind_count;
    uint64_t size[3];  ///< That of the result, if it is not the image's, with 0 for unused axes.
    uint64_t tile[3];  ///< Asks for tiles of this size, in the same form.
    uint64_t memory;   ///< The bytes of device memory to use for the image.
    /// Multiplies colours by alpha before the first pass, and divides them after the last.
    uint32_t premultiply;
    uint32_t no_progress;  ///< Keeps long work from showing a progress bar on a terminal.
} pumice_apply_options;

/// Runs image kernels one after another on an image of any size, in tiles if need be, and converts
/// the result into `out`. Each of the two is a host array or a texture, and they may be the same.
/// With a null `image`, the kernels make a picture of the options' `size` from nothing.
PUMICE_C_API pumice_status pumice_apply(const pumice_kernel* const* kernels, uint64_t count,
                                        const pumice_value* image, const pumice_value* out,
                                        const pumice_apply_options* options);

// ---- Functions ----
//
// A function maps a plain function of a shader over arrays. The last axes of each argument are its
// parameter's own, such as the 3 of a vec3f, and those in front of them broadcast as in NumPy.

/// These mean what the kernel's options of the same names do.
typedef struct pumice_function_options {
    const void* next;
    const pumice_value* constants;
    uint64_t constant_count;
    uint32_t no_bounds_checks;
    uint32_t checked;
} pumice_function_options;

typedef struct pumice_call_options {
    const void* next;
    /// The array or buffer that receives the result, or a record of them for a struct.
    const pumice_value* out;
    const pumice_value* bind;  ///< The shader's own resources, for this call only.
    uint64_t bind_count;
} pumice_call_options;

PUMICE_C_API pumice_status pumice_function_create(const pumice_shader* shader,
                                                  const pumice_device* device, const char* name,
                                                  const pumice_function_options* options,
                                                  pumice_function** function);
/// Calls the function with arguments that go by position, followed by any that have names.
/// `*result` is what it returns, or null if that is nothing or has gone to `out`. `*outputs` is a
/// record of new arrays for the `out` parameters that the call left out. Both hold buffers if any
/// argument is on the device, and otherwise host arrays. Pass null for one that you do not want.
PUMICE_C_API pumice_status pumice_function_call(const pumice_function* function,
                                                const pumice_value* arguments, uint64_t count,
                                                const pumice_call_options* options,
                                                pumice_data** result, pumice_data** outputs);
/// Runs the backward pass of a [Differentiable] Slang function. `gradients` has room for `count`
/// handles, and gets one for each argument, or null for an argument that has no gradient.
PUMICE_C_API pumice_status pumice_function_vjp(const pumice_function* function,
                                               const pumice_value* cotangent,
                                               const pumice_value* arguments, uint64_t count,
                                               const pumice_call_options* options,
                                               pumice_data** gradients);

// ---- Graphs ----
//
// A graph is work that is recorded once and replayed for very little of the host's time. Between
// `begin` and `end`, the calling thread's work on the device is recorded instead of run, and
// transfers to or from the host are errors. That thread must be the one to end or cancel it.

PUMICE_C_API pumice_status pumice_graph_create(const pumice_device* device, pumice_graph** graph);
PUMICE_C_API pumice_status pumice_graph_begin(const pumice_graph* graph);
PUMICE_C_API pumice_status pumice_graph_end(const pumice_graph* graph);
PUMICE_C_API pumice_status pumice_graph_cancel(const pumice_graph* graph);
PUMICE_C_API pumice_status pumice_graph_replay(const pumice_graph* graph, uint64_t times);

#ifdef __cplusplus
}
#endif

#endif
