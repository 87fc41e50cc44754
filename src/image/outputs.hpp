#pragma once

// Where the results of a Job go: to stores and arrays, to Textures, or to files.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "image/job/job.hpp"
#include "pumice/image_files.hpp"

namespace pumice::image {

/// An Output is the store that takes one result.
struct Output {
    /// Null if the result is not wanted.
    PixelStore* store = nullptr;
    /// Whether the store was made for this result, and so cannot be an input.
    bool is_new = false;
};

class Outputs {
public:
    /// Matches `out` and the `outputs` of the options with the Job's results, and checks them.
    Outputs(const Job& job, const ImageRef& out, const ApplyOptions& options);

    /// Calls `fill` with an Output for each result. Files and Textures change only if it returns,
    /// so that it may be called again.
    void write(const std::function<void(const std::vector<Output>&)>& fill) const;
    /// Stores results that are on the device. They stay there if they go to Textures.
    void write_textures(const std::vector<Texture>& results) const;
    /// Returns the sentences for ApplyStats::losses.
    const std::vector<std::string>& losses() const { return losses_; }

private:
    struct Place {
        std::shared_ptr<PixelStore> store{};
        std::optional<Texture> texture{};
        /// A file's path, and the description of its image.
        std::filesystem::path path{};
        ImageForm form{};
    };

    Place place_of(std::size_t result, const ImageRef& ref, const ApplyOptions& options);
    void write_from(std::vector<Output> opened, bool skips_textures,
                    const std::function<void(const std::vector<Output>&)>& fill) const;

    const Job* job_;
    std::vector<Place> places_;
    std::vector<std::string> losses_;
};

}  // namespace pumice::image
