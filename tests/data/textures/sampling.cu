// Samples textures of every shape, format and mode, at their edges and at random, and prints the bits of the results: a
// line for each texture. The argument names a topic. sampling.txt has what a GPU prints; scripts/record-runtime writes it.
#include "probe.cuh"

#include <cstdarg>
#include <initializer_list>

enum { EDGES = 32, COUNT = 48 };
static Query queries[COUNT];

// In texels, along an axis of n.
static float edge(int which, float n) {
    const float step = 1.0f / 512;
    const float edges[EDGES] = {-2 * n - 0.25f, -n, -1.5f, -1, -0.5f, -step, -1e-30f, -0.0f, 0, 1e-40f, step, 0.25f, 0.5f,
                                0.5f + step, nextafterf(1, 0), 1, n / 2, n - 1, n - 0.5f, n - step, nextafterf(n, 0), n,
                                n + 0.5f, n + 1, 2 * n, 2 * n + 0.75f, 1000.3f, -1000.3f, 1e30f, INFINITY, -INFINITY, NAN};
    return edges[which % EDGES];
}

// Each axis meets every edge, beside the others' edges or random places.
static void aim(const Texture &texture) {
    const size_t sizes[] = {texture.width, texture.height, texture.depth};
    for (int i = 0; i < COUNT; i++) {
        float place[3];
        for (int axis = 0; axis < 3; axis++) {
            float n = sizes[axis] ? sizes[axis] : 1;
            int which = (i + 16 * axis) % COUNT;
            place[axis] = which < EDGES ? edge(which, n) : random_between(-1, n + 1);
            if (texture.modes.normalizedCoords) place[axis] /= n;
        }
        queries[i] = {place[0], place[1], place[2], (i - 8) / 8.0f + (i % 3) / 100.0f, i % 7 - 2};
    }
}

static void print(const Texture &texture, Fetch fetch, int count, int channels, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    uint4 results[COUNT];
    sample(texture, fetch, queries, count, results);
    printf(":");
    for (int i = 0; i < count; i++)
        for (int channel = 0; channel < channels; channel++)
            printf("%c%x", channel ? ',' : ' ', (&results[i].x)[channel]);
    printf("\n");
}

static Texture shaped(size_t width, size_t height = 0, size_t depth = 0, unsigned flags = 0) {
    Texture texture;
    texture.width = width, texture.height = height, texture.depth = depth, texture.flags = flags;
    texture.address(cudaAddressModeClamp);
    return texture;
}

static void in_all_modes(const char *name, Texture texture, Fetch fetch) {
    texture.modes.borderColor[0] = 7.25f;
    for (int mode = 0; mode < 16; mode++) {
        texture.address(mode % 4);
        texture.modes.normalizedCoords = mode / 4 % 2;
        texture.modes.filterMode = (cudaTextureFilterMode)(mode / 8);
        aim(texture);
        print(texture, fetch, COUNT, fetch >= GATHER_X ? 4 : 1, "%s %s %s %s", name, ADDRESS_NAMES[mode % 4],
              mode / 4 % 2 ? "normalized" : "texels", mode / 8 ? "linear" : "point");
    }
}

static void lines() {
    in_all_modes("8", shaped(8), TEX_1D);
    in_all_modes("1", shaped(1), TEX_1D);
    in_all_modes("37", shaped(37), TEX_1D);
}

static void planes() {
    Texture pitched = shaped(6, 5);
    pitched.type = cudaResourceTypePitch2D;
    in_all_modes("array", shaped(5, 4), TEX_2D);
    in_all_modes("pitched", pitched, TEX_2D);
}

static void volumes() {
    in_all_modes("3-D", shaped(4, 3, 5), TEX_3D);
}

// Every axis has a mode of its own.
static void mixtures() {
    for (int mode = 0; mode < 32; mode++) {
        bool is_volume = mode / 16;
        Texture texture = is_volume ? shaped(3, 5, 4) : shaped(7, 3);
        texture.modes.borderColor[0] = 7.25f;
        for (int axis = 0; axis < 3; axis++)
            texture.modes.addressMode[axis] = (cudaTextureAddressMode)((mode + axis) % 4);
        texture.modes.normalizedCoords = mode / 4 % 2;
        texture.modes.filterMode = (cudaTextureFilterMode)(mode / 8 % 2);
        aim(texture);
        print(texture, is_volume ? TEX_3D : TEX_2D, COUNT, 1, "%s from %s %s %s", is_volume ? "3-D" : "2-D",
              ADDRESS_NAMES[mode % 4], mode / 4 % 2 ? "normalized" : "texels", mode / 8 % 2 ? "linear" : "point");
    }
}

