// Writes the seeds of a target as files. Arguments: TARGET FOLDER

#include <fstream>

#include "fuzz/seeds.hpp"

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    int number = 0;
    for (const std::string& seed : pumice::fuzz::seeds_for(argv[1])) {
        std::ofstream file(argv[2] + ("/" + std::to_string(++number)), std::ios::binary);
        if (!(file << seed)) return 1;
    }
}
