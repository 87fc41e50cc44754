#include "pumice/numpy/fft.hpp"

#include <gtest/gtest.h>

#include <complex>
#include <cstddef>
#include <numbers>
#include <random>
#include <vector>

namespace pumice::numpy::fft {
namespace {

using Complex = std::complex<float>;

TEST(Fft, AgreesWithTheDefinitionAndIsUndoneByItsInverse) {
    std::mt19937 random(5);
    std::normal_distribution<float> normal;
    for (const std::size_t count : {60, 67}) {
        std::vector<Complex> signal(count);
        for (Complex& sample : signal) sample = {normal(random), normal(random)};

        const Buffer spectrum = fft(Buffer(signal));
        const auto terms = spectrum.read().to_vector<Complex>();
        const auto again = ifft(spectrum).read().to_vector<Complex>();
        const double step = -2 * std::numbers::pi / static_cast<double>(count);
        for (std::size_t k = 0; k < count; ++k) {
            std::complex<double> sum;
            for (std::size_t j = 0; j < count; ++j)
                sum += std::complex<double>(signal[j]) *
                       std::polar(1.0, step * static_cast<double>(j * k));
            EXPECT_LT(std::abs(terms.at(k) - Complex(sum)), 2e-5);
            EXPECT_LT(std::abs(again.at(k) - signal[k]), 2e-6);
        }
    }
}

}  // namespace
}  // namespace pumice::numpy::fft
