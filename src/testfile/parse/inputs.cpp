#include "testfile/parse/inputs.hpp"

#include <algorithm>
#include <random>

#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"
#include "testfile/parse/buffer_data.hpp"
#include "testfile/parse/tokens.hpp"

namespace pumice::testfile {
namespace {

using text::cat;
using Kind = Input::Kind;

std::optional<Dimension> dimension_named(std::string_view name) {
    if (name == "1D") return Dimension::d1;
    if (name == "2D") return Dimension::d2;
    if (name == "3D") return Dimension::d3;
    if (name == "Cube") return Dimension::cube;
    return std::nullopt;
}

/// The Parser builds a file's Inputs line by line, by recursive descent.
class Parser {
public:
    explicit Parser(std::uint64_t byte_limit) : byte_limit_(byte_limit) {}

    void read_line(std::string_view text, std::uint32_t line) {
        tokens_ = Tokens(text);
        line_ = line;
        SlangOptions& slang = inputs_.slang;
        if (accept_any({"globalSpecializationArg", "global_type", "globalExistentialType"})) {
            slang.specialize.push_back(type_name());
        } else if (accept_any(
                       {"entryPointSpecializationArg", "type", "entryPointExistentialType"})) {
            slang.specialize_entry.push_back(type_name());
        } else if (tokens_.accept("type_conformance")) {
            slang.conformances.push_back(conformance());
        } else if (tokens_.accept("end")) {
            end_group();
        } else if (tokens_.accept("set")) {
            std::string name = path();
            tokens_.expect("=");
            add(value(0)).name = std::move(name);
        } else {
            resource_line();
        }
        tokens_.accept(";");
        if (!tokens_.done()) tokens_.unexpected("the end of the line");
    }

    Inputs finish(const TestFile& file) && {
        if (!open_groups_.empty())
            file.fail(open_groups_.back().line, "this group has no 'end' line.");
        return std::move(inputs_);
    }

private:
    bool accept_any(std::initializer_list<std::string_view> words) {
        return std::ranges::any_of(words, [&](auto word) { return tokens_.accept(word); });
    }

    Input make(Kind kind) {
        if (++count_ > max_inputs) {
            throw Error(cat("the file has more than the limit of ", max_inputs,
                            " inputs. Give long arrays as data=[...]."));
        }
        return {.kind = kind, .line = line_};
    }

    static void check_depth(std::size_t depth) {
        if (depth >= max_input_depth) {
            throw Error(cat("inputs nest deeper than the limit of ", max_input_depth, " levels."));
        }
    }

    /// Counts bytes against the file's limit, and throws an Error if they exceed it.
    void count_bytes(std::uint64_t bytes) {
        if (bytes > byte_limit_ - used_bytes_) {
            throw Error(cat("with ", text::byte_count(bytes),
                            " here, the inputs exceed the limit of ", text::byte_count(byte_limit_),
                            " for a file."));
        }
        used_bytes_ += bytes;
    }

    /// Adds an input to the innermost open group, or else to the file.
    Input& add(Input input) {
        if (open_groups_.empty()) return inputs_.values.emplace_back(std::move(input));
        Input& group = open_groups_.back().kind == Kind::object ? open_groups_.back().children[0]
                                                                : open_groups_.back();
        return group.children.emplace_back(std::move(input));
    }

    void end_group() {
        if (open_groups_.empty()) throw Error("this 'end' has no begin_array or begin_object.");
        Input group = std::move(open_groups_.back());
        open_groups_.pop_back();
        add(std::move(group));
    }

    /// Parses a line of the form "RESOURCE:out,name=PATH", or one that begins a group.
    void resource_line() {
        const bool array = tokens_.accept("begin_array");
        const bool object = !array && tokens_.accept("begin_object");
        Input input = array ? make(Kind::elements) : object ? make(Kind::object) : resource();
        if (object) {
            input.children.push_back(make(Kind::fields));
            options([&](const std::string& option) {
                if (option == "type") input.type_name = assigned_word();
                return option == "type";
            });
        }
        if (tokens_.accept(":")) {
            out_and_name(input);
        } else if (tokens_.peek() == "," && tokens_.peek_second() == "name") {
            // Many of Slang's tests have a comma for the colon. Its runner then ignores the name,
            // and matches the input by position.
            for (const char* token : {",", "name", "="}) tokens_.accept(token);
            path();
        }
        if (array || object) {
            check_depth(open_groups_.size());
            open_groups_.push_back(std::move(input));
        } else {
            add(std::move(input));
        }
    }

