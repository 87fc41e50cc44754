//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type

//TEST_INPUT: set ramp = Texture2D(size=4, content=gradient)
@group(0) @binding(0) var ramp: texture_2d<f32>;
//TEST_INPUT: set board = Texture2D(size=2, content=chessboard, format=RGBA32Float)
@group(0) @binding(1) var board: texture_2d<f32>;
//TEST_INPUT: set linear = Sampler
@group(0) @binding(2) var linear: sampler;
//TEST_INPUT: set colors = out ubuffer(count=4, stride=16)
@group(0) @binding(3) var<storage, read_write> colors: array<vec4f>;

@compute @workgroup_size(1)
fn main() {
    colors[0] = textureLoad(ramp, vec2(1, 3), 0);
    // CHECK-NEAR: 0.333333 1 0 1
    colors[1] = textureLoad(ramp, vec2(1, 0), 1);
    // CHECK-NEAR: 1 0 0 1
    colors[2] = textureSampleLevel(ramp, linear, vec2(0.5, 0.25), 0);
    // CHECK-NEAR(abs=0.005): 0.5 0.1667 0 1
    colors[3] = vec4(textureLoad(board, vec2(0, 0), 0).r, textureLoad(board, vec2(1, 0), 0).r, 0, 0);
    // CHECK-NEAR: 1 0.501961
}
