#include "pumice/raw.hpp"

#include <memory>
#include <utility>
#include <vector>

#include "io/file_errors.hpp"
#include "platform/files.hpp"
#include "platform/filesystem.hpp"

namespace pumice {
namespace {

using platform::File;

Bytes view_of(std::shared_ptr<void> owner, const void* data, std::uint64_t size) {
    Array array = Array::view(data, scalar_type(Scalar::u8), {size});
    array.owner = std::move(owner);
    return {array};
}

Bytes read_to_end(File& file) {
    constexpr std::size_t block_size = 1 << 16;
    const auto bytes = std::make_shared<std::vector<std::byte>>();
    std::vector<std::byte> block(block_size);
    bytes->reserve(block_size);
    for (std::size_t count = block_size; count == block_size;) {
        count = file.read(block);
        if (bytes->size() + count > max_stream_size) {
            throw LimitError(text::cat("it gives more than ", text::byte_count(max_stream_size),
                                       ", the limit for a stream. Save it as a file first."));
        }
        bytes->insert(bytes->end(), block.data(), block.data() + count);
    }
    return view_of(bytes, bytes->data(), bytes->size());
}

}  // namespace

Bytes load_bytes(const fs::path& path) {
    return io::naming("read", path, [&] {
        if (fs::is_directory(path))
            throw std::system_error(std::make_error_code(std::errc::is_a_directory));
        File file(path, File::Mode::read);
        const std::uint64_t size = file.size().value_or(0);
        if (size == 0) return read_to_end(file);
        const std::shared_ptr<void> mapping = file.map(size, false);
        return view_of(mapping, mapping.get(), size);
    });
}

Bytes read_standard_input() {
    return io::naming("read", "standard input", [] {
        File file = File::standard_input();
        return read_to_end(file);
    });
}

}  // namespace pumice