    void out_and_name(Input& input) {
        while (!tokens_.done() && tokens_.peek() != ";") {
            if (tokens_.accept("out")) {
                input.out = true;
            } else if (input.name.empty() && tokens_.accept("name")) {
                tokens_.accept("=");
                input.name = path();
            } else {
                tokens_.unexpected("'out' or one 'name=PATH'");
            }
            tokens_.accept(",");
        }
    }

    std::string path() {
        std::string text = tokens_.word();
        for (;;) {
            if (tokens_.accept(".")) {
                text += cat(".", tokens_.word());
            } else if (tokens_.accept("[")) {
                text += cat("[", tokens_.count("an index", UINT32_MAX), "]");
                tokens_.expect("]");
            } else {
                return text;
            }
        }
    }

    std::string type_name(std::uint32_t depth = 0) {
        check_depth(depth);
        if (tokens_.at_number()) return cat(tokens_.count("a generic argument", UINT32_MAX));
        std::string name = tokens_.word();
        while (tokens_.accept(".")) name += cat(".", tokens_.word());
        if (!tokens_.accept("<")) return name;
        name += cat("<", type_name(depth + 1));
        while (tokens_.accept(",")) name += cat(",", type_name(depth + 1));
        tokens_.expect(">");
        return name + ">";
    }

    std::string conformance() {
        std::string text = type_name();
        tokens_.expect(":");
        text += cat(":", type_name());
        if (tokens_.accept("=")) text += cat("=", tokens_.count("an id", INT32_MAX));
        return text;
    }

    Input value(std::uint32_t depth) {
        check_depth(depth);
        if (tokens_.at_number()) {
            Input input = make(Kind::data);
            const Tokens start = tokens_;
            input.bytes = pack_words({tokens_.bits()}, 4);
            input.wide = start.wide_bits();
            return input;
        }
        if (tokens_.accept("{")) return list(Kind::fields, "}", depth);
        if (tokens_.accept("[")) return list(Kind::elements, "]", depth);
        if (tokens_.accept("new")) {
            Input input = make(Kind::object);
            if (tokens_.at_word()) input.type_name = type_name();
            input.children.push_back(value(depth + 1));
            return input;
        }
        if (tokens_.accept("out")) {
            Input input = value(depth + 1);
            input.out = true;
            return input;
        }
        // Dynamic dispatch gives the results that specializing would.
        if (tokens_.accept("specialize")) {
            tokens_.expect("(");
            do {
                type_name();
            } while (tokens_.accept(","));
            tokens_.expect(")");
            return value(depth + 1);
        }
        return tokens_.accept("dynamic") ? value(depth + 1) : resource();
    }

    Input list(Kind kind, std::string_view closing, std::uint32_t depth) {
        Input input = make(kind);
        while (!tokens_.accept(closing)) {
            std::string name;
            if (kind == Kind::fields && tokens_.at_word() && tokens_.peek_second() == ":") {
                name = tokens_.word();
                tokens_.expect(":");
            }
            input.children.emplace_back(value(depth + 1)).name = std::move(name);
            if (tokens_.peek() != closing && !tokens_.accept(",")) {
                tokens_.unexpected(cat("',' or '", closing, "'"));
            }
        }
        return input;
    }

    /// Parses options such as "(a=1, b)", if any follow. `read` gets each option's name and
    /// consumes its value, or returns false if it does not know the name.
    template <class Read>
    void options(const Read& read) {
        if (!tokens_.accept("(")) return;
        while (tokens_.peek() != ")") {
            const std::string option = tokens_.word();
            if (!read(option)) throw Error(cat("'", excerpt(option), "' is not an option here."));
            if (!tokens_.accept(",")) break;
        }
        tokens_.expect(")");
    }

    std::string assigned_word() {
        tokens_.expect("=");
        return tokens_.word();
    }

    std::uint32_t assigned_count(const std::string& option, std::uint64_t limit) {
        tokens_.expect("=");
        return static_cast<std::uint32_t>(tokens_.count(cat("a ", option), limit));
    }

