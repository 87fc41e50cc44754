#include "io/images/exif.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "io/images/directories.hpp"

namespace pumice::io {
namespace {

// The types of fields that are treated specially, and the fields that point to other data.
constexpr std::uint16_t short_type = 3, long_type = 4, rational_type = 5, signed_rational_type = 10;
constexpr std::uint16_t thumbnail_offset = 513, thumbnail_size = 514;

constexpr bool is_rational(std::uint16_t type) {
    return type == rational_type || type == signed_rational_type;
}

/// Calls `body` with a value of the C++ type of a field's values, or of the two halves of a
/// rational. Does nothing for an unknown type.
template <class Body>
void with_type(std::uint16_t type, const Body& body) {
    switch (type) {
        case 1:
        case 2:
        case 7:
            return body(std::uint8_t{});
        case short_type:
            return body(std::uint16_t{});
        case long_type:
        case rational_type:
        case 13:
            return body(std::uint32_t{});
        case 6:
            return body(std::int8_t{});
        case 8:
            return body(std::int16_t{});
        case 9:
        case signed_rational_type:
            return body(std::int32_t{});
        case 11:
            return body(float{});
        case 12:
            return body(double{});
        case 16:
        case 18:
            return body(std::uint64_t{});
        case 17:
            return body(std::int64_t{});
    }
}

/// Returns the size of the units whose bytes the byte order concerns, or 0 for an unknown type.
std::size_t word_size(std::uint16_t type) {
    std::size_t size = 0;
    with_type(type, [&](auto word) { size = sizeof(word); });
    return size;
}

std::size_t value_size(std::uint16_t type) { return word_size(type) * (is_rational(type) ? 2 : 1); }

template <class T>
void append(std::string& bytes, T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

/// Converts to the nearest value of type T. Integers saturate, and take NaN as 0.
template <class T>
T nearest(double value) {
    using Limits = std::numeric_limits<T>;
    if (std::is_floating_point_v<T>) return static_cast<T>(value);
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    if (value <= static_cast<double>(Limits::lowest())) return Limits::lowest();
    return std::isnan(value) ? T{} : static_cast<T>(std::round(value));
}

/// Returns the last convergent of the continued fraction of `value` whose terms are at most `most`.
std::array<double, 2> fraction_of(double value, double most) {
    const double wanted = std::isnan(value) ? 0 : std::min(std::abs(value), most);
    std::array<double, 2> before{0, 1}, best{1, 0};
    for (double rest = wanted; best[1] == 0 || best[0] / best[1] != wanted;) {
        const double whole = std::floor(rest);
        const std::array next{(whole * best[0]) + before[0], (whole * best[1]) + before[1]};
        if (!(next[0] <= most && next[1] <= most)) break;
        before = std::exchange(best, next);
        rest = 1 / (rest - whole);
    }
    return {std::copysign(best[0], value), best[1]};
}

/// An Entry is the place of a field in the data.
struct Entry {
    std::uint16_t code, type;
    /// The offsets of the entry itself and of its values, and the size of those.
    std::uint64_t at, values, size;
};

struct Directory {
    std::vector<Entry> entries;
    /// The offset of the pointer to the next directory.
    std::uint64_t link = 0;
};

/// A Structure finds the directories and fields of TIFF data, and never reads outside it.
class Structure {
public:
    explicit Structure(std::string_view data) : data_(data), big_endian_(data.starts_with("MM")) {
        if (!big_endian_ && !data.starts_with("II")) data_ = {};
        constexpr std::uint64_t big_tiff_version = 43;
        if (number(2, 2) == big_tiff_version) offset_size_ = 8;
    }

    std::uint64_t offset_at(std::uint64_t at) const { return number(at, offset_size_); }
    std::size_t offset_size() const { return offset_size_; }
    Directory first() const { return directory(offset_at(offset_size_)); }

    Directory directory(std::uint64_t at) const {
        Directory found;
        if (at == 0 || at >= data_.size()) return found;
        const std::size_t count_size = offset_size_ == 8 ? 8 : 2;
        const std::size_t entry_size = 4 + (2 * offset_size_);
        std::uint64_t count = std::min<std::uint64_t>(number(at, count_size), UINT16_MAX);
        for (at += count_size; count > 0 && has(at, entry_size); --count, at += entry_size) {
            const auto type = static_cast<std::uint16_t>(number(at + 2, 2));
            const std::uint64_t length = offset_at(at + 4);
            if (value_size(type) == 0 || length > data_.size()) continue;
            const std::uint64_t size = length * value_size(type);
            std::uint64_t values = at + 4 + offset_size_;
            if (size > offset_size_) values = offset_at(values);
            const auto code = static_cast<std::uint16_t>(number(at, 2));
            if (has(values, size)) found.entries.push_back({code, type, at, values, size});
        }
        if (count == 0 && has(at, offset_size_)) found.link = at;
        return found;
    }

    /// Returns the value of a field that holds one unsigned integer, or else 0.
    std::uint64_t integer(const Directory& directory, std::uint16_t code) const {
        const auto entry = std::ranges::find(directory.entries, code, &Entry::code);
        if (entry == directory.entries.end() || entry->size != word_size(entry->type)) return 0;
        return number(entry->values, entry->size);
    }

    Directory child(const Directory& parent, std::uint16_t pointer) const {
        return directory(integer(parent, pointer));
    }

    /// Finds a field of one value in the first directory or the Exif directory.
    std::optional<Entry> find(ExifTag tag) const {
        const Directory image = first();
        for (const Directory& directory : {image, child(image, photo_pointer)}) {
            for (const Entry& entry : directory.entries) {
                if (ExifTag{entry.code} == tag && entry.size == value_size(entry.type))
                    return entry;
            }
        }
        return {};
    }

    ExifField field(const Entry& entry) const {
        return reordered(
            {entry.code, entry.type, std::string(data_.substr(entry.values, entry.size))});
    }

    /// Converts a field's values between the data's byte order and this machine's.
    ExifField reordered(ExifField field) const {
        if (big_endian_ == (std::endian::native == std::endian::big)) return field;
        const auto size = static_cast<std::ptrdiff_t>(word_size(field.type));
        for (auto word = field.bytes.begin(); word != field.bytes.end(); word += size)
            std::reverse(word, word + size);
        return field;
    }

    bool has(std::uint64_t at, std::uint64_t size) const {
        return at <= data_.size() && size <= data_.size() - at;
    }

private:
    /// Returns an unsigned integer, or 0 if it lies outside the data.
    std::uint64_t number(std::uint64_t at, std::size_t size) const {
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < size && has(at, size); ++i)
            value = (value << 8) | std::uint8_t(data_[at + (big_endian_ ? i : size - 1 - i)]);
        return value;
    }

    std::string_view data_;
    bool big_endian_;
    std::size_t offset_size_ = 4;
};

}  // namespace

ExifField ExifField::of_numbers(std::uint16_t code, std::uint16_t type,
                                const std::vector<double>& numbers) {
    ExifField field{code, type};
    with_type(type, [&]<class T>(T) {
        for (const double number : numbers) {
            if (!is_rational(type)) {
                append(field.bytes, nearest<T>(number));
                continue;
            }
            const auto most = static_cast<double>(std::numeric_limits<T>::max());
            for (const double term : fraction_of(number, most))
                append(field.bytes, nearest<T>(term));
        }
    });
    return field;
}

std::uint64_t ExifField::count() const {
    return value_size(type) == 0 ? 0 : bytes.size() / value_size(type);
}

std::vector<double> ExifField::numbers() const {
    std::vector<double> values;
    with_type(type, [&]<class T>(T) {
        for (std::uint64_t index = 0; index < count(); ++index) {
            std::array<T, 2> terms{0, 1};
            std::memcpy(terms.data(), &bytes[index * value_size(type)], value_size(type));
            values.push_back(static_cast<double>(terms[0]) / static_cast<double>(terms[1]));
        }
    });
    return values;
}

Exif parse_exif(std::string_view data, std::uint64_t directory) {
    const Structure structure(data);
    // Fields of a sound file do not share their values, so together they are no larger than it is.
    std::uint64_t budget = 2 * data.size();
    const auto fields_of = [&](const Directory& found) {
        std::vector<ExifField> fields;
        for (const Entry& entry : found.entries) {
            const bool is_pointer = entry.code == photo_pointer || entry.code == gps_pointer ||
                                    entry.code == interoperability_pointer;
            if (is_pointer || entry.size > budget) continue;
            budget -= entry.size;
            fields.push_back(structure.field(entry));
        }
        return fields;
    };
    const Directory image = directory == 0 ? structure.first() : structure.directory(directory);
    const Directory photo = structure.child(image, photo_pointer);
    Exif exif{fields_of(image), fields_of(photo), fields_of(structure.child(image, gps_pointer))};
    // The interoperability directory hangs from the Exif directory, so it goes with that.
    if (!exif.photo.empty())
        exif.interoperability = fields_of(structure.child(photo, interoperability_pointer));
    return exif;
}

std::string exif_bytes(const Exif& exif) {
    if (exif.image.empty() && exif.photo.empty() && exif.gps.empty()) return {};
    constexpr std::uint64_t header_size = 8;
    return header_bytes(header_size, false) + directory_bytes(exif, {.offset = header_size});
}

std::optional<double> exif_number(std::string_view data, ExifTag tag) {
    const Structure structure(data);
    const std::optional<Entry> entry = structure.find(tag);
    if (!entry) return {};
    return structure.field(*entry).numbers().front();
}

void set_exif_number(std::string& data, ExifTag tag, double value) {
    const Structure structure(data);
    std::optional<Entry> entry = structure.find(tag);
    if (!entry || structure.field(*entry).numbers().front() == value) return;
    const auto store = [&](std::uint64_t at, std::uint16_t type, double number) {
        const ExifField field = ExifField::of_numbers(entry->code, type, {number});
        std::ranges::copy(structure.reordered(field).bytes, &data[at]);
    };
    // An entry has room for either type of integer.
    if (entry->type == short_type && value > UINT16_MAX) {
        entry->type = long_type;
        store(entry->at + 2, short_type, long_type);
    }
    store(entry->values, entry->type, value);
}

void drop_exif_thumbnail(std::string& data) {
    const Structure structure(data);
    const std::uint64_t link = structure.first().link;
    if (link == 0) return;
    const Directory thumbnail = structure.directory(structure.offset_at(link));
    const std::uint64_t start = structure.integer(thumbnail, thumbnail_offset);
    const std::uint64_t size = structure.integer(thumbnail, thumbnail_size);
    std::fill_n(&data[link], structure.offset_size(), '\0');
    if (!structure.has(start, size) || data.compare(start, 2, "\xFF\xD8") != 0) return;
    std::fill_n(&data[start], size, '\0');
    if (data.find_first_not_of('\0', start) == std::string::npos) data.resize(start);
}

}  // namespace pumice::io
