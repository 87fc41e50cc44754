#include "pumice/player.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <mutex>
#include <utility>

#include "compile/unit.hpp"
#include "image/play/saving.hpp"
#include "image/play/scene.hpp"
#include "pumice/error.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice {
namespace {

constexpr std::uint64_t default_width = 800, default_height = 450;
constexpr double min_fps = 0.001, max_fps = 1000;
constexpr double seconds_between_interrupt_checks = 0.05;

/// Returns the seconds on a clock that never goes back.
double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

void check_size(const Size& size, const Device& device) {
    const std::uint64_t limit = device.info().limits.max_texture_2d;
    const std::string given =
        text::cat("Cannot play at the size (", runtime::numbers_text(size, ", "), "): ");
    if (size.size() != 2) throw BindingError(given + "give a width and a height.");
    if (std::ranges::min(size) == 0 || std::ranges::max(size) > limit)
        throw LimitError(
            text::cat(given, "on ", device.name(), " a side is 1 to ", limit, " pixels."));
}

void check_seconds(std::string_view function, std::optional<double> seconds) {
    if (!seconds || (*seconds >= 0 && std::isfinite(*seconds))) return;
    throw BindingError(
        text::cat(function, ": seconds is ", *seconds, ", but must be finite and at least 0."));
}

PlayerOptions checked(PlayerOptions options) {
    if (options.size.empty()) options.size = {default_width, default_height};
    check_size(options.size, options.device);
    if (std::isnan(options.fps) || options.fps < min_fps || options.fps > max_fps) {
        throw LimitError(text::cat("Cannot play at ", options.fps, " frames a second: fps is from ",
                                   min_fps, " to ", max_fps, "."));
    }
    return options;
}

/// A Timeline is how far a Player has come.
struct Timeline {
    /// The last frame's Moment, with the mouse for the next.
    play::Moment moment;
    std::uint64_t frames = 0;
    /// The seconds by which `time` is ahead of frame / fps. It stays exactly 0 unless a step is
    /// given a length, so that no rounding error adds up.
    double lead = 0;

    Timeline restarted() const {
        Timeline start{moment};
        start.moment.time = 0;
        return start;
    }

    Timeline advanced(double fps, std::optional<double> seconds) const {
        Timeline next = *this;
        if (frames == 0) next.moment.start = std::chrono::system_clock::now();
        if (frames != 0 && seconds) next.lead += *seconds - 1 / fps;
        next.moment.frame = next.frames++;
        next.moment.time = std::max(static_cast<double>(frames) / fps + next.lead, 0.0);
        next.moment.time_delta = seconds.value_or(1 / fps);
        return next;
    }
};

}  // namespace

struct Player::State {
    State(const Shader& shader, const PlayerOptions& given)
        : options(checked(given)), follows_window(given.size.empty()), scene(shader, options) {
        options.bind.clear();  // The Scene has copies.
    }

    /// Shader callbacks such as the print handler may use the Player, so the mutex is recursive.
    std::recursive_mutex mutex;
    PlayerOptions options;
    bool follows_window;
    play::Scene scene;
    Timeline timeline;
    /// The last frame as it is to be seen.
    std::optional<Texture> picture;

    // The state of `play`, which lasts from one call to the next.
    bool is_paused = false;
    /// The picture that the window has.
    std::optional<Texture> shown;
    /// When the last frame was rendered, unless that was not in real time, and when the next is
    /// due.
    std::optional<double> rendered_at;
    double due = 0;

    /// Renders a frame of a Scene, and then makes `next` the timeline.
    Texture render(play::Scene& source, const Timeline& next) {
        vulkan::Recording::forbid("play a shader");
        picture = source.render(next.moment);
        timeline = next;
        timeline.moment.mouse.click.reset();
        rendered_at.reset();
        return *picture;
    }

    Texture step(std::optional<double> seconds = {}) {
        return render(scene, timeline.advanced(options.fps, seconds));
    }

    void restart() {
        scene.reset(options.size);
        timeline = timeline.restarted();
        picture.reset();
    }

    void resize(const Size& size) {
        check_size(size, options.device);
        if (size == options.size) return;
        options.size = size;
        scene.reset(size);
        if (scene.has_state()) timeline = timeline.restarted();
    }

