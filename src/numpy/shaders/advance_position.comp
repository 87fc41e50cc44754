// Copies a generator's position, a 64-bit integer in two words, and then moves it on by `count`.

layout(local_size_x = 1) in;

DECLARE_ARRAY(position, uint, 4, 0, restrict)
DECLARE_ARRAY(before, uint, 4, 1, writeonly)

layout(push_constant) uniform Arguments {
    uvec2 position, before, count;
} arguments;

void main() {
    const uint low = ITEM(position, 0), high = ITEM(position, 1);
    ITEM(before, 0) = low;
    ITEM(before, 1) = high;
    uint carry;
    ITEM(position, 0) = uaddCarry(low, arguments.count.x, carry);
    ITEM(position, 1) = high + arguments.count.y + carry;
}
