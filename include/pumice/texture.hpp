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
/// How a sampler treats coordinates beyond a texture's edge. The border is transparent black.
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

// These convert between enumerators and their names. Dimensions are named "1d", "2d" and "3d". An
// unknown name is a BindingError.
PUMICE_API std::string_view name_of(Filter filter);
PUMICE_API std::string_view name_of(Wrap wrap);
PUMICE_API std::string_view name_of(Compare compare);
PUMICE_API std::string_view name_of(Dimension dimension);
PUMICE_API Filter filter_named(std::string_view name);
PUMICE_API Wrap wrap_named(std::string_view name);
PUMICE_API Compare compare_named(std::string_view name);
PUMICE_API Dimension dimension_named(std::string_view name);

struct SamplerOptions {
    /// The filter between texels and between mip levels.
    Filter filter = Filter::linear;
    Wrap wrap = Wrap::clamp;
    /// Makes a comparison sampler, for depth textures.
    std::optional<Compare> compare{};
    Device device{};
};

/// A Sampler says how a shader samples a texture.
class PUMICE_API Sampler : public Resource {
public:
    explicit Sampler(const SamplerOptions& options = {});
    /// Returns `resource` as a Sampler, or nothing if it is another kind of resource.
    static std::optional<Sampler> from(const Resource& resource);

    const SamplerOptions& options() const;

private:
    explicit Sampler(std::shared_ptr<runtime::ResourceState> state) : Resource(std::move(state)) {}
};

/// The number of texels along each axis: {width}, {width, height} or {width, height, depth}.
using Size = std::vector<std::uint64_t>;

struct TextureOptions {
    /// The format, spelled as in WGSL: "rgba8unorm", "r32float", "depth32float". If empty, it
    /// follows from the data, or is "rgba8unorm" if there is no data.
    std::string format{};
    /// If not given, the dimension follows from the length of the Size, or from the data's axes,
    /// not counting that of the layers: one axis makes a 1D texture, two or three make a 2D one,
    /// and four make a 3D one.
    std::optional<Dimension> dimension{};
    /// The length of an array of textures or of cubes; 0 for a texture that is not an array.
    std::uint32_t layers = 0;
    /// The number of mip levels; 0 for the full chain, down to one texel. The levels of a Texture
    /// that is made from data are generated.
    std::uint32_t mips = 1;
    /// The samples per texel. A multisampled texture can be filled, but the host cannot write or
    /// read it.
    std::uint32_t samples = 1;
    Device device{};
    /// Makes shaders sample one channel as grey, and two `unorm` channels as grey and alpha, even
    /// though a format is given.
    bool grey = false;
};

/// Returns the names of all texture formats. A device may lack some.
PUMICE_API std::vector<std::string> texture_formats();

/// A Texture is a handle to an image on a device. It binds to sampled, storage and combined
/// textures alike. Only reading it waits for the device.
///
/// On the host it is an array of ([layers or faces,] [depth,] [height,] width, channels), where the
/// last axis may be left out if there is one channel. Data is converted to the format:
///  - uint8 and uint16 span 0 to 1 in a normalized or float format, and floats are rounded and
///    clamped into a normalized one. Other integers are stored as they are, and must fit.
///  - Grey, grey with alpha, and RGB fill an RGBA format as (g, g, g, 1), (g, g, g, a) and
///    (r, g, b, 1). A format with fewer channels than the data takes the first ones.
///  - sRGB formats hold the data unchanged: only shaders see the conversion.
class PUMICE_API Texture : public Resource {
public:
    /// Makes a Texture that holds a copy of `data`. With no format given, grey data, and 8- or
    /// 16-bit grey with alpha, is stored as it is, and shaders sample it as RGBA.
    explicit Texture(const Array& data, const TextureOptions& options = {});
    /// Makes a Texture of any view of a Buffer in the same way, on the device. Without options it
    /// is on the Buffer's device. For another device, the data goes through the host.
    explicit Texture(const Buffer& data);
    explicit Texture(const Buffer& data, const TextureOptions& options);
    static Texture zeros(const Size& size, const TextureOptions& options = {});
    /// Makes a Texture as `zeros` does, but with undefined contents.
    static Texture empty(const Size& size, const TextureOptions& options = {});
    /// Makes a Texture with the size, format and kind of `model`, one mip level and undefined
    /// contents.
    static Texture empty_like(const Texture& model);
    /// Loads an image file (see `read_image`) as RGBA of the file's bit depth, unless a format is
    /// given. A .npy file is taken as the array that it holds.
    static Texture load(const std::filesystem::path& path, const TextureOptions& options = {});
    /// Returns a texel buffer of this format over a Buffer's memory. The result can only be bound:
    /// read and write the data through the Buffer. A Buffer can also be bound directly, in the
    /// format that the shader or the Buffer's type implies.
    static Texture texel_buffer(const Buffer& buffer, std::string_view format);
    /// Returns `resource` as a Texture, or nothing if it is another kind of resource.
    static std::optional<Texture> from(const Resource& resource);