static void layers() {
    in_all_modes("1-D", shaped(6, 0, 3, cudaArrayLayered), LAYERED_1D);
    in_all_modes("2-D", shaped(3, 4, 3, cudaArrayLayered), LAYERED_2D);
}

static void formats() {
    for (Format format : {FLOAT, HALF, UNORM8, SNORM8, UNORM16, SNORM16, UINT8, INT8, UINT16, INT16, UINT32, INT32})
        for (int channels : {1, 2, 4}) {
            bool gives_floats = format.kind == REAL || format.is_normalized;
            for (int linear = 0; linear <= gives_floats; linear++) {
                Texture texture = shaped(4, 4);
                texture.format = format, texture.channels = channels;
                texture.modes.filterMode = (cudaTextureFilterMode)linear;
                texture.address(cudaAddressModeBorder);
                const float colour[] = {0.3f, -0.7f, 1.5f, 1};
                const int integers[] = {3, -2, 300, 70000};
                memcpy(texture.modes.borderColor, gives_floats ? (const void *)colour : integers, sizeof colour);
                for (int i = 0; i < 16; i++)
                    queries[i] = {random_between(-0.75, 4.75), random_between(0, 4)};
                queries[0].x = -2;
                print(texture, TEX_2D, 16, 4, "%s x %d %s", format.name, channels, linear ? "linear" : "point");
            }
        }
}

static uint32_t special_float(const Texture &, int x, int, int, int, int) {
    const uint32_t values[] = {0x3f800000, 0x7f800000, 0xff800000, 0x3f800000, 0x7fc12345, 0x80000000, 0x80000000, 0x00000123,
                               0x00800000, 0x7f7fffff, 0x7f7fffff, 0x3f800000};
    return values[x];
}

static uint32_t special_half(const Texture &, int x, int, int, int, int) {
    const uint32_t values[] = {0x3c00, 0x7c00, 0xfc00, 0x3c00, 0x7e12, 0x8000, 0x8000, 0x0012, 0x0400, 0x7bff, 0x7bff, 0x3c00};
    return values[x];
}

static void specials() {
    for (int half = 0; half < 2; half++)
        for (int linear = 0; linear < 2; linear++) {
            Texture texture = shaped(12);
            texture.format = half ? HALF : FLOAT, texture.channel_at = half ? special_half : special_float;
            texture.modes.filterMode = (cudaTextureFilterMode)linear;
            for (int i = 0; i < COUNT; i++)
                queries[i] = {i / 4.0f};
            print(texture, TEX_1D, COUNT, 1, "%s %s", texture.format.name, linear ? "linear" : "point");
        }
}

static void srgb() {
    for (int linear = 0; linear < 2; linear++) {
        Texture texture = shaped(8, 8);
        texture.format = UNORM8, texture.channels = 4, texture.modes.sRGB = 1;
        texture.modes.filterMode = (cudaTextureFilterMode)linear;
        aim(texture);
        print(texture, TEX_2D, COUNT, 4, linear ? "linear" : "point");
    }
}

static void indices() {
    const int places[] = {-2147483647 - 1, -2, -1, 0, 1, 5, 9, 10, 11, 127, 128, 1 << 20, 1 << 28, 2147483647};
    for (Format format : {FLOAT, HALF, UNORM8, INT16, UINT32})
        for (int mode = 0; mode < 4; mode++) {
            Texture texture = shaped(10);
            texture.type = cudaResourceTypeLinear, texture.format = format, texture.channels = mode == 0 ? 4 : mode == 1 ? 2 : 1;
            texture.address(mode);
            texture.modes.borderColor[0] = 0.5f;
            for (int i = 0; i < 14; i++)
                queries[i].index = places[i];
            print(texture, BY_INDEX, 14, 4, "%s x %d %s", format.name, texture.channels, ADDRESS_NAMES[mode]);
        }
}

static void gathers() {
    in_all_modes("x", shaped(5, 4, 0, cudaArrayTextureGather), GATHER_X);
    for (Format format : {FLOAT, UNORM8, INT16})
        for (int channel = 0; channel < 4; channel++) {
            Texture texture = shaped(5, 4, 0, cudaArrayTextureGather);
            texture.format = format, texture.channels = 4;
            for (int i = 0; i < 8; i++)
                queries[i] = {random_between(0, 5), random_between(0, 4)};
            print(texture, (Fetch)(GATHER_X + channel), 8, 4, "%s channel %d", format.name, channel);
        }
}

