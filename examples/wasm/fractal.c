/* Zooms into the Mandelbrot set, a band of the picture at a time, with events and counters. */
#include <emscripten.h>
#include <tracepipe/tracepipe.h>

enum {
    WIDTH = 480,
    HEIGHT = 320,
    BAND_ROWS = 32,
    MAX_STEPS = 300,
    FRAMES_PER_ZOOM = 60,
    BANDS_PER_SECOND = 100
};

TP_PROVIDER(fractal, "Example-Fractal");
TP_EVENT(fractal, frame_drawn, 1, TP_LEVEL_INFO, 0x1, TP_I32(frame), TP_F64(pixel_size));

static uint32_t pixels[HEIGHT][WIDTH];
static tp_counter *frames_drawn;
static tp_counter *band_time;

EM_JS(void, show_pixels, (const void *address, int width, int height), {
    const bytes = new Uint8ClampedArray(HEAPU8.subarray(address, address + width * height * 4));
    document.querySelector("canvas").getContext("2d").putImageData(new ImageData(bytes, width), 0,
                                                                   0);
})

/* A function that is inlined gets no hooks. These are worth seeing by name. */
#define PROFILED __attribute__((noinline))

PROFILED static int fractal_escape_steps(double real, double imaginary)
{
    double x = 0;
    double y = 0;
    int steps = 0;
    for (; steps < MAX_STEPS && x * x + y * y < 4; steps++) {
        double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
    }
    return steps;
}

static uint32_t fractal_colour(int steps)
{
    const uint32_t opaque = 0xFF000000;
    uint32_t shade = steps == MAX_STEPS ? 0 : (uint32_t)steps;
    return opaque | (shade * 11 % 256) << 16 | (shade * 5 % 256) << 8 | shade * 2 % 256;
}

PROFILED static void fractal_draw_row(int row, double pixel_size)
{
    const double centre_real = -0.743643887;
    const double centre_imaginary = 0.131825904;
    double imaginary = centre_imaginary + (row - HEIGHT / 2.0) * pixel_size;
    for (int column = 0; column < WIDTH; column++) {
        double real = centre_real + (column - WIDTH / 2.0) * pixel_size;
        pixels[row][column] = fractal_colour(fractal_escape_steps(real, imaginary));
    }
}

static double fractal_pixel_size(int frame)
{
    double size = 1.0 / WIDTH;
    for (int step = 0; step < frame % FRAMES_PER_ZOOM; step++)
        size *= 0.9;
    return size;
}

static void fractal_draw_band(void)
{
    static int frame;
    static int row;
    double start_ms = emscripten_get_now();
    double pixel_size = fractal_pixel_size(frame);
    for (int end = row + BAND_ROWS; row < end; row++)
        fractal_draw_row(row, pixel_size);
    tp_counter_record(band_time, emscripten_get_now() - start_ms);
    if (row < HEIGHT)
        return;
    show_pixels(pixels, WIDTH, HEIGHT);
    TP_WRITE(fractal, frame_drawn, frame, pixel_size);
    tp_counter_add(frames_drawn, 1);
    row = 0;
    frame++;
}

int main(void)
{
    if (tp_init(NULL) != 0)
        return 1;
    const tp_counter_options rate = {
        .size = sizeof rate, .kind = TP_COUNTER_RATE, .name = "frames", .unit = "{frame}"};
    const tp_counter_options histogram = {
        .size = sizeof histogram, .kind = TP_COUNTER_HISTOGRAM, .name = "band-time", .unit = "ms"};
    tp_counter_new(&frames_drawn, TP_PROVIDER_HANDLE(fractal), &rate);
    tp_counter_new(&band_time, TP_PROVIDER_HANDLE(fractal), &histogram);
    emscripten_set_main_loop(fractal_draw_band, BANDS_PER_SECOND, true);
}
