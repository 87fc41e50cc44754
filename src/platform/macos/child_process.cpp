#include <crt_externs.h>
#include <fcntl.h>
#include <sys/event.h>
#include <sys/socket.h>
#include <unistd.h>

#include "platform/posix/error.hpp"
#include "platform/posix/system.hpp"

namespace pumice::platform {

std::array<int, 2> open_socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) throw_error();
    for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
    return ends;
}

void wait_for_hang_up(int socket) {
    // With EV_CLEAR, data that nobody has read yet is reported once, and not at every wait.
    const int queue = kqueue();
    struct kevent event{};
    EV_SET(&event, socket, EVFILT_READ, EV_ADD | EV_CLEAR, 0, 0, nullptr);
    if (queue < 0 || kevent(queue, &event, 1, nullptr, 0, nullptr) != 0) throw_error();
    while (kevent(queue, nullptr, 0, &event, 1, nullptr) <= 0 || (event.flags & EV_EOF) == 0) {
    }
    close(queue);
}

int spawn(pid_t& id, posix_spawn_file_actions_t& actions, char* const* arguments) {
    // Another thread's new sockets are inheritable for a moment, and a child that held one would
    // keep it from ever closing. So the child gets only standard input and what `actions` names.
    posix_spawnattr_t attributes;
    if (const int error = posix_spawnattr_init(&attributes)) return error;
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_CLOEXEC_DEFAULT);
    if (fcntl(STDIN_FILENO, F_GETFD) >= 0)
        posix_spawn_file_actions_addinherit_np(&actions, STDIN_FILENO);
    const int error =
        posix_spawnp(&id, arguments[0], &actions, &attributes, arguments, *_NSGetEnviron());
    posix_spawnattr_destroy(&attributes);
    return error;
}

}  // namespace pumice::platform
