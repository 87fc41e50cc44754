#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::io {

/// Runs `action`, whose errors give only a reason, and puts "Cannot <verb> '<name>': " in front of
/// them. A std::system_error becomes an Error.
template <class Action>
auto naming(std::string_view verb, const std::filesystem::path& name, const Action& action) {
    const auto message = [&](std::string_view reason) {
        return text::cat("Cannot ", verb, " '", name.string(), "': ", reason);
    };
    try {
        return action();
    } catch (const LimitError& error) {
        throw LimitError(message(error.what()));
    } catch (const Error& error) {
        throw Error(message(error.what()));
    } catch (const std::system_error& error) {
        throw Error(message(error.code().message() + "."));
    }
}

}  // namespace pumice::io
