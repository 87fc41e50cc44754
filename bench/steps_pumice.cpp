// Dependent tiny dispatches through pumice's C++ API. Usage: SHADER REPEATS

#include <string>

#include "pumice/pumice.hpp"
#include "steps.hpp"

namespace {

class Contender {
public:
    Contender(const char* shader, const steps::State& start)
        : kernel_(pumice::Shader::load(shader)), state_(start) {
        kernel_.set("state", state_);
        graph_ = pumice::record([this] { dispatch_all(); });
    }

    void chain() {
        dispatch_all();
        kernel_.device().sync();
    }
    void replay() {
        graph_.replay();
        kernel_.device().sync();
    }
    void round_trip() {
        kernel_.dispatch(1);
        read();
    }
    const steps::State& read() {
        state_.read_into(result_);
        return result_;
    }

private:
    void dispatch_all() const {
        for (int i = 0; i < steps::chain_length; ++i) kernel_.dispatch(1);
    }

    pumice::Kernel kernel_;
    pumice::Buffer state_;
    pumice::Graph graph_;
    steps::State result_{};
};

}  // namespace

int main(int count, char** arguments) {
    if (count != 3) return 2;
    steps::Model model;
    Contender contender(arguments[1], model.state());
    steps::measure(contender, model, std::stoi(arguments[2]));
}
