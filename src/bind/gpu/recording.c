#include "bind/gpu/recording.h"

#include "bind/class.h"
#include "bind/gpu/device.h"
#include "bind/gpu/dim3.h"
#include "bind/gpu/prediction.h"
#include "bind/gpu/report.h"
#include "core/recording/recorder.h"

// Their addresses are keys in the registry.
static const char recording_key, recordable_key;

static int collect(lua_State *L);

static const Class recording_class = {
    .name = "lunawarp.Recording",
    .metamethods = (const luaL_Reg[]){{"__gc", collect}, {0}},
};

static int collect(lua_State *L) {
    Recording *recording = class_check(L, 1, &recording_class, NULL);
    recorder_stop(recording, false);
    recording_free(recording);
    return 0;
}

static Recording *current_recording(lua_State *L) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &recording_key);
    Recording *recording = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return recording;
}

bool bind_record_device(lua_State *L, const Context *context, Error *error) {
    Recording *recording = current_recording(L);
    bool is_recordable = lua_rawgetp(L, LUA_REGISTRYINDEX, &recordable_key) != LUA_TNIL;
    lua_pop(L, 1);
    return !(recording || is_recordable) || recorder_attach(recording, context, error);
}

// Devices that are opened from now on can be recorded later, when they already hold buffers and modules.
static int keep_recordable(lua_State *L) {
    lua_pushboolean(L, true);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &recordable_key);
    return 0;
}

// start_recording(device...): those are recorded if they are recordable, and so is each that is opened from now on.
static int start_recording(lua_State *L) {
    Recording *recording = class_new(L, &recording_class, sizeof(Recording));
    lua_rawsetp(L, LUA_REGISTRYINDEX, &recording_key);
    Error error;
    for (int index = 1; index <= lua_gettop(L); index++)
        bind_check(L, recorder_resume(recording, bind_context(L, index, "each device"), &error), &error);
    return 0;
}

// unrecorded(work, ...) calls the function while nothing is recorded, and returns what it does.
static int unrecorded(lua_State *L) {
    bind_function(L, 1, "the work");
    Recording *recording = current_recording(L);
    if (recording) recording->pauses++;
    int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    if (recording && recording == current_recording(L)) recording->pauses--;
    return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

static void set_sizes(lua_State *L, Dim3 grid, Dim3 block) {
    bind_push_dim3(L, grid);
    lua_setfield(L, -2, "grid");
    bind_push_dim3(L, block);
    lua_setfield(L, -2, "block");
}

static void push_step(lua_State *L, const Step *step) {
    static const char *const kinds[] = {
        [STEP_LAUNCH] = "launch",    [STEP_GRAPH] = "graph", [STEP_TO_DEVICE] = "upload",
        [STEP_TO_HOST] = "download", [STEP_COPY] = "copy",   [STEP_FILL] = "fill"};
    lua_newtable(L);
    bind_set_string(L, "kind", kinds[step->kind]);
    bind_set_string(L, "device", step->device);
    bind_set_string(L, "label", step->label);
    bind_set_integer(L, "stream", step->stream);
    bind_set_integer(L, "bytes", (lua_Integer)step->bytes);
    bind_set_integer(L, "calls", (lua_Integer)step->calls);
    if (step->kind == STEP_LAUNCH) set_sizes(L, step->grid, step->block);
    if (step->study != NO_STUDY) bind_set_integer(L, "study", step->study + 1);
    if (!step->has_times) return;
    lua_pushnumber(L, step->start_milliseconds);
    lua_setfield(L, -2, "start");
    lua_pushnumber(L, step->milliseconds);
    lua_setfield(L, -2, "duration");
}

static void set_kernel(lua_State *L, const KernelInfo *kernel) {
    bind_set_string(L, "kernel", kernel->name);
    bind_set_integer(L, "registers", kernel->registers);
    bind_set_integer(L, "static_shared", kernel->shared_bytes);
    bind_set_integer(L, "spill_bytes", kernel->spill_bytes);
    if (kernel->launch_bound > 0) bind_set_integer(L, "launch_bound", kernel->launch_bound);
    if (kernel->required_block.x > 0)
        bind_set_integer(L, "required_threads", (lua_Integer)dim3_count(kernel->required_block));
}

static void set_sources_and_rows(lua_State *L, const Study *study) {
    lua_newtable(L);
    for (size_t i = 0; i < study->source_count; i++) {
        lua_newtable(L);
        bind_set_string(L, "file", study->sources[i].shown);
        bind_set_integer(L, "first_line", study->sources[i].first_line);
        bind_set_string(L, "text", study->sources[i].text);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "sources");

    lua_newtable(L);
    for (size_t i = 0; study->row_bytes && i < study->kernel.parameter_count; i++) {
        lua_pushinteger(L, (lua_Integer)study->row_bytes[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "row_bytes");
}

static void push_study(lua_State *L, Study *study) {
    lua_newtable(L);
    set_kernel(L, &study->kernel);
    set_sizes(L, study->grid, study->block);
    set_sources_and_rows(L, study);
    bind_set_string(L, "device", study->device);
    bind_set_string(L, "numbers", study->numbers);
    bind_set_string(L, "left_out", study->left_out);
    bind_set_integer(L, "shared", study->shared_bytes);
    bind_set_integer(L, "launches", (lua_Integer)study->launches);
    if (study->cut_after > 0) bind_set_integer(L, "cut_after", (lua_Integer)study->cut_after);
    lua_pushboolean(L, study->is_replay);
    lua_setfield(L, -2, "is_replay");
    if (study->left_out) return;
    bind_set_string(L, "why_unpredicted", study->forecast.why_not);
    if (study->forecast.is_made) {
        bind_push_prediction(L, &study->forecast.prediction);
        lua_setfield(L, -2, "prediction");
    }
    if (study->report.trace) {
        lua_pushlstring(L, study->report.trace, study->report.trace_bytes);
        lua_setfield(L, -2, "trace");
    }
    bind_push_report(L, &study->report);
    lua_setfield(L, -2, "report");
}

// stop_recording(may_wait) returns what was recorded.
static int stop_recording(lua_State *L) {
    bool may_wait = bind_boolean(L, 1, "whether it may wait");
    lua_rawgetp(L, LUA_REGISTRYINDEX, &recording_key);
    Recording *recording = class_check(L, -1, &recording_class, "the recording");
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &recording_key);
    recorder_stop(recording, may_wait);

    lua_newtable(L);
    bind_set_integer(L, "launches", (lua_Integer)recording->launches);
    bind_set_integer(L, "steps_left_out", (lua_Integer)recording->steps_left_out);
    bind_set_integer(L, "launches_not_studied", (lua_Integer)recording->launches_not_studied);
    bind_set_integer(L, "graphs_not_studied", (lua_Integer)recording->graphs_not_studied);
    lua_pushboolean(L, recording->has_run_out_of_memory);
    lua_setfield(L, -2, "has_run_out_of_memory");
    lua_newtable(L);
    for (size_t i = 0; i < recording->step_count; i++) {
        push_step(L, &recording->steps[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "steps");
    lua_newtable(L);
    for (size_t i = 0; i < recording->study_count; i++) {
        push_study(L, &recording->studies[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "studies");
    return 1;
}

void bind_open_recording(lua_State *L) {
    static const luaL_Reg functions[] = {{"start_recording", start_recording},
                                         {"stop_recording", stop_recording},
                                         {"unrecorded", unrecorded},
                                         {"keep_recordable", keep_recordable},
                                         {0}};
    class_register(L, &recording_class);
    luaL_setfuncs(L, functions, 0);
}
