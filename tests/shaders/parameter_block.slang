//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type
//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type -emit-spirv-via-glsl
//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type -Xslang -matrix-layout-column-major

import shapes;

struct Scene {
    float scale;
    StructuredBuffer<Circle> circles;
    float2x2 transform;
    ConstantBuffer<Circle> extra;
};

//TEST_INPUT: set scene = new Scene {2.0, ubuffer(data=[1.0 3.0]), {{1.0, 2.0}, {3.0, 4.0}}, new {0.5}}
ParameterBlock<Scene> scene;

//TEST_INPUT: set result = out ubuffer(count=5, stride=4)
//TEST_INPUT: set bias = 100.0
[numthreads(1, 1, 1)]
void computeMain(RWStructuredBuffer<float> result, uniform float bias) {
    result[0] = scene.circles[0].area() * scene.scale;
    result[1] = scene.circles[1].area() + bias;
    result[2] = scene.extra.area();
    // CHECK-NEAR: 6.283185 128.27433 0.785398
    let moved = mul(scene.transform, float2(1, 10));
    result[3] = moved.x;
    result[4] = moved.y;
    // CHECK-NEAR: 21 43
}
