#include "bind/native.h"

#include "bind/debug/debug.h"
#include "bind/gpu/buffer.h"
#include "bind/gpu/buffer_new.h"
#include "bind/gpu/compare.h"
#include "bind/gpu/data.h"
#include "bind/gpu/device.h"
#include "bind/gpu/dim3.h"
#include "bind/gpu/element.h"
#include "bind/gpu/graph.h"
#include "bind/gpu/inclusions.h"
#include "bind/gpu/kernel.h"
#include "bind/gpu/launch.h"
#include "bind/gpu/launch_log.h"
#include "bind/gpu/module.h"
#include "bind/gpu/occupancy.h"
#include "bind/gpu/performance.h"
#include "bind/gpu/prediction.h"
#include "bind/gpu/recording.h"
#include "bind/gpu/remote.h"
#include "bind/gpu/stream.h"
#include "bind/gpu/struct.h"
#include "bind/gpu/tensor_map.h"
#include "bind/gpu/texture.h"
#include "bind/gpu/tune.h"
#include "bind/host/conversation.h"
#include "bind/host/program.h"
#include "bind/system/errors.h"
#include "bind/system/file.h"
#include "bind/system/process.h"
#include "bind/system/system.h"
#include "bind/system/terminal.h"
#include "bind/system/worker.h"
#include "bind/system/zip.h"

// Each of these registers its classes, and adds its functions to the table on top of the stack.
int luaopen_lunawarp_native(lua_State *L) {
    lua_newtable(L);
    bind_open_buffer(L);
    bind_open_buffer_new(L);
    bind_open_compare(L);
    bind_open_conversation(L);
    bind_open_data(L);
    bind_open_debug(L);
    bind_open_device(L);
    bind_open_dim3(L);
    bind_open_element(L);
    bind_open_errors(L);
    bind_open_file(L);
    bind_open_graph(L);
    bind_open_inclusions(L);
    bind_open_kernel(L);
    bind_open_launch(L);
    bind_open_module(L);
    bind_open_occupancy(L);
    bind_open_performance(L);
    bind_open_prediction(L);
    bind_open_process(L);
    bind_open_worker(L);
    bind_open_program(L);
    bind_open_recording(L);
    bind_open_remote(L);
    bind_open_stream(L);
    bind_open_struct(L);
    bind_open_system(L);
    bind_open_tensor_map(L);
    bind_open_terminal(L);
    bind_open_texture(L);
    bind_open_tune(L);
    bind_open_zip(L);
    bind_open_launch_log(L);
    return 1;
}
