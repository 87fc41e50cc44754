// Adds two tables on the device through the C API. One of them is column-major.
// Give the path of add.wgsl, or run this where examples/ is.

#include <pumice/pumice.h>
#include <stdio.h>
#include <stdlib.h>

enum { rows = 300, columns = 500 };

static int32_t a[rows][columns], b_transposed[columns][rows], c[rows][columns];

static void check(pumice_status status) {
    if (status == PUMICE_OK) return;
    fprintf(stderr, "%s\n", pumice_last_error());
    exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
    for (int y = 0; y < rows; ++y) {
        for (int x = 0; x < columns; ++x) {
            a[y][x] = rand() % 1000;
            b_transposed[x][y] = rand() % 1000;
        }
    }

    // Null stands for the default options and the default device.
    pumice_shader* shader;
    check(pumice_shader_load(argc > 1 ? argv[1] : "examples/add.wgsl", NULL, &shader));
    pumice_kernel* kernel;
    check(pumice_kernel_create(shader, NULL, &(pumice_kernel_options){.entry = "tiles"}, &kernel));
    pumice_shader_release(shader);  // The kernel keeps what it needs.

    const uint64_t shape[] = {rows, columns};
    const pumice_array arrays[] = {
        {.data = a, .scalar = PUMICE_SCALAR_I32, .ndim = 2, .shape = shape},
        {.data = b_transposed,
         .scalar = PUMICE_SCALAR_I32,
         .ndim = 2,
         .shape = shape,
         .column_major = 1},
        {.data = c, .scalar = PUMICE_SCALAR_I32, .ndim = 2, .shape = shape, .writable = 1},
    };
    const pumice_value bindings[] = {
        {.name = "a", .kind = PUMICE_VALUE_ARRAY, .array = &arrays[0]},
        {.name = "b", .kind = PUMICE_VALUE_ARRAY, .array = &arrays[1]},
        {.name = "c", .kind = PUMICE_VALUE_ARRAY, .array = &arrays[2]},
        {.name = "dims.x", .kind = PUMICE_VALUE_INT, .integer = columns},
        {.name = "dims.y", .kind = PUMICE_VALUE_INT, .integer = rows},
    };
    check(pumice_kernel_run(kernel, columns, rows, 1, bindings, 5));  // c now holds the sum.
    pumice_kernel_release(kernel);

    int wrong = 0;
    for (int y = 0; y < rows; ++y) {
        for (int x = 0; x < columns; ++x) wrong += c[y][x] != a[y][x] + b_transposed[x][y];
    }
    pumice_device_info device;
    check(pumice_device_get_info(NULL, &device, sizeof device));
    printf("%s: %d of %d sums are wrong\n", device.name, wrong, rows * columns);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
