// The arithmetic of buffer views, which is added to a shader that has a `buffer`. A pointer into a
// view is a byte offset. One that is out of bounds is 0xffffffff, and leads to a word beyond the
// buffer, where the index guards make a load give zero and a store do nothing.

alias pumice_byte = u32;

// Returns the number of bytes in some words, or the most that fits in a u32.
fn pumice_buffer_length(words: u32) -> u32 {
    if words > 0x3fffffffu { return 0xfffffffcu; }
    return words * 4u;
}

// Returns the size of a view, or 0 if it does not fit in its buffer or is smaller than `least`.
// A `size` of 0xffffffff asks for the rest of the buffer.
fn pumice_buffer_room(total: u32, offset: u32, size: u32, least: u32) -> u32 {
    var room = total - offset;
    if offset > total || (size != 0xffffffffu && size > room) { return 0u; }
    if size != 0xffffffffu { room = size; }
    if room < least { return 0u; }
    return room;
}

// Returns the length of the runtime-sized array at `offset`, in the view at `start`.
fn pumice_buffer_count(room: u32, start: u32, offset: u32, stride: u32) -> u32 {
    return (room - (offset - start)) / stride;
}

// Returns the offset of an element of the array at `offset`.
fn pumice_buffer_element(offset: u32, index: u32, count: u32, stride: u32) -> u32 {
    if offset == 0xffffffffu || index >= count { return 0xffffffffu; }
    return offset + index * stride;
}

// Returns the index of the word that holds a byte.
fn pumice_buffer_word(offset: u32) -> u32 {
    if offset == 0xffffffffu { return offset; }
    return offset / 4u;
}
