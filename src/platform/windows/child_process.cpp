// The channel is a two-way named pipe, which is the child's standard input. The child belongs to a
// job object, which kills it and its own children when the parent closes the job or dies.

#include "platform/child_process.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <format>
#include <random>

#include "platform/filesystem.hpp"
#include "platform/windows/command_line.hpp"
#include "platform/windows/win32.hpp"

namespace pumice::platform {
namespace {

/// The name of a channel's pipe starts with this, by which a child knows it from other input.
constexpr std::wstring_view pipe_prefix = LR"(\pumice-channel-)";
constexpr DWORD pipe_buffer_bytes = 1 << 20;
/// The exit code that `stop` gives to a process. It is STATUS_CANCELLED.
constexpr DWORD killed_code = 0xC0000120;

/// A Link is what a Channel refers to.
struct Link {
    /// This is null after `finish_sending`, since a pipe cannot be closed in only one direction.
    Handle pipe;
    /// The child, in the parent; null in the child.
    Handle process;
};

Link& link_at(std::intptr_t address) { return *std::bit_cast<Link*>(address); }

bool is_ready(const Link& link) {
    if (!link.pipe) return WaitForSingleObject(link.process.get(), 0) != WAIT_TIMEOUT;
    DWORD waiting = 0;
    return PeekNamedPipe(link.pipe.get(), nullptr, 0, nullptr, &waiting, nullptr) == 0 ||
           waiting != 0;
}

/// Makes a pipe, and returns the parent's end and the child's.
std::pair<Handle, Handle> open_pipe() {
    std::random_device random;
    const std::wstring name = std::format(LR"(\\.\pipe{}{}-{}-{})", pipe_prefix,
                                          GetCurrentProcessId(), random(), random());
    // With one instance that is connected at once, no other process can take either end.
    Handle near_end = checked(
        own(CreateNamedPipeW(name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                             PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, 1, pipe_buffer_bytes,
                             pipe_buffer_bytes, 0, nullptr)));
    Handle far_end = checked(open_path(name, GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, 0));
    return {std::move(near_end), std::move(far_end)};
}

Handle create_job() {
    Handle job = checked(own(CreateJobObjectW(nullptr, nullptr)));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    checked(SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                    sizeof limits));
    return job;
}

/// Finds a program by its path, or on the PATH. It is always an .exe file: a batch file would have
/// its arguments read again by cmd.exe, as commands.
fs::path find_program(const std::string& word) {
    fs::path name = widen(word);
    if (fs::fold_case(name.extension()) != ".EXE") name += ".exe";
    if (name.has_parent_path()) return name;
    for (const fs::path& folder : folders_on_path()) {
        if (std::error_code unknown; fs::is_regular_file(folder / name, unknown))
            return folder / name;
    }
    throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory));
}

/// An AttributeList holds the extended options of a new process.
class AttributeList {
public:
    explicit AttributeList(DWORD count) {
        SIZE_T size = 0;
        InitializeProcThreadAttributeList(nullptr, count, 0, &size);
        bytes_.resize(size);
        checked(InitializeProcThreadAttributeList(get(), count, 0, &size));
    }
    AttributeList(const AttributeList&) = delete;
    AttributeList& operator=(const AttributeList&) = delete;
    ~AttributeList() { DeleteProcThreadAttributeList(get()); }

    /// The handles must outlive the list.
    void set(DWORD_PTR attribute, std::span<HANDLE> handles) {
        checked(UpdateProcThreadAttribute(get(), 0, attribute, handles.data(), handles.size_bytes(),
                                          nullptr, nullptr));
    }
    LPPROC_THREAD_ATTRIBUTE_LIST get() {
        return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(bytes_.data());
    }

private:
    std::vector<std::byte> bytes_;
};

/// Starts a process in a job. It inherits its standard streams, and no other handle.
Handle start_process(const std::vector<std::string>& command, HANDLE job, const Handle& input,
                     const Handle& output) {
    std::array<HANDLE, 2> inherited{input.get(), output.get()};
    AttributeList attributes(2);
    attributes.set(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited);
    attributes.set(PROC_THREAD_ATTRIBUTE_JOB_LIST, {&job, 1});
    STARTUPINFOEXW startup{};
    startup.lpAttributeList = attributes.get();
    startup.StartupInfo.cb = sizeof startup;
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    startup.StartupInfo.hStdInput = input.get();
    startup.StartupInfo.hStdOutput = startup.StartupInfo.hStdError = output.get();

    const fs::path program = find_program(command.at(0));
    std::wstring line = command_line_of(command);
    PROCESS_INFORMATION started{};
    checked(CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                           EXTENDED_STARTUPINFO_PRESENT | CREATE_NO_WINDOW, nullptr, nullptr,
                           &startup.StartupInfo, &started));
    CloseHandle(started.hThread);
    return own(started.hProcess);
}

std::string describe_exit(DWORD code) {
    // A process that an exception ends has the exception's code, whose top bit is set.
    if (code >> 31U == 0) return std::format("exit status {}", code);
    const auto exception = [&](std::string_view name) {
        return std::format("exception 0x{:08X}, {}", code, name);
    };
    switch (code) {
        case killed_code:
            return "killed";
        case STATUS_ACCESS_VIOLATION:
            return exception("Access violation");
        case STATUS_STACK_OVERFLOW:
            return exception("Stack overflow");
        case STATUS_STACK_BUFFER_OVERRUN:
            return exception("Aborted");
        case STATUS_DLL_NOT_FOUND:
            return exception("A DLL was not found");
        default:
            return std::format("exit status 0x{:08X}", code);
    }
}

}  // namespace