static void cubemaps() {
    for (int mode = 0; mode < 32; mode++) {
        bool is_layered = mode / 16;
        Texture texture = shaped(4, 4, is_layered ? 12 : 6, cudaArrayCubemap | (is_layered ? cudaArrayLayered : 0));
        texture.address(mode % 4);
        texture.modes.normalizedCoords = mode / 4 % 2;
        texture.modes.filterMode = (cudaTextureFilterMode)(mode / 8 % 2);
        // The middles of the faces, edges and corners, and then places that need no division.
        for (int i = 0; i < COUNT; i++) {
            float place[3] = {i % 3 - 1.0f, i / 3 % 3 - 1.0f, i / 9 - 1.0f};
            for (int axis = 0; (i >= 27 || i == 13) && axis < 3; axis++)
                place[axis] = axis == i % 3 ? (i % 2 ? 2 : -2) : ((int)(random_word() % 255) - 127) / 64.0f;
            queries[i] = {place[0], place[1], place[2], 0, i % 4};
        }
        print(texture, is_layered ? LAYERED_CUBE : CUBE, COUNT, 1, "%s %s %s %s", is_layered ? "layered" : "cube",
              ADDRESS_NAMES[mode % 4], mode / 4 % 2 ? "normalized" : "texels", mode / 8 % 2 ? "linear" : "point");
    }
}

static Texture mipmapped(Texture texture, int mode) {
    texture.levels = 4;
    texture.modes.normalizedCoords = 1, texture.modes.maxMipmapLevelClamp = 3;
    texture.modes.filterMode = (cudaTextureFilterMode)(mode % 2);
    texture.modes.mipmapFilterMode = (cudaTextureFilterMode)(mode / 2 % 2);
    aim(texture);
    return texture;
}

static void mipmaps() {
    for (int mode = 0; mode < 4; mode++) {
        print(mipmapped(shaped(16), mode), LEVEL_1D, COUNT, 1, "1-D %d", mode);
        print(mipmapped(shaped(16, 8), mode), LEVEL_2D, COUNT, 1, "2-D %d", mode);
        print(mipmapped(shaped(11, 5), mode), LEVEL_2D, COUNT, 1, "odd %d", mode);
        print(mipmapped(shaped(8, 4, 8), mode), LEVEL_3D, COUNT, 1, "3-D %d", mode);
        print(mipmapped(shaped(8, 8, 3, cudaArrayLayered), mode), LEVEL_LAYERED, COUNT, 1, "layered %d", mode);
        Texture texture = mipmapped(shaped(16, 8), mode);
        texture.modes.mipmapLevelBias = 0.75f, texture.modes.minMipmapLevelClamp = 0.5f, texture.modes.maxMipmapLevelClamp = 2.25f;
        print(texture, LEVEL_2D, COUNT, 1, "biased %d", mode);
        print(texture, TEX_2D, COUNT, 1, "no level %d", mode);
    }
}

static void gradients() {
    for (int mode = 0; mode < 8; mode++) {
        Texture texture = mipmapped(shaped(16, 16), mode);
        texture.modes.disableTrilinearOptimization = mode / 4;
        for (int i = 0; i < COUNT; i++) {
            Query &q = queries[i];
            q.dx[0] = i < 8 ? (1 << i) / 64.0f : random_between(-0.3, 0.3), q.dx[1] = i < 24 ? 0 : random_between(-0.3, 0.3);
            q.dy[0] = i < 24 ? 0 : random_between(-0.3, 0.3), q.dy[1] = i < 8 ? 0 : random_between(-0.3, 0.3);
        }
        print(texture, GRADIENT_2D, COUNT, 1, "2-D %d", mode);
    }
}

// ---- Surfaces

template <typename Value>
__global__ void use_surface(cudaSurfaceObject_t s, int shape, bool writes, bool clamps, const int4 *places, Value *values) {
    for (int i = 0; i < COUNT; i++) {
        int4 p = places[i];
        Value &v = values[i];
#define IN_MODE(mode)                                                                                         \
    if (shape == 0) writes ? surf1Dwrite(v, s, p.x, mode) : surf1Dread(&v, s, p.x, mode);                     \
    if (shape == 1) writes ? surf2Dwrite(v, s, p.x, p.y, mode) : surf2Dread(&v, s, p.x, p.y, mode);           \
    if (shape == 2) writes ? surf3Dwrite(v, s, p.x, p.y, p.z, mode) : surf3Dread(&v, s, p.x, p.y, p.z, mode); \
    if (shape == 3) writes ? surf1DLayeredwrite(v, s, p.x, p.z, mode) : surf1DLayeredread(&v, s, p.x, p.z, mode); \
    if (shape == 4) writes ? surf2DLayeredwrite(v, s, p.x, p.y, p.z, mode) : surf2DLayeredread(&v, s, p.x, p.y, p.z, mode); \
    if (shape == 5) writes ? surfCubemapwrite(v, s, p.x, p.y, p.z, mode) : surfCubemapread(&v, s, p.x, p.y, p.z, mode);
        if (clamps) {
            IN_MODE(cudaBoundaryModeClamp)
        } else {
            IN_MODE(cudaBoundaryModeZero)
        }
    }
}