    Device device() const;
    std::string_view format() const;
    Dimension dimension() const;
    Size size() const;
    std::uint32_t layers() const;
    std::uint32_t mips() const;
    std::uint32_t samples() const;
    /// Returns whether shaders sample its one or two channels as grey and alpha.
    bool grey() const;
    /// Returns the Sampler that `with_sampler` attached, if any.
    std::optional<Sampler> sampler() const;
    /// Returns whether the two Textures have a texel in common.
    bool overlaps(const Texture& other) const;
    /// `shape` and `dtype` describe the array that `read` returns.
    Shape shape() const;
    TypePtr dtype() const;

    /// Returns a view of one mip level, which shares this Texture's memory.
    Texture mip(std::uint32_t level) const;
    /// Returns a view of one layer, which shares this Texture's memory. Each face of a cube counts
    /// as a layer, in the order +x, -x, +y, -y, +z, -z.
    Texture layer(std::uint32_t index) const;
    /// Returns a view of a part of the first mip level, which shares this Texture's memory. It can
    /// be read, written and copied, but not bound.
    Texture region(const Size& origin, const Size& size) const;
    /// Returns this texture with a Sampler attached, for a combined texture parameter. A Texture
    /// that is bound to such a parameter without a Sampler is clamped, and is filtered linearly if
    /// its format allows.
    Texture with_sampler(const Sampler& sampler) const;

    /// Replaces the first mip level. On an error nothing has changed.
    void write(const Array& data) const;
    /// Replaces the first mip level with the contents of a Texture. The data goes through the host,
    /// unless `copy_from` would accept the source.
    void write(const Texture& source) const;
    /// Replaces the first mip level with any view of a Buffer, converted as an Array would be. That
    /// happens on the device, unless the Buffer is on another. If the format cannot store every
    /// value of the Buffer's type, the call waits to check them, and a Graph cannot record it.
    void write(const Buffer& data) const;
    /// Sets every texel of every level to `color`: one to four numbers, as a shader would see them.
    /// A single number goes to every channel.
    void fill(const std::vector<double>& color) const;
    /// Copies the first mip level of a Texture of the same size and format, on the device.
    void copy_from(const Texture& source) const;
    /// Is like `write`, but refuses a Buffer of another device.
    void copy_from(const Buffer& source) const;
    /// Computes each mip level after the first from the level before it.
    void generate_mips() const;

    /// Returns the first mip level as a new Array.
    Array read() const;
    /// Reads as `read` does, in the form that image files and other formats take: an `snorm` format
    /// gives floats from -1 to 1.
    Array read_picture() const;
    /// Reads into existing memory of the same size, converting to its type and channels.
    void read_into(const Array& destination) const;
    /// Starts reading the current contents, and returns without waiting for them.
    Future read_async() const;
    /// Writes a 2D texture to a file (see `write_image`).
    void save(const std::filesystem::path& path) const;
    /// Shows a 2D texture in a Window, and returns when the user closes the window.
    void show() const;

private:
    explicit Texture(std::shared_ptr<runtime::ResourceState> state) : Resource(std::move(state)) {}
};

}  // namespace pumice
