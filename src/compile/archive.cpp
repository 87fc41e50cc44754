#include "compile/archive.hpp"

#include <xxhash.h>

#include <cstring>
#include <map>
#include <type_traits>

#include "compile/unit.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

/// A serializer that either writes or reads, so that one function describes each type for both.
/// Structs are taken apart with structured bindings, which stop compiling when one gains a member.
class Archive {
public:
    Archive() = default;
    explicit Archive(std::string_view bytes) : reading_(true), input_(bytes) {}

    std::string take_output() { return std::move(output_); }
    void expect_end() const {
        if (!input_.empty()) fail();
    }

    template <class... Values>
    void operator()(Values&... values) {
        (transfer(values), ...);
    }

private:
    [[noreturn]] static void fail() { throw Error("The saved bytes are damaged."); }

    void raw(void* data, std::size_t size) {
        if (size == 0) return;
        if (!reading_) {
            output_.append(static_cast<const char*>(data), size);
            return;
        }
        if (size > input_.size()) fail();
        std::memcpy(data, input_.data(), size);
        input_.remove_prefix(size);
    }

    /// Writes an element count, or reads one and rejects it if it exceeds the bytes that remain.
    std::size_t length(std::uint64_t count) {
        transfer(count);
        if (reading_ && count > input_.size()) fail();
        return count;
    }

    template <class T>
        requires std::is_arithmetic_v<T> || std::is_enum_v<T>
    void transfer(T& value) {
        raw(&value, sizeof value);
    }
    void transfer(bool& value) {
        std::uint8_t byte = value ? 1 : 0;
        transfer(byte);
        if (reading_) value = byte != 0;
    }
    void transfer(std::string& text) {
        const std::size_t size = length(text.size());
        if (reading_) text.resize(size);
        raw(text.data(), size);
    }
    void transfer(fs::path& path) {
        std::string text = fs::portable_text(path);
        transfer(text);
        if (reading_) path = text;
    }
    template <class T, std::size_t size>
    void transfer(std::array<T, size>& items) {
        for (T& item : items) transfer(item);
    }
    template <class T>
    void transfer(std::vector<T>& items) {
        const std::size_t size = length(items.size());
        if (reading_) items.resize(size);
        for (T& item : items) transfer(item);
    }
    template <class T>
    void transfer(std::optional<T>& value) {
        bool present = value.has_value();
        transfer(present);
        if (!present) return;
        if constexpr (std::is_same_v<T, Value>) {
            transfer(value ? *value : value.emplace(false));
        } else {
            transfer(value ? *value : value.emplace());
        }
    }
    template <class T>
    void transfer(std::map<std::string, T>& map) {
        std::vector<std::pair<std::string, T>> items(map.begin(), map.end());
        transfer(items);
        if (reading_) map.insert(items.begin(), items.end());
    }
    template <class T>
    void transfer(std::pair<std::string, T>& pair) {
        (*this)(pair.first, pair.second);
    }

    /// Transfers a Value that holds a number or a boolean, such as a constant's default.
    void transfer(Value& value) {
        transfer_if<bool>(value);
        transfer_if<std::int64_t>(value);
        transfer_if<std::uint64_t>(value);
        transfer_if<double>(value);
    }
    template <class T>
    void transfer_if(Value& value) {
        std::optional<T> number;
        if (!reading_ && value.get_if<T>() != nullptr) number = *value.get_if<T>();
        transfer(number);
        if (reading_ && number) value = *number;
    }

