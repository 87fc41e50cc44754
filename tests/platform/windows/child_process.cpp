// Child processes, their arguments and their console on Windows. The child is this program again.

#include "platform/child_process.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <random>

#include "platform/command_line.hpp"
#include "platform/filesystem.hpp"
#include "platform/process.hpp"
#include "platform/terminal.hpp"
#include "platform/windows/win32.hpp"
#include "pumice/files.hpp"
#include "scratch_folder.hpp"

namespace pumice::platform {
namespace {

using Words = std::vector<std::string>;

Words as_child(Words words) {
    words.insert(words.begin(), {executable_path().string(), "--child"});
    return words;
}

template <class T>
void send(Channel channel, const T& value) {
    channel.send(std::as_bytes(std::span(&value, 1)));
}

template <class T>
T receive(Channel channel) {
    T value{};
    channel.receive(std::as_writable_bytes(std::span(&value, 1)));
    return value;
}

/// Presses Ctrl-C in this process's console, and waits until that has been noted.
void press_control_c() {
    GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
    while (!stop_requested()) Sleep(1);
}

/// Writes to a console in a code page that lacks the characters, and prints what it then shows.
void show_on_console(const std::string& text) {
    SetConsoleOutputCP(437);
    std::FILE* stream = std::fopen("CONOUT$", "w+");
    write_text(stream, text);
    std::wstring shown(widen(text).size(), L'\0');
    DWORD count = 0;
    ReadConsoleOutputCharacterW(open_path("CONOUT$", GENERIC_READ).get(), shown.data(),
                                static_cast<DWORD>(shown.size()), {0, 0}, &count);
    write_text(stdout, narrow(shown));
}

/// Does what the word after "--child" says.
void play(const std::string& part, const Words& words) {
    if (part == "print") {
        for (const std::string& word : words) write_text(stdout, "<" + word + ">\n");
    } else if (part == "fail") {
        write_text(stderr, "first second");
        std::exit(7);
    } else if (part == "crash") {
        attach_to_parent();
        RaiseException(STATUS_ACCESS_VIOLATION, 0, 0, nullptr);
    } else if (part == "sleep") {
        Sleep(INFINITE);
    } else if (part == "copy") {
        write_file("/dev/stdout",
                   std::as_bytes(std::span<const char>(read_file("/dev/stdin", 1 << 30))));
    } else if (part == "double") {
        const Channel parent = attach_to_parent().value();
        while (const int number = receive<int>(parent)) {
            write_text(stderr, std::to_string(number));
            send(parent, 2 * number);
        }
    } else if (part == "id") {
        send(attach_to_parent().value(), GetCurrentProcessId());
        Sleep(INFINITE);
    } else if (part == "parent") {
        const ChildProcess child(as_child({"id"}));
        const Channel parent = attach_to_parent().value();
        send(parent, receive<DWORD>(child.channel()));
        receive<int>(parent);
        TerminateProcess(GetCurrentProcess(), 1);
    } else if (part == "signal") {
        SetEvent(std::bit_cast<HANDLE>(std::stoull(words.at(0))));
    } else if (part == "interrupt") {
        SetConsoleCtrlHandler(nullptr, FALSE);  // The tests may be run with Ctrl-C ignored.
        defer_stop_requests();
        press_control_c();
        write_text(stderr, "noted");
        if (words.at(0) == "once") obey_stop_request();
        GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
        Sleep(INFINITE);
    } else if (part == "console") {
        show_on_console(words.at(0));
    }
}

[[maybe_unused]] const bool is_parent = [] {
    const Words words = start_command(0, nullptr);
    if (words.size() < 2 || words[0] != "--child") return true;
    play(words[1], {words.begin() + 2, words.end()});
    std::exit(0);
}();

/// Runs a child to its end, and returns how it ended, if that was not well, and what it printed.
std::string run(const Words& words) {
    ChildProcess child(as_child(words));
    const std::string failure = child.wait().value_or("");
    return (failure.empty() ? "" : failure + ": ") + child.output(1 << 20).tail;
}

TEST(ChildProcess, KeepsTheEndOfItsOutputAndItsStatus) {
    ChildProcess child(as_child({"fail"}));
    std::array<std::byte, 1> nothing{};
    EXPECT_FALSE(child.channel().receive(nothing));
    EXPECT_EQ(child.stop(), "exit status 7");
    const ChildProcess::Output output = child.output(8);
    EXPECT_EQ(output.tail, "t second");
    EXPECT_EQ(output.omitted, 4U);
}

TEST(ChildProcess, GetsItsArgumentsUnchanged) {
    Words words{"print", "", "a b", R"(C:\a folder\)", R"("\")", "%PATH% ^ & |", "*", "é日😀"};
    std::mt19937 random(1);
    for (int count = 0; count < 300; ++count) {
        std::string& word = words.emplace_back(random() % 8, ' ');
        std::ranges::generate(word, [&] { return "\\\\\"\" \t\na"[random() % 8]; });
    }
    std::string expected;
    for (const std::string& word : std::span(words).subspan(1)) expected += "<" + word + ">\n";
    EXPECT_EQ(run(words), expected);
}

TEST(ChildProcess, AnswersAndStartsItsOutputAfresh) {
    ChildProcess idle(as_child({"double"})), child(as_child({"double"}));
    const std::array channels{idle.channel(), child.channel()};
    for (const int number : {123456, -78}) {
        child.clear_output();
        send(channels[1], number);
        EXPECT_THAT(Channel::wait_for_any(channels, std::chrono::minutes(1)),
                    testing::ElementsAre(false, true));
        EXPECT_EQ(receive<int>(channels[1]), 2 * number);
        EXPECT_EQ(child.output(100).tail, std::to_string(number));
    }
    EXPECT_FALSE(attach_to_parent());
}

TEST(ChildProcess, IsKilledIfItIsStillRunning) {
    ChildProcess child(as_child({"sleep"}));
    const std::array channels{child.channel()};
    EXPECT_FALSE(Channel::wait_for_any(channels, std::chrono::milliseconds(1))[0]);
    EXPECT_EQ(child.stop(), "killed");
    EXPECT_TRUE(Channel::wait_for_any(channels, std::chrono::minutes(1))[0]);
}

TEST(ChildProcess, SaysThatItCrashed) {
    EXPECT_THAT(run({"crash"}), testing::StartsWith("exception 0xC0000005, Access violation"));
}

TEST(ChildProcess, EndsWhenItsParentIsKilled) {
    const ChildProcess parent(as_child({"parent"}));
    const Handle child = own(OpenProcess(SYNCHRONIZE, FALSE, receive<DWORD>(parent.channel())));
    ASSERT_TRUE(child);
    EXPECT_EQ(WaitForSingleObject(child.get(), 0), WAIT_TIMEOUT);
    send(parent.channel(), 0);
    EXPECT_EQ(WaitForSingleObject(child.get(), 60'000), WAIT_OBJECT_0);
}

TEST(ChildProcess, CopiesEveryByteFromStandardInputToOutput) {
    std::string bytes(3'000'000, '\0');
    std::ranges::generate(bytes, [random = std::mt19937(2)]() mutable { return random(); });
    ChildProcess child(as_child({"copy"}), ChildProcess::ChannelEnd::standard_input);
    const std::array channels{child.channel()};
    EXPECT_TRUE(channels[0].send(std::as_bytes(std::span(bytes))));
    channels[0].finish_sending();
    EXPECT_TRUE(Channel::wait_for_any(channels, std::chrono::minutes(1))[0]);
    EXPECT_EQ(child.wait(), std::nullopt);
    EXPECT_TRUE(child.output(2 * bytes.size()).tail == bytes);
    EXPECT_FALSE(channels[0].send(std::as_bytes(std::span(bytes))));
}

TEST(ChildProcess, InheritsNoOtherHandle) {
    const Handle event = own(CreateEventW(nullptr, TRUE, FALSE, nullptr));
    const Handle inheritable = duplicate(event.get(), 0, true);
    EXPECT_EQ(run({"signal", std::to_string(std::bit_cast<std::uintptr_t>(inheritable.get()))}),
              "");
    EXPECT_EQ(WaitForSingleObject(event.get(), 0), WAIT_TIMEOUT);
}

TEST(ChildProcess, IsFoundOnThePathAndNeverInTheCurrentFolder) {
    const fs::path program = executable_path(), before = fs::current_path();
    const std::string path = environment_variable("PATH");
    const Words command{program.stem().string(), "--child", "print"};
    fs::current_path(program.parent_path());
    set_environment_variable("PATH", ".;;");
    EXPECT_THROW(ChildProcess{command}, std::system_error);
    fs::current_path(before);
    set_environment_variable("PATH", ('"' + program.parent_path().string() + "\";" + path).c_str());
    EXPECT_EQ(ChildProcess(command).wait(), std::nullopt);
    set_environment_variable("PATH", path.c_str());
}

TEST(Console, ControlCIsDeferredOnce) {
    EXPECT_EQ(run({"interrupt", "once"}), "exit status 0xC000013A: noted");
    // Wine's status for a process that Ctrl-C ends is not Windows'.
    EXPECT_THAT(run({"interrupt", "twice"}), testing::EndsWith("noted"));
}

TEST(Console, ShowsTextWhateverItsCodePage) { EXPECT_EQ(run({"console", "é Жук"}), "é Жук"); }

}  // namespace
}  // namespace pumice::platform
