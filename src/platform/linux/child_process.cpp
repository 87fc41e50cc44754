#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "platform/posix/error.hpp"
#include "platform/posix/system.hpp"

namespace pumice::platform {

std::array<int, 2> open_socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_error();
    return ends;
}

void wait_for_hang_up(int socket) {
    pollfd hang_up{socket, POLLRDHUP, 0};
    while (poll(&hang_up, 1, -1) <= 0) {
    }
}

int spawn(pid_t& id, posix_spawn_file_actions_t& actions, char* const* arguments) {
    return posix_spawnp(&id, arguments[0], &actions, nullptr, arguments, environ);
}

}  // namespace pumice::platform