    /// Transfers a type. One that was transferred before is written as an index, so that shared
    /// subtrees stay shared.
    void transfer(TypePtr& type) {
        std::uint64_t index = types_.size();
        if (const auto seen = indices_.find(type.get()); !reading_ && seen != indices_.end()) {
            index = seen->second;
        }
        transfer(index);
        if (index > types_.size()) fail();
        if (index == types_.size()) {
            const auto made = reading_ ? std::make_shared<Type>() : std::make_shared<Type>(*type);
            types_.push_back(made);
            if (!reading_) indices_[type.get()] = index;
            transfer(*made);
        }
        if (reading_) type = types_[index];
    }

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): only a macro can name each member just once.
#define PUMICE_MEMBERS(Struct, ...)  \
    void transfer(Struct& whole) {   \
        auto& [__VA_ARGS__] = whole; \
        (*this)(__VA_ARGS__);        \
    }

    PUMICE_MEMBERS(Member, name, offset, type)
    PUMICE_MEMBERS(Type, kind, name, size, extent, scalar, swapped, element, count, columns, stride,
                   row_major, runtime_length, interleaved, members, depth, total_members)
    PUMICE_MEMBERS(ImageType, dimension, arrayed, multisampled, depth, sampled, format)
    PUMICE_MEMBERS(ByteRange, begin, end)
    PUMICE_MEMBERS(Preset, offset, value)
    PUMICE_MEMBERS(Parameter, name, block_name, kind, type_name, set, binding, element, optional,
                   type, image, untyped, presets, used, reads, writes, samples, compares)
    PUMICE_MEMBERS(Constant, name, id, type, default_value)
    PUMICE_MEMBERS(EntryPoint, name, stage, workgroup_size)
    PUMICE_MEMBERS(Implementation, interface_name, id, type)
    PUMICE_MEMBERS(Interface, entry_points, parameters, constants, declaration_order,
                   implementations, warnings)
    PUMICE_MEMBERS(CacheManifest, paths, files_hash, interface)
    PUMICE_MEMBERS(spirv::MatrixType, scalar, scope, rows, columns, use)
    PUMICE_MEMBERS(spirv::MatrixProduct, a, b, c, result, saturating)
    PUMICE_MEMBERS(spirv::Requirements, version, capabilities, extensions, features, shared_memory,
                   matrices, products)
    PUMICE_MEMBERS(spirv::Program, code, entry, symbol, parameters, slots, requirements,
                   reads_pointers, writes_pointers)
    PUMICE_MEMBERS(spirv::DescriptorLimits, uniform_buffers, storage_buffers, samplers,
                   sampled_textures, storage_textures)
    PUMICE_MEMBERS(Target, spirv_version, robust_buffers, robust_images, zeroes_workgroup_memory,
                   checked, integer_dot_product, int8, varyings_16_bit, scalar_layout, descriptors)
    PUMICE_MEMBERS(SlangOptions, arguments, entry_points, specialize, specialize_entry,
                   conformances)
    PUMICE_MEMBERS(ShaderOptions, language, defines, include_dirs, name, slang, includes)
    PUMICE_MEMBERS(SavedBuffer, type, path, origin, contents)

#undef PUMICE_MEMBERS

    void transfer(Source& source) {
        // The wrapper is no part of the saved format.
        auto& [name, path, text, language, options, files, wrapper] = source;
        (*this)(name, path, text, language, options, files);
    }

    void transfer(std::shared_ptr<Files>& files) {
        Files::Contents contents = files->contents();
        transfer(contents);
        if (reading_) files = std::make_shared<Files>(std::move(contents));
    }

    bool reading_ = false;
    std::string_view input_;
    std::string output_;
    std::vector<TypePtr> types_{nullptr};
    std::map<const Type*, std::uint64_t> indices_{{nullptr, 0}};
};

/// Returns the two lines that precede a stored body: its format, and its checksum.
std::string header_of(std::string_view noun, std::string_view body) {
    return text::cat("pumice ", noun, " 1\n", XXH3_64bits(body.data(), body.size()), "\n");
}

}  // namespace

template <class T>
std::string to_bytes(T value) {
    Archive archive;
    archive(value);
    return archive.take_output();
}

template <class T>
T from_bytes(std::string_view bytes) {
    T value;
    Archive archive(bytes);
    archive(value);
    archive.expect_end();
    return value;
}

std::string with_format_header(std::string_view noun, std::string_view body) {
    return header_of(noun, body).append(body);
}

std::string_view without_format_header(std::string_view noun, std::string_view bytes) {
    const std::size_t start = bytes.find('\n', bytes.find('\n') + 1) + 1;
    const std::string_view body = bytes.substr(start);
    if (bytes.substr(0, start) != header_of(noun, body)) {
        throw Error(text::cat("These bytes are not a saved ", noun,
                              ", or are damaged, or come from a later version of pumice."));
    }
    return body;
}

template std::string to_bytes(Source);
template std::string to_bytes(CacheManifest);
template std::string to_bytes(spirv::Program);
template std::string to_bytes(SavedBuffer);
template std::string to_bytes(Target);
template Source from_bytes(std::string_view);
template CacheManifest from_bytes(std::string_view);
template spirv::Program from_bytes(std::string_view);
template SavedBuffer from_bytes(std::string_view);

}  // namespace pumice::compile
