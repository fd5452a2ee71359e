// What the files of the recorder share.
#pragma once

#include "core/module.h"
#include "core/recording/recording.h"

// Memory and modules are mirrored by core's own objects, which own nothing on the device. That lets a launch be
// replayed as any other is.
typedef struct {
    Resource resource;
    Allocation *allocation;
} MirroredMemory;

typedef struct {
    Module *module;
    uint64_t code_key;
    DeviceHandle *kernels; // by the image's index; 0 until it is asked for
} MirroredModule;

typedef struct {
    size_t step;
    DeviceHandle start, end;
} StepEvents;

typedef struct Recorder {
    TimelineListener listener;
    Timeline *timeline;
    Device *device;       // the timeline's backend, for the events that time the steps
    Recording *recording; // NULL while it is idle
    const char *spec;
    bool only_replays; // for a GPU's check and profile: none of its work is on the timeline

    Context *mirror;
    ARRAY(MirroredModule) modules;
    ARRAY(DeviceHandle) streams; // by number - 1; 0 for one that is gone
    ARRAY(StepEvents) events;    // of the steps whose times have not been read yet
    DeviceHandle origin;         // the event at time 0
    bool is_step_open;           // the last of `events` waits for its end
    bool is_in_graph;
    Step *predicted_step; // of the operation in hand, on a simulator; or NULL
    Forecast forecast;    // of the launch in hand, until its study takes it
} Recorder;

static inline Recorder *recorder_of(TimelineListener *listener) {
    return (Recorder *)listener;
}

// A launch, and what the mirror knows of its kernel.
typedef struct {
    const LaunchRequest *request;
    DeviceHandle stream;
    Module *module;
    const KernelInfo *info;
    uint64_t kernel_key, key;
} KnownLaunch;

// mirror.c. What there is no memory for is not mirrored, and its launches are not studied.

void mirror_add_memory(TimelineListener *listener, const AllocationRequest *request, DeviceAddress address);
void mirror_remove_memory(TimelineListener *listener, DeviceAddress address);
void mirror_add_texture(TimelineListener *listener, const TextureRequest *request, DeviceTexture texture);
void mirror_remove_texture(TimelineListener *listener, DeviceHandle handle);
void mirror_add_module(TimelineListener *listener, const ModuleImage *image, DeviceHandle handle);
void mirror_remove_module(TimelineListener *listener, DeviceHandle handle);
void mirror_add_kernel(TimelineListener *listener, DeviceHandle module, size_t index, DeviceHandle kernel);
// Removes all memory and modules.
void mirror_clear(Recorder *recorder);

bool mirror_find_launch(const Recorder *recorder, const Operation *operation, KnownLaunch *launch);
// Call these before the device is given work that may write.
void mirror_note_write(const Recorder *recorder, DeviceAddress address);
void mirror_note_launch(const Recorder *recorder, const KnownLaunch *launch);

// studies.c

// The study that stands for this launch, or NULL.
Study *study_find(Recording *recording, const KnownLaunch *launch);
// Whether a launch without a study should get one.
bool study_is_wanted(const Recorder *recorder, const KnownLaunch *launch);
// Predicts a launch that a simulator is about to run for a study. Fails only for Ctrl-C.
bool study_predict(Recorder *recorder, Operation *launch, Error *error);
void study_drop_forecast(Recorder *recorder);
// Keeps what the device has reported if it has a trace, or findings that are news. Returns the launch's study, or NULL.
Study *study_observed(Recorder *recorder, const KnownLaunch *launch, const LaunchReport *report);
// Studies a GPU's launch on the simulator, before it runs. Fails only for Ctrl-C.
bool study_by_replay(Recorder *recorder, const KnownLaunch *launch, Error *error);