    Input resource() {
        if (!tokens_.at_word()) tokens_.unexpected("a value");
        const std::string word = tokens_.word();
        if (word == "ubuffer" || word == "RWTextureBuffer") return buffer(Kind::buffer);
        if (word == "cbuffer" || word == "uniform") return buffer(Kind::data);
        if (word == "AccelerationStructure") throw Error("pumice has no acceleration structures.");

        Input input = make(Kind::resource);
        std::string_view shape = word;
        take(shape, "RW");
        const bool texture = take(shape, "Texture");
        if (take(shape, "Sampler")) input.sampler.emplace();
        if (texture && dimension_named(shape)) {
            input.texture = {.dimension = *dimension_named(shape)};
        } else if (word != "Sampler") {
            const std::vector<std::string> common{"ubuffer",     "cbuffer", "uniform", "Texture2D",
                                                  "RWTexture2D", "Sampler", "set"};
            throw Error(cat("'", excerpt(word), "' is not a kind of input.",
                            text::suggestion(word, common)));
        }
        options([&](const std::string& option) {
            return (input.texture && texture_option(option, input)) ||
                   (input.sampler && sampler_option(option, *input.sampler));
        });
        if (input.texture) count_texture_bytes(*input.texture);
        return input;
    }

    Input buffer(Kind kind) {
        Input input = make(kind);
        BufferData data;
        options([&](const std::string& option) {
            if (option == "data") data_list(data, input);
            return option == "data" || (kind == Kind::buffer && buffer_option(option, data, input));
        });
        if (data.random && !data.words.empty()) throw two_sources_error();
        const std::size_t item_size = data.stride == 1 || data.stride == 2 ? data.stride : 4;
        if (!input.addresses.empty() && (kind != Kind::buffer || item_size != 4)) {
            throw Error(cat("'", excerpt(input.addresses[0].second),
                            "' is not a number. Only a ubuffer with a stride of 4 or more can hold "
                            "the address of a buffer."));
        }
        check_items_fit(data, item_size);
        const std::uint64_t items = data.random ? data.random->count : data.words.size();
        const std::uint64_t size =
            std::max(round_up(items * item_size, 4), data.count * data.stride);
        count_bytes(size);
        input.bytes =
            pack_words(data.random ? random_words(*data.random, random_) : data.words, item_size);
        input.bytes.resize(size);
        return input;
    }

    void data_list(BufferData& data, Input& input) {
        tokens_.expect("=");
        tokens_.expect("[");
        while (!tokens_.accept("]")) {
            if (tokens_.at_word()) {
                input.addresses.emplace_back(data.words.size() * 4, tokens_.word());
                data.words.insert(data.words.end(), 2, 0);
            } else if (tokens_.at_number()) {
                data.words.push_back(tokens_.bits());
            } else {
                tokens_.unexpected("a number or ']'");
            }
            tokens_.accept(",");
        }
    }

    bool buffer_option(const std::string& option, BufferData& data, Input& input) {
        if (option == "stride") {
            data.stride = assigned_count(option, max_input_bytes);
        } else if (option == "count") {
            data.count = assigned_count(option, max_input_bytes);
        } else if (option == "counter") {
            input.counter = assigned_count(option, UINT32_MAX);
        } else if (option == "format") {
            input.format = assigned_word();
        } else if (option == "random") {
            random_data(data);
        } else {
            return false;
        }
        return true;
    }

    /// Parses "(int|uint|float, n[, min[, max]])". The values stay below `max`.
    void random_data(BufferData& data) {
        tokens_.expect("(");
        const std::string type = tokens_.word();
        const bool real = type == "float";
        if (!real && type != "int" && type != "uint") {
            throw Error(cat("random takes int, uint or float, not '", excerpt(type), "'."));
        }
        tokens_.expect(",");
        const std::uint64_t count = tokens_.count("a count", max_input_bytes / 4);
        const double lowest = real ? -0x1p127 : type == "int" ? -0x1p31 : 0;
        const double highest = real ? 0x1p127 : lowest + 0x1p32;
        double low = real ? -1 : lowest;
        double high = real ? 1 : highest;
        const bool has_range = tokens_.accept(",");
        if (has_range) low = tokens_.real();
        if (tokens_.accept(",")) high = tokens_.real();
        tokens_.expect(")");
        if (low < lowest || low > high || high > highest) {
            throw Error(cat("random cannot give ", type, " values from ", low, " to ", high, "."));
        }
        if (data.random) throw two_sources_error();
        data.random = {count, real, low, high, has_range};
    }

