#pragma once

#include <string>
#include <vector>

#include "image/job/job.hpp"
#include "pumice/image_metadata.hpp"

namespace pumice::image {

/// Returns the metadata for a result of this format: that of the Job's image, if that is a
/// file, adjusted for steps that change the size and for a region. With `strip`, only the timing of
/// frames is kept. What cannot be adjusted is left out, and a phrase for it is added to `lost`.
ImageMetadata metadata_of_result(const Job& job, const layout::Format& format, bool strip,
                                 std::vector<std::string>& lost);

}  // namespace pumice::image