bool Channel::send(std::span<const std::byte> bytes) const {
    const HANDLE pipe = link_at(handle_).pipe.get();
    for (DWORD sent = 0; !bytes.empty(); bytes = bytes.subspan(sent)) {
        const auto count =
            static_cast<DWORD>(std::min<std::size_t>(bytes.size(), pipe_buffer_bytes));
        if (WriteFile(pipe, bytes.data(), count, &sent, nullptr) == 0) return false;
    }
    return true;
}

void Channel::finish_sending() const { link_at(handle_).pipe.reset(); }

bool Channel::receive(std::span<std::byte> out) const {
    const HANDLE pipe = link_at(handle_).pipe.get();
    for (DWORD got = 0; !out.empty(); out = out.subspan(got)) {
        const auto count = static_cast<DWORD>(std::min<std::size_t>(out.size(), pipe_buffer_bytes));
        if (ReadFile(pipe, out.data(), count, &got, nullptr) == 0) return false;
    }
    return true;
}

std::vector<bool> Channel::wait_for_any(std::span<const Channel> channels,
                                        std::chrono::milliseconds limit) {
    // Windows cannot wait for a pipe without reading from it, so this asks at each tick of the
    // clock.
    const auto deadline = std::chrono::steady_clock::now() + limit;
    for (;; Sleep(1)) {
        std::vector<bool> ready;
        for (const Channel& it : channels) ready.push_back(is_ready(link_at(it.handle_)));
        if (std::ranges::count(ready, true) != 0 || std::chrono::steady_clock::now() >= deadline)
            return ready;
    }
}

struct ChildProcess::State {
    /// A file, so that a child that prints much never blocks, as it would on a pipe.
    Handle output = open_nameless_file();
    Handle job = create_job();
    Link link;
};

ChildProcess::ChildProcess(const std::vector<std::string>& command, ChannelEnd /*end*/)
    : state_(std::make_unique<State>()) {
    auto [near_end, far_end] = open_pipe();
    state_->link.pipe = std::move(near_end);
    // The child can only append, so it writes at the start again after `clear_output`.
    constexpr DWORD appending = FILE_APPEND_DATA | FILE_READ_ATTRIBUTES | SYNCHRONIZE;
    state_->link.process =
        start_process(command, state_->job.get(), checked(duplicate(far_end.get(), 0, true)),
                      checked(duplicate(state_->output.get(), appending, true)));
}

ChildProcess::~ChildProcess() { stop(); }

Channel ChildProcess::channel() const {
    return Channel(std::bit_cast<std::intptr_t>(&state_->link));
}

std::string ChildProcess::stop() {
    // A process whose pipe has closed is on its way out. It may be a launcher, such as the
    // python.exe of a venv, which needs a moment to pass on the status of the program that it
    // started.
    constexpr DWORD grace_milliseconds = 1000;
    const Link& link = state_->link;
    if (link.pipe && PeekNamedPipe(link.pipe.get(), nullptr, 0, nullptr, nullptr, nullptr) == 0)
        WaitForSingleObject(link.process.get(), grace_milliseconds);
    TerminateJobObject(state_->job.get(), killed_code);
    return wait().value_or("exit status 0");
}

std::optional<std::string> ChildProcess::wait() {
    DWORD code = 0;
    WaitForSingleObject(state_->link.process.get(), INFINITE);
    GetExitCodeProcess(state_->link.process.get(), &code);
    if (code == 0) return {};
    return describe_exit(code);
}

ChildProcess::Output ChildProcess::output(std::size_t max_bytes) const {
    LARGE_INTEGER length{};
    GetFileSizeEx(state_->output.get(), &length);
    const auto size = static_cast<std::uint64_t>(length.QuadPart);
    std::string tail(std::min<std::uint64_t>(size, max_bytes), '\0');
    const std::uint64_t omitted = size - tail.size();
    OVERLAPPED position = position_at(omitted);
    DWORD got = 0;
    ReadFile(state_->output.get(), tail.data(), static_cast<DWORD>(tail.size()), &got, &position);
    tail.resize(got);
    return {std::move(tail), omitted};
}

void ChildProcess::clear_output() { checked(set_file_size(state_->output.get(), 0)); }

std::optional<Channel> attach_to_parent() {
    const HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
    struct {
        DWORD bytes;
        std::array<wchar_t, MAX_PATH> text;
    } name{};  // This has the layout of FILE_NAME_INFO.
    if (GetFileType(input) != FILE_TYPE_PIPE ||
        GetFileInformationByHandleEx(input, FileNameInfo, &name, sizeof name) == 0 ||
        !std::wstring_view(name.text.data(), name.bytes / sizeof(wchar_t))
             .starts_with(pipe_prefix)) {
        return std::nullopt;
    }
    // A crash must end the process at once, and not wait for someone to close a dialog box.
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    make_standard_streams_binary();
    static Link* const link = new Link{checked(duplicate(input)), nullptr};
    return Channel(std::bit_cast<std::intptr_t>(link));
}

}  // namespace pumice::platform
