/* A Kinect and its Body Tracking SDK at their C calls. It follows a script and counts handles.
 *
 * Each call that may wait takes one letter of `script`: F a frame, B a burst of 7, T a timeout, X unplugged,
 * D a frame and then unplugged, N a capture with no images, J one with a torn JPEG, R a frame after the clock
 * was reset. After the script, frames come until `made` reaches `allowed`.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK, FAILED, TIMEOUT };
enum { DEVICE, CAMERAS, CAPTURE, IMAGE, TRACKER, RESULT, KINDS };
typedef struct { int kind, is_live, number, size; char letter; uint8_t *bytes; } Handle;
typedef struct { int format, colour, depth, fps; bool is_synchronized; } Configuration;
typedef struct { int orientation, mode, gpu; const char *model; } TrackerConfiguration;
typedef struct { float position[3], orientation[4]; int confidence; } Joint;

/* Set by the test. */
char script[256], start_log[256];
uint8_t calibration[1032], jpeg[65536];
int jpeg_size, width, height, padding, absent_for, open_fails, start_fails, tracker_fails, result_fails;
int allowed = 1 << 30, people;
Joint skeletons[512][2][32];
/* Read by the test. */
int live[KINDS], misuses, endless_waits, opened, made;
Configuration configured;

static void (*logger)(void *, int, const char *, int, const char *);
static int position, queued, is_unplugged, clock_zero, tracked = -1;
static char letter;

/* Handles are never freed, so that a use after release is counted and no crash. */
static Handle *create(int kind, int number) {
    Handle *handle = calloc(1, sizeof *handle);
    *handle = (Handle){kind, 1, number, 0, letter, NULL};
    live[kind]++;
    return handle;
}
static Handle *use(Handle *handle, int kind) {
    static Handle none;
    if (handle && handle->kind == kind && handle->is_live) return handle;
    misuses++;
    return &none;
}
static void release(Handle *handle, int kind) {
    if (use(handle, kind) != handle) return;
    if (handle->bytes) memset(handle->bytes, 0xEE, handle->size);
    handle->is_live = 0;
    live[kind]--;
}

int k4a_set_debug_message_handler(void *callback, void *context, int level) { logger = callback; return OK; }
uint32_t k4a_device_get_installed_count(void) { return absent_for > 0 ? (absent_for--, 0) : 1; }
int k4a_device_open(uint32_t index, Handle **device) {
    if (open_fails || live[DEVICE]) {
        logger(NULL, 0, "usb.c", 1, "all devices are in use");
        return FAILED;
    }
    opened++, is_unplugged = queued = 0, clock_zero = made, tracked = -1;
    *device = create(DEVICE, 0);
    return OK;
}
void k4a_device_close(Handle *device) { misuses += live[CAMERAS]; release(device, DEVICE); }
int k4a_device_get_calibration(Handle *device, int depth, int colour, void *out) {
    use(device, DEVICE);
    memcpy(out, calibration, sizeof calibration);
    return OK;
}
int k4a_device_start_cameras(Handle *device, Configuration *wanted) {
    use(device, DEVICE);
    configured = *wanted;
    if (*start_log) logger(NULL, 1, "engine.c", 1, start_log);
    /* The wide unbinned mode has no 30 frames a second, and one camera can't be synchronized. */
    if (start_fails || (wanted->depth == 4 && wanted->fps == 2) || (wanted->is_synchronized && !wanted->colour))
        return FAILED;
    live[CAMERAS]++;
    return OK;
}
void k4a_device_stop_cameras(Handle *device) { use(device, DEVICE); live[CAMERAS]--; }

int k4a_device_get_capture(Handle *device, Handle **capture, int32_t wait_ms) {
    use(device, DEVICE);
    endless_waits += wait_ms < 0;
    if (!queued && wait_ms && !is_unplugged) {
        letter = script[position] ? script[position++] : made < allowed ? 'F' : 'T';
        queued = letter == 'B' ? 7 : letter != 'T' && letter != 'X';
        is_unplugged = letter == 'X' || letter == 'D';
        if (letter == 'R') clock_zero = made;
        if (letter == 'S') clock_zero++; /* The clock stands still. */
        usleep(1000);
    }
    if (!queued) return is_unplugged ? FAILED : TIMEOUT;
    queued--;
    *capture = create(CAPTURE, made++);
    return OK;
}
void k4a_capture_release(Handle *capture) { release(capture, CAPTURE); }

static Handle *image_of(Handle *capture, int size) {
    if (use(capture, CAPTURE)->letter == 'N') return NULL;
    Handle *image = create(IMAGE, capture->number);
    image->size = size, image->bytes = calloc(1, size);
    return image;
}
/* A wall at 1000 mm plus the frame's number, with the left third 500 mm further. */
Handle *k4a_capture_get_depth_image(Handle *capture) {
    Handle *image = image_of(capture, 2 * (width + padding) * height);
    for (int i = 0; image && i < width * height; i++)
        ((uint16_t *)image->bytes)[i + i / width * padding] = 1000 + image->number + (i % width < width / 3) * 500;
    return image;
}
Handle *k4a_capture_get_color_image(Handle *capture) {
    Handle *image = image_of(capture, jpeg_size);
    if (image && capture->letter != 'J') memcpy(image->bytes, jpeg, jpeg_size);
    return image;
}
uint8_t *k4a_image_get_buffer(Handle *image) { return use(image, IMAGE)->bytes; }
size_t k4a_image_get_size(Handle *image) { return use(image, IMAGE)->size; }
int k4a_image_get_stride_bytes(Handle *image) { return use(image, IMAGE)->size / height; }
uint64_t k4a_image_get_device_timestamp_usec(Handle *image) {
    return 200000 + (use(image, IMAGE)->number - clock_zero) * 33333ull;
}
void k4a_image_release(Handle *image) { release(image, IMAGE); }

int k4abt_tracker_create(void *calibration, TrackerConfiguration wanted, Handle **tracker) {
    if (tracker_fails) return FAILED;
    *tracker = create(TRACKER, 0);
    return OK;
}
void k4abt_tracker_shutdown(Handle *tracker) { use(tracker, TRACKER); }
void k4abt_tracker_destroy(Handle *tracker) { release(tracker, TRACKER); }
int k4abt_tracker_enqueue_capture(Handle *tracker, Handle *capture, int32_t wait_ms) {
    use(tracker, TRACKER);
    endless_waits += wait_ms < 0;
    misuses += tracked >= 0;
    tracked = use(capture, CAPTURE)->number;
    return OK;
}
int k4abt_tracker_pop_result(Handle *tracker, Handle **result, int32_t wait_ms) {
    use(tracker, TRACKER);
    endless_waits += wait_ms < 0;
    if (result_fails > 0) return result_fails--, TIMEOUT;
    *result = create(RESULT, tracked);
    tracked = -1;
    return OK;
}
uint32_t k4abt_frame_get_num_bodies(Handle *result) { use(result, RESULT); return people; }
uint32_t k4abt_frame_get_body_id(Handle *result, uint32_t index) { use(result, RESULT); return 10 + index; }
int k4abt_frame_get_body_skeleton(Handle *result, uint32_t index, Joint *skeleton) {
    memcpy(skeleton, skeletons[use(result, RESULT)->number % 512][index], 32 * sizeof *skeleton);
    return OK;
}
void k4abt_frame_release(Handle *result) { release(result, RESULT); }
