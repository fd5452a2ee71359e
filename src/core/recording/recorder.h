// A listener on a device's timeline that fills a Recording. So it sees every user of the device, whole programs in
// other processes included, and a device that is not recorded pays nothing.
#pragma once

#include "core/context.h"
#include "core/recording/recording.h"

// The context holds nothing yet. It is recorded until it is closed or `recorder_stop` is called. Without a
// recording, the recorder only keeps track of what the device holds, for `recorder_resume`.
bool recorder_attach(Recording *recording, const Context *context, Error *error);

// Records a device whose recorder is idle. Any other device is left as it is.
bool recorder_resume(Recording *recording, const Context *context, Error *error);

// If `recorded` is being recorded, so is `simulator` from now on, which replays its launches for check and profile.
bool recorder_attach_beside(const Context *recorded, const Context *simulator, Error *error);

// Ends the recording. With `may_wait`, it first waits for the GPUs and gives their steps times.
void recorder_stop(Recording *recording, bool may_wait);
