#version 460
// A pass that is compiled for one LENGTH. A workgroup transforms TILE columns. Invocations compute
// butterflies in registers, and exchange points through shared memory between two stages.
//
// READS_ROWS and WRITES_ROWS say that a column's points are adjacent in the source or the target.
// The generated file stages.glsl includes stage.glsl once for each stage.

#include "pass.glsl"
#include "butterflies.glsl"

// A gap after every 16 points and an odd PITCH spread the strided accesses over the banks.
shared C points[TILE * PITCH];
#define POINT(column, index) points[(column) * PITCH + (index) + (index) / 16]

void main() {
    const Index first = WORKGROUP * TILE;
#include "stages.glsl"
}
