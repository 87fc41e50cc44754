#pragma once

// The host's side of the tiling pass. spirv/passes/tiling/tiling.hpp explains the rewritten shader,
// and the hidden parameters that this class fills in and reads back.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "image/pass_textures.hpp"
#include "image/tiling/footprint.hpp"
#include "pumice/future.hpp"
#include "runtime/resources/tile_streaming.hpp"

namespace pumice::image {

/// A Leg is one stage's share of the work for a tile.
struct Leg {
    Stage stage;
    /// The pixels to compute, in whole workgroups. It is empty if no later stage reads any.
    Rect part;
    /// One entry for each tiled input. The source comes first, if the shader reads it.
    std::vector<Reads> reads{};
};

/// What went wrong in a tile.
struct Fault {
    /// The number of the Leg, from 1, or 0 if nothing did.
    std::uint32_t leg = 0;
    /// Whether a workgroup touched the pixels of another.
    bool foreign_access = false;
    /// For each tiled input, a rectangle that holds the loads which missed its window.
    std::vector<Rect> loaded{};
};

/// A Step whose kernel has been rewritten to run on one tile at a time.
class TiledStep {
public:
    /// With `binds_whole`, the arrays that the shader reads beside its source are not tiled. Throws
    /// spirv::Untileable.
    TiledStep(const Job& job, std::size_t index, bool binds_whole);

    const Kernel& kernel() const { return kernel_; }
    /// Whether the shader calls printf, or runs in checked mode.
    bool reports() const;
    /// Returns the guess for the source, or null if the shader reads none.
    const Footprint* source_footprint() const;
    /// Whether any input's window comes from a survey, and whether any may grow.
    bool surveys() const;
    bool guesses() const;
    std::int64_t largest_halo() const;

    /// Uploads the bound images that are not tiled, and turns to this page of the others.
    void begin_page(std::int64_t page);
    /// Finds what a stage reads to compute `needed`. An `estimate` surveys only the corners.
    Leg plan(const Stage& stage, const Rect& needed, bool estimate);
    /// Notes the textures that a Leg needs for the bound images.
    void add_needs(const Leg& leg, TextureNeeds& needs) const;

    /// Forgets the last tile's windows, and records a command that clears the report.
    void begin_tile();
    /// Records one Leg, whose source is `image`, and returns the windows that PassTextures::bind
    /// gives. Only the workgroups that start in `reporting` report printf output and bounds faults.
    std::vector<Window> run(const Leg& leg, std::uint32_t number,
                            const std::optional<Window>& image, PassTextures& textures,
                            const Rect& reporting);
    /// Returns the downloads that store what the last Leg wrote to bound images.
    std::vector<runtime::Download> written_images() const;
    /// Starts to read the report of the Legs since `begin_tile`, without waiting for them.
    Future end_tile() const { return report_.read_async(); }
    /// Waits for a report that `end_tile` started to read.
    static Fault wait_for_report(const Future& pending);

    /// Widens the guesses that a Leg has proved wrong. Throws if that cannot help.
    void adapt(const Leg& leg, const Fault& fault);
    /// Changes the kind of the guesses, since those for one workgroup do not fit on the device.
    /// Returns false if there is no other kind.
    bool try_other_guesses();

private:
    /// An Input is the source, or a bound image that is read a window at a time.
    struct Input {
        std::size_t parameter = 0;
        /// Null for the source.
        const BoundImage* image = nullptr;
        Footprint footprint;
        /// The part of a bound image that has been uploaded for the current tile.
        std::optional<Window> uploaded{};
    };

    void rewrite();
    Dispatch dispatch_of(const Input& input, const Stage& stage, const Rect& part) const;
    std::vector<Rect> survey(const Stage& stage, const Rect& part, bool only_corners);
    /// Dispatches `part`. `inputs` and `targets` are the bound Windows, and `reads` what is valid.
    void dispatch(const Rect& part, std::uint32_t number, const std::vector<Window>& inputs,
                  const std::vector<Reads>& reads, const std::vector<Window>& targets,
                  const Rect& reporting) const;

    const Job* job_;
    const Step* step_;
    std::size_t index_;
    std::vector<Input> inputs_;
    /// The parameters that are written a tile at a time, with their formats.
    std::vector<Target> targets_;
    std::vector<const BoundImage*> whole_images_;
    /// The current page of each bound image, by its parameter.
    std::map<std::size_t, std::shared_ptr<PixelStore>> pages_;
    /// The windows of the bound images that the last Leg wrote.
    std::vector<Window> written_;
    /// How the inputs are addressed in `kernel_`, once that has been rewritten.
    std::optional<std::vector<spirv::Addressing>> addressing_;
    Kernel kernel_;
    Buffer report_;
};

}  // namespace pumice::image
