// The C++ side of rust/src/image_files.rs.

#include "io/images/codecs.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "io/bridge_spans.hpp"
#include "io/images/reading.hpp"
#include "pumice/error.hpp"
#include "support/bridge.hpp"
#include "support/text.hpp"

namespace pumice::io {

// These types must match those of the same names in Rust, where their members are explained.

struct Request {
    BridgeSpan kind, file, channels;
    std::size_t working_memory;
};

struct Header {
    std::uint32_t width, height, frames, channels, plays;
    std::uint8_t sample;
    bool last_is_data;
    std::uint8_t srgb;
    std::array<std::uint8_t, 2> cicp;
    double gamma;
    std::array<double, 8> chromaticities;
    Resolution resolution;
};

template <class Bytes>
struct Blocks {
    Bytes icc_profile, exif, xmp, iptc, text, durations, channel_names, unread_channels;
};

struct Encoder;

extern "C" {
bool pumice_image_describe(const Request* request, Header* header, Blocks<BridgeBytes>* blocks,
                           bool* refused, BridgeBytes* message);
bool pumice_image_decode(const Request* request, std::byte* pixels, std::size_t size,
                         BridgeBytes* message);
bool pumice_image_encoder_new(BridgeSpan kind, const Header* header,
                              const Blocks<BridgeSpan>* blocks, Encoder** encoder,
                              BridgeBytes* message);
bool pumice_image_encoder_add(Encoder* encoder, BridgeSpan pixels, BridgeBytes* message);
bool pumice_image_encoder_finish(Encoder* encoder, BridgeBytes* out);
void pumice_image_encoder_free(Encoder* encoder);
}

namespace {

/// The type of a channel, by its number in a Header.
constexpr std::array samples{Scalar::u8, Scalar::u16, Scalar::u32, Scalar::f32, Scalar::f64};

BridgeSpan span_of(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

/// Puts a zero byte after each name.
std::string joined(const std::vector<std::string>& names) {
    std::string bytes;
    for (const std::string& name : names) bytes.append(name).push_back('\0');
    return bytes;
}

std::vector<std::string> names_in(std::string_view bytes) {
    std::vector<std::string> names;
    while (!bytes.empty()) names.emplace_back(take_text(bytes));
    return names;
}

template <class T>
std::optional<T> unless_zero(const T& value) {
    return value == T{} ? std::nullopt : std::optional(value);
}

ImageForm form_of(const Header& header, const Blocks<BridgeBytes>& blocks) {
    ImageForm form{{header.frames, header.height, header.width, header.channels},
                   scalar_type(samples.at(header.sample))};
    ImageMetadata& metadata = form.metadata;
    metadata.icc_profile = blocks.icc_profile.view();
    metadata.gamma = unless_zero(header.gamma);
    metadata.chromaticities = unless_zero(header.chromaticities);
    if (header.srgb > 0) metadata.srgb_intent = header.srgb - 1;
    metadata.cicp = unless_zero(header.cicp);
    if (header.resolution.x > 0 && header.resolution.y > 0) metadata.resolution = header.resolution;
    metadata.exif = blocks.exif.view();
    metadata.xmp = blocks.xmp.view();
    metadata.iptc = blocks.iptc.view();
    for (std::string_view bytes = blocks.text.view(); !bytes.empty();) {
        std::string& words = metadata.text[std::string(take_text(bytes))];
        words.append(words.empty() ? "" : "\n").append(take_text(bytes));
    }
    metadata.durations.resize(blocks.durations.size / sizeof(double));
    std::ranges::copy(blocks.durations.view(), reinterpret_cast<char*>(metadata.durations.data()));
    metadata.plays = header.plays;
    metadata.channel_names = names_in(blocks.channel_names.view());
    metadata.last_is_alpha = !header.last_is_data;
    metadata.unread_channels = names_in(blocks.unread_channels.view());
    return form;
}

Header header_of(const ImageForm& form) {
    const ImageMetadata& metadata = form.metadata;
    const auto axis = [&](std::size_t at) { return static_cast<std::uint32_t>(form.shape[at]); };
    const auto sample = std::ranges::find(samples, form.element->scalar);
    return {.width = axis(2),
            .height = axis(1),
            .frames = axis(0),
            .channels = axis(3),
            .plays = metadata.plays,
            .sample = static_cast<std::uint8_t>(sample - samples.begin()),
            .last_is_data = !metadata.last_is_alpha,
            .srgb = static_cast<std::uint8_t>(metadata.srgb_intent ? *metadata.srgb_intent + 1 : 0),
            .cicp = metadata.cicp.value_or(decltype(Header::cicp){}),
            .gamma = metadata.gamma.value_or(0),
            .chromaticities = metadata.chromaticities.value_or(decltype(Header::chromaticities){}),
            .resolution = metadata.resolution.value_or(Resolution{})};
}

class RustEncoder final : public PageEncoder {
public:
    RustEncoder(const FileType& type, const ImageForm& form) : name_(type.name) {
        const ImageMetadata& metadata = form.metadata;
        const std::string names = joined(metadata.channel_names);
        std::string texts;
        for (const auto& [keyword, words] : metadata.text) texts += joined({keyword, words});
        const Header header = header_of(form);
        const Blocks<BridgeSpan> blocks{
            span_of(metadata.icc_profile),
            span_of(metadata.exif),
            span_of(metadata.xmp),
            span_of(metadata.iptc),
            span_of(texts),
            {metadata.durations.data(), std::span(metadata.durations).size_bytes()},
            span_of(names),
            {}};
        BridgeBytes message;
        Encoder* made = nullptr;
        check(pumice_image_encoder_new(span_of(name_), &header, &blocks, &made, &message), message);
        encoder_.reset(made);
    }

    void add(const Array& page) override {
        BridgeBytes message;
        const BridgeSpan pixels{page.data, page.count() * page.element->size};
        check(pumice_image_encoder_add(encoder_.get(), pixels, &message), message);
    }

    std::string finish() override {
        BridgeBytes out;
        check(pumice_image_encoder_finish(encoder_.get(), &out), out);
        return std::string(out.view());
    }

private:
    void check(bool succeeded, const BridgeBytes& message) const {
        if (!succeeded)
            throw Error(text::cat("Cannot encode the image as ", name_, ": ", message.view(), "."));
    }

    std::string_view name_;
    std::unique_ptr<Encoder, void (*)(Encoder*)> encoder_{nullptr, pumice_image_encoder_free};
};

}  // namespace

std::shared_ptr<ImageFile> load_in_rust(const FileType& type, const std::filesystem::path& path,
                                        std::string&& bytes, const ReadImageOptions& options) {
    // The request refers to these two strings, which the decoding function keeps alive.
    const auto file = std::make_shared<const std::string>(std::move(bytes));
    const auto channels = std::make_shared<const std::string>(joined(options.channels));
    // Decoders need room for their own tables, and some for a second copy of the pixels.
    const std::uint64_t limit = std::min(decoding_limit(file->size(), options), UINT64_MAX / 4);
    const Request request{span_of(type.name), span_of(*file), span_of(*channels),
                          (2 * limit) + decoding_limit(0, {})};
    Header header{};
    Blocks<BridgeBytes> blocks;
    BridgeBytes message;
    bool refused = false;
    if (!pumice_image_describe(&request, &header, &blocks, &refused, &message)) {
        if (refused) throw Error(text::cat("Cannot read '", path.string(), "': ", message.view()));
        throw_unreadable(path, type.name, message.view());
    }
    const auto decode = [request, file, channels, path, name = type.name](const Array& pixels) {
        BridgeBytes cause;
        const std::uint64_t size = pixels.count() * pixels.element->size;
        if (!pumice_image_decode(&request, pixels.data, size, &cause))
            throw_unreadable(path, name, cause.view());
    };
    return decoded_whole(path, file->size(), options, form_of(header, blocks), decode);
}

std::unique_ptr<PageEncoder> encoder_in_rust(const FileType& type, const ImageForm& form) {
    return std::make_unique<RustEncoder>(type, form);
}

}  // namespace pumice::io
