#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/future.hpp"
#include "pumice/interface.hpp"
#include "pumice/resource.hpp"

namespace pumice {

enum class Filter : std::uint8_t { nearest, linear };
/// What lies beyond a texture's edge. The border is transparent black.
enum class Wrap : std::uint8_t { clamp, repeat, mirror, border };
enum class Compare : std::uint8_t {
    never,
    less,
    equal,
    less_equal,
    greater,
    not_equal,
    greater_equal,
    always,
};

// Names are those of the values, and "1d", "2d" and "3d". An unknown one is a BindingError.
PUMICE_API std::string_view name_of(Filter filter);
PUMICE_API std::string_view name_of(Wrap wrap);
PUMICE_API std::string_view name_of(Compare compare);
PUMICE_API std::string_view name_of(Dimension dimension);
PUMICE_API Filter filter_named(std::string_view name);
PUMICE_API Wrap wrap_named(std::string_view name);
PUMICE_API Compare compare_named(std::string_view name);
PUMICE_API Dimension dimension_named(std::string_view name);

struct SamplerOptions {
    /// Between texels and between mip levels.
    Filter filter = Filter::linear;
    Wrap wrap = Wrap::clamp;
    /// Makes a comparison sampler, for depth textures.
    std::optional<Compare> compare{};
    Device device{};
};

/// How a shader samples a texture.
class PUMICE_API Sampler : public Resource {
public:
    explicit Sampler(const SamplerOptions& options = {});
    /// The resource as a Sampler, if it is one.
    static std::optional<Sampler> from(const Resource& resource);

    const SamplerOptions& options() const;

private:
    explicit Sampler(std::shared_ptr<runtime::ResourceState> state) : Resource(std::move(state)) {}
};

/// Texels along each axis: {width}, {width, height} or {width, height, depth}.
using Size = std::vector<std::uint64_t>;

struct TextureOptions {
    /// Spelled as in WGSL: "rgba8unorm", "r32float", "depth32float". If empty, it follows from the
    /// data, and is "rgba8unorm" where there is none.
    std::string format{};
    /// If not given, it follows from the length of the size; and data is a 1D texture if it has one
    /// axis, a 2D one if it has two or three, and a 3D one if it has four, beside that of layers.
    std::optional<Dimension> dimension{};
    /// The length of an array of textures, or of cubes; 0 for one that is not an array.
    std::uint32_t layers = 0;
    /// 0 for all of them, down to one texel. Those of a Texture made from data are filled in.
    std::uint32_t mips = 1;
    /// Of a multisampled texture, which can be filled but not written or read by the host.
    std::uint32_t samples = 1;
    Device device{};
    /// Has shaders sample one channel as grey, and two `unorm` ones as grey and alpha, even though
    /// a format is given.
    bool grey = false;
};

/// The names of all texture formats. A device may lack some.
PUMICE_API std::vector<std::string> texture_formats();

/// An image on a device. It binds to sampled, storage and combined textures alike. Only reading
/// waits for the device.
///
/// On the host it is an array of ([layers or faces,] [depth,] [height,] width, channels), where
/// the last axis may be left out if there is one channel. Data is converted to the format:
///  - uint8 and uint16 span 0 to 1 in a normalized or float format, and floats are rounded and
///    clamped into a normalized one. Other integers are stored as they are, and must fit.
///  - Grey, grey with alpha, and RGB fill an RGBA format as (g, g, g, 1), (g, g, g, a) and
///    (r, g, b, 1). A format with fewer channels than the data takes the first ones.
///  - sRGB formats hold the data unchanged: only shaders see the conversion.
class PUMICE_API Texture : public Resource {
public:
    /// A copy of `data`. With no format given, grey data, and 8- or 16-bit grey with alpha, is
    /// stored as it is, and shaders sample it as RGBA.
    explicit Texture(const Array& data, const TextureOptions& options = {});
    static Texture zeros(const Size& size, const TextureOptions& options = {});
    /// Like `zeros`, with undefined contents.
    static Texture empty(const Size& size, const TextureOptions& options = {});
    /// Undefined contents in the size, format and kind of `model`, with one mip level.
    static Texture empty_like(const Texture& model);
    /// The picture in a file (see `read_image`): RGBA of the file's bit depth, unless a format is
    /// given. A .npy file is taken as the array that it holds.
    static Texture load(const std::filesystem::path& path, const TextureOptions& options = {});
    /// A Buffer's memory as a texel buffer of this format. It can only be bound: read and write the
    /// Buffer. A Buffer also binds by itself, in the format that the shader or its type implies.
    static Texture texel_buffer(const Buffer& buffer, std::string_view format);
    /// The resource as a Texture, if it is one.
    static std::optional<Texture> from(const Resource& resource);

    Device device() const;
    std::string_view format() const;
    Dimension dimension() const;
    Size size() const;
    std::uint32_t layers() const;
    std::uint32_t mips() const;
    std::uint32_t samples() const;
    /// Whether shaders sample its one or two channels as grey and alpha.
    bool grey() const;
    /// The one that `with_sampler` gave it.
    std::optional<Sampler> sampler() const;
    /// The shape and element type of what `read` returns.
    Shape shape() const;
    TypePtr dtype() const;

    /// One mip level, sharing this Texture's memory.
    Texture mip(std::uint32_t level) const;
    /// One layer, sharing this Texture's memory. Cubes count their faces: +x, -x, +y, -y, +z, -z.
    Texture layer(std::uint32_t index) const;
    /// A part of the first mip level, sharing this Texture's memory. It can be read, written and
    /// copied, but not bound.
    Texture region(const Size& origin, const Size& size) const;
    /// The same texture, for a parameter that combines it with a sampler. Bound to one by itself,
    /// a Texture is sampled linearly if its format allows, and clamped.
    Texture with_sampler(const Sampler& sampler) const;

    /// Replaces the first mip level. On an error nothing has changed.
    void write(const Array& data) const;
    /// The same from a Texture. It goes through the host, unless `copy_from` could take it.
    void write(const Texture& source) const;
    /// Sets every texel of every level to one to four numbers, as a shader would see them. One
    /// number goes to every channel.
    void fill(const std::vector<double>& color) const;
    /// Copies the first mip level of a Texture of the same size and format, on the device.
    void copy_from(const Texture& source) const;
    /// Computes each further mip level from the one before.
    void generate_mips() const;

    /// The first mip level.
    Array read() const;
    /// The same, as files and other formats take it: a `snorm` format gives floats from -1 to 1.
    Array read_picture() const;
    /// Reads into existing memory of the same size, converting to its type and channels.
    void read_into(const Array& destination) const;
    /// The contents as of now, without waiting for them.
    Future read_async() const;
    /// Writes a 2D texture to a file (see `write_image`).
    void save(const std::filesystem::path& path) const;
    /// Shows a 2D texture in a Window, until the user closes that.
    void show() const;

private:
    explicit Texture(std::shared_ptr<runtime::ResourceState> state) : Resource(std::move(state)) {}
};

}  // namespace pumice