    static Error two_sources_error() { return Error{"a buffer takes one data or random option."}; }

    bool texture_option(const std::string& option, Input& input) {
        constexpr std::uint32_t longest = 1U << 14;
        TextureInput& texture = *input.texture;
        if (option == "depth") {
            texture.depth = true;
        } else if (option == "size") {
            texture.size = assigned_count(option, longest);
            if (texture.size == 0) throw Error("a texture's size is at least 1.");
        } else if (option == "arrayLength") {
            const std::uint32_t length = assigned_count(option, longest);
            texture.layers = length > 1 ? length : 0;
        } else if (option == "mipMaps") {
            texture.mips = assigned_count(option, longest);
        } else if (option == "format") {
            input.format = assigned_word();
        } else if (option == "content") {
            texture.content = static_cast<TextureInput::Content>(
                assigned_choice(option, {"zero", "one", "chessboard", "gradient"}));
        } else if (option == "sampleCount") {
            texture.samples = 1U << assigned_choice(option, {"one", "two", "four", "eight",
                                                             "sixteen", "thirtyTwo", "sixtyFour"});
        } else {
            return false;
        }
        return true;
    }

    /// Parses "=word", and returns the word's index in `list`.
    std::size_t assigned_choice(std::string_view option, const std::vector<std::string>& list) {
        const std::string word = assigned_word();
        const auto found = std::ranges::find(list, word);
        if (found != list.end()) return found - list.begin();
        throw Error(cat(option, " is one of ", text::join(list), ", not '", excerpt(word), "'."));
    }

    bool sampler_option(const std::string& option, SamplerInput& sampler) {
        if (option == "depthCompare") sampler.compare = true;
        if (option == "filteringMode")
            sampler.nearest = assigned_choice(option, {"point", "linear"}) == 0;
        return option == "depthCompare" || option == "filteringMode";
    }

    void count_texture_bytes(const TextureInput& texture) {
        std::uint64_t texels = std::uint64_t{texture.size} * std::max(texture.layers, 1U);
        if (texture.dimension != Dimension::d1) texels *= texture.size;
        if (texture.dimension == Dimension::d3) texels *= texture.size;
        if (texture.dimension == Dimension::cube) texels *= 6;
        count_bytes(texels * 4);
    }

    Tokens tokens_{""};
    std::uint32_t line_ = 0;
    Inputs inputs_;
    /// The groups that `begin_array` or `begin_object` has started and no `end` has closed.
    std::vector<Input> open_groups_;
    std::uint32_t count_ = 0;
    std::uint64_t byte_limit_, used_bytes_ = 0;
    std::mt19937 random_;
};

}  // namespace

Inputs parse_inputs(const TestFile& file, std::uint64_t byte_limit) {
    Parser parser(byte_limit);
    for (std::uint32_t i = 0; i < file.lines.size(); ++i) {
        const std::string_view line = file.lines[i];
        const std::size_t comment = line.find("//");
        std::string_view text = comment_of(line.substr(std::min(comment, line.size())));
        if (const std::string_view word = take_word(text); word != "TEST_INPUT") {
            const std::string lower = text::lower(word);
            if (text.starts_with(':') && (lower == "test_input" || lower == "test_inputs"))
                file.fail(i + 1, cat("'", word, "' is spelled TEST_INPUT."));
            continue;
        }
        if (!take(text, ":")) {
            // Prose may start with the same word.
            if (text.find('=') == std::string_view::npos) continue;
            file.fail(i + 1, "a ':' must come straight after TEST_INPUT.");
        }
        if (comment != 0) file.fail(i + 1, "an input line must start in the first column.");
        if (line.starts_with("///")) file.fail(i + 1, "an input line starts with two slashes.");
        try {
            parser.read_line(text, i + 1);
        } catch (const Error& error) {
            file.fail(i + 1, error.what());
        }
    }
    return std::move(parser).finish(file);
}

}  // namespace pumice::testfile