static void print_bytes(const unsigned char *bytes, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        printf(i % size ? "%02x" : " %02x", bytes[i]);
    printf("\n");
}

// Each array is 3 texels of `Texel` wide.
template <typename Texel, typename Value> static void surface_of(const char *name, int shape) {
    const cudaExtent extents[] = {{3, 0, 0}, {3, 2, 0}, {3, 2, 2}, {3, 0, 2}, {3, 2, 2}, {3, 3, 6}};
    const unsigned flags[] = {0, 0, 0, cudaArrayLayered, cudaArrayLayered, cudaArrayCubemap};
    cudaExtent extent = extents[shape], whole = {3, extent.height ? extent.height : 1, extent.depth ? extent.depth : 1};
    size_t bytes = whole.width * whole.height * whole.depth * sizeof(Texel);
    cudaChannelFormatDesc format = cudaCreateChannelDesc<Texel>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaSurfaceObject_t surface;
    int4 places[COUNT], *in;
    Value *values;
    CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags[shape] | cudaArraySurfaceLoadStore));
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    CHECK(cudaMalloc(&in, sizeof places));
    CHECK(cudaMalloc(&values, COUNT * sizeof(Value)));
    for (int clamps = 0; clamps < 2; clamps++) {
        unsigned char data[1024];
        for (unsigned char &byte : data)
            byte = random_word();
        for (int4 &place : places)
            place = {((int)(random_word() % 5) - 1) * (int)sizeof(Value), (int)(random_word() % (whole.height + 2)) - 1,
                     (int)(random_word() % (whole.depth + 2)) - 1};
        cudaMemcpy3DParms up = {}, down = {};
        up.srcPtr = down.dstPtr = {data, 3 * sizeof(Texel), 3, whole.height};
        up.dstArray = down.srcArray = resource.res.array.array;
        up.extent = down.extent = whole, up.kind = down.kind = cudaMemcpyDefault;
        CHECK(cudaMemcpy3D(&up));
        CHECK(cudaMemcpy(in, places, sizeof places, cudaMemcpyDefault));
        use_surface<<<1, 1>>>(surface, shape, false, clamps, in, values);
        CHECK(cudaMemcpy(data, values, COUNT * sizeof(Value), cudaMemcpyDefault));
        printf("%s of shape %d, read with %s:", name, shape, clamps ? "clamp" : "zero");
        print_bytes(data, COUNT * sizeof(Value), sizeof(Value));
        for (unsigned char &byte : data)
            byte = random_word();
        CHECK(cudaMemcpy(values, data, COUNT * sizeof(Value), cudaMemcpyDefault));
        use_surface<<<1, 1>>>(surface, shape, true, clamps, in, values);
        CHECK(cudaMemcpy3D(&down));
        printf("%s of shape %d, written with %s:", name, shape, clamps ? "clamp" : "zero");
        print_bytes(data, bytes, sizeof(Texel));
    }
    CHECK(cudaDestroySurfaceObject(surface));
    CHECK(cudaFreeArray(resource.res.array.array));
    CHECK(cudaFree(in));
    CHECK(cudaFree(values));
}

static void surfaces() {
    for (int shape = 0; shape < 6; shape++)
        surface_of<int, int>("int", shape);
    surface_of<unsigned char, unsigned char>("byte", 1);
    surface_of<short2, short2>("short2", 1);
    surface_of<int4, int4>("int4", 1);
    surface_of<int2, long long>("int2 as long", 1);
    surface_of<uchar4, unsigned char>("uchar4 as bytes", 1);
    surface_of<int, int2>("int as int2", 1);
}

int main(int count, char **words) {
#define TOPIC(name) {#name, name}
    const struct {
        const char *name;
        void (*ask)();
    } topics[] = {TOPIC(lines),   TOPIC(planes),  TOPIC(volumes),  TOPIC(layers),  TOPIC(formats),   TOPIC(specials), TOPIC(srgb),
                  TOPIC(indices), TOPIC(gathers), TOPIC(cubemaps), TOPIC(mipmaps), TOPIC(gradients), TOPIC(surfaces),
                  TOPIC(mixtures)};
    for (const auto &topic : topics) {
        if (count == 1)
            puts(topic.name);
        else if (strcmp(words[1], topic.name) == 0)
            topic.ask();
    }
}
