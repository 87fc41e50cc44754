// A network with one hidden layer, as a function of one point. train.py fits it to a surface.

static const int width = 16;

struct Network : IDifferentiable {
    float2 slopes[width];
    float biases[width];
    float weights[width];
    float offset;
};

[Differentiable]
float predict(Network network, no_diff float2 point) {
    float sum = network.offset;
    [ForceUnroll]
    for (int i = 0; i < width; i++)
        sum += network.weights[i] * tanh(dot(network.slopes[i], point) + network.biases[i]);
    return sum;
}

[Differentiable]
float squared_error(Network network, no_diff float2 point, no_diff float height) {
    float error = predict(network, point) - height;
    return error * error;
}
