#pragma once

#include <cstdio>
#include <memory>

namespace pumice {

struct FileCloser {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
/// Closing reports no error, so flush what you write.
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

}  // namespace pumice
