//TEST:COMPARE_COMPUTE(filecheck-buffer=CHECK):-vk -output-using-type

import shapes;

//TEST_INPUT: type_conformance Circle:IShape = 7
//TEST_INPUT: type_conformance Box:IShape = 3
//TEST_INPUT: set shapes = [new Box {3.0, 5.0}, new Circle {2.0}, new Box {height: 0.5, width: 8.0}]
StructuredBuffer<IShape> shapes;
//TEST_INPUT: set areas = out ubuffer(count=3, stride=4)
RWStructuredBuffer<float> areas;

[numthreads(3, 1, 1)]
void computeMain(uint id: SV_DispatchThreadID) {
    areas[id] = shapes[id].area();
}

// CHECK-NEAR: 15 12.56637 4