    void save_snapshot() const {
        const std::filesystem::path& source = scene.shader().unit()->source().path;
        try {
            const auto path =
                play::save_snapshot(*shown, source.empty() ? "pumice" : source.stem().string());
            play::print_note(text::cat("Saved ", path.string(), "."));
        } catch (const Error& error) {
            play::print_note(text::cat("pumice: ", error.what()));
        }
    }

    void show(const Window& window) {
        if (!picture) step();
        if (shown == picture && window.is_open()) return;
        window.show(*picture);
        shown = picture;
    }

    void obey_key(const std::string& key) {
        if (key == "space") {
            is_paused = !is_paused;
            rendered_at.reset();
        } else if (key == "right") {
            is_paused = true;
            step();
        } else if (key == "r") {
            restart();
        } else if (key == "s") {
            save_snapshot();
        }
    }

    /// Renders the frame that is due, at the time that has really passed.
    void keep_up(const Window& window) {
        const Size size = window.size();
        if (follows_window && size[0] != 0 && size[1] != 0) resize(size);
        const double start = now();
        step(rendered_at ? std::optional(start - *rendered_at) : std::nullopt);
        rendered_at = start;
        // After a late frame, the next ones do not hurry to catch up.
        const double period = 1 / options.fps;
        due = (start - due < period ? due : start) + period;
    }

    /// Shows the latest picture, and returns the seconds until there is another to show.
    double prepare_to_wait(const Window& window) {
        const bool is_new = !window.is_open();
        show(window);
        if (is_new) due = now() + 1 / options.fps;
        return is_paused ? HUGE_VAL : due - now();
    }

    /// Acts on the events of the last poll, and shows the next frame if it is due.
    void react(const Window& window) {
        timeline.moment.move_mouse(window.mouse());
        for (const std::string& key : window.pressed_keys()) {
            obey_key(key);
            show(window);
        }
        if (!is_paused && now() >= due) keep_up(window);
        show(window);
    }
};

Player::Player(const Shader& shader, const PlayerOptions& options)
    : state_(std::make_shared<State>(shader, options)) {}

void Player::set(const Record& bindings) const {
    const std::scoped_lock lock(state_->mutex);
    state_->scene.set(bindings);
}

void Player::set_mouse(const Mouse& mouse) const {
    const std::scoped_lock lock(state_->mutex);
    state_->timeline.moment.move_mouse(mouse);
}

Texture Player::step(std::optional<double> seconds) const {
    check_seconds("step", seconds);
    const std::scoped_lock lock(state_->mutex);
    return state_->step(seconds);
}

void Player::save(const std::filesystem::path& path, std::uint64_t frames) const {
    const std::scoped_lock lock(state_->mutex);
    play::save_clip(path, {size(), fps(), frames, [&] { return state_->step(); }});
}

bool Player::play(const Window& window, std::optional<double> seconds) const {
    check_seconds("play", seconds);
    const double end = now() + seconds.value_or(HUGE_VAL);
    do {
        check_interrupt();
        std::unique_lock lock(state_->mutex);
        const double idle = state_->prepare_to_wait(window);
        lock.unlock();  // Other threads may set values meanwhile.
        if (!window.poll(
                std::clamp(std::min(idle, end - now()), 0.0, seconds_between_interrupt_checks)))
            return false;
        lock.lock();
        state_->react(window);
    } while (now() < end);
    return true;
}

void Player::restart() const {
    const std::scoped_lock lock(state_->mutex);
    state_->restart();
}

void Player::resize(const Size& size) const {
    const std::scoped_lock lock(state_->mutex);
    state_->resize(size);
}

Texture Player::reload(const Shader& shader) const {
    const std::scoped_lock lock(state_->mutex);
    PlayerOptions options = state_->options;
    options.bind = state_->scene.bindings();
    play::Scene scene(shader, options);
    Timeline timeline = state_->timeline;
    if (!scene.take_state_of(state_->scene)) timeline = timeline.restarted();
    // With no state to advance, the last frame is painted again, so a paused picture stays still.
    if (scene.has_state() || timeline.frames == 0) timeline = timeline.advanced(options.fps, {});
    const Texture picture = state_->render(scene, timeline);
    state_->scene = std::move(scene);
    return picture;
}

Size Player::size() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->options.size;
}

double Player::fps() const { return state_->options.fps; }

std::uint64_t Player::frame() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->timeline.frames;
}

double Player::time() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->timeline.moment.time;
}

}  // namespace pumice
