---@meta lunawarp.native
-- For editors and the type checker: what C gives to Lua. Only what `require "lunawarp"` passes on is public.

---@class lunawarp.native
---@field version string
---@field executable string
---@field resources string the folder that holds lua/ and kernels/
---@field portable_flags { nvcc: string, host_compiler: string, with_stand_in: string } see src/compile/processor.h
---@field null lightuserdata a null pointer
---@field [string] any
local native = {}

---@type lunawarp
local gpu = package.loaded.lunawarp

-- These are public, and lua/library describes them.
native.synchronize, native.dim3, native.cover = gpu.synchronize, gpu.dim3, gpu.cover
native.buffer, native.zeros, native.random, native.from = gpu.buffer, gpu.zeros, gpu.random, gpu.from
native.struct, native.compare, native.builtin, native.capture = gpu.struct, gpu.compare, gpu.builtin, gpu.capture
native.stream, native.event, native.elapsed, native.graph = gpu.stream, gpu.event, gpu.elapsed, gpu.graph
native.texture, native.surface = gpu.texture, gpu.surface

---The same texture or surface, over a copy of its buffer that may be on another device.
---@param buffer lunawarp.Buffer
---@param texture lunawarp.Texture
---@return lunawarp.Texture
function native.texture_like(buffer, texture) end

---@class lunawarp.native.Inclusion
---@field header string? nil if a macro names it
---@field written string with its quotes or brackets

---The #include directives of a C++ file. Those in branches that are not compiled count too.
---@param text string as `decode_text` gives it
---@return lunawarp.native.Inclusion[]
function native.inclusions(text) end

---The tokens of C++, one to a line: the text without its layout and comments.
---@param text string
---@return string
function native.cpp_tokens(text) end

---@param device lunawarp.Device
---@param threads integer
---@param registers integer
---@param shared integer
---@return integer blocks_per_sm
---@return table<lunawarp.OccupancyLimit, integer> limits
function native.occupancy(device, threads, registers, shared) end

---The figures of a prediction, which lunawarp.gpu.prediction finishes.
---@param launch lunawarp.Launch
---@param target lunawarp.Device only its properties are used
---@param is_cold boolean
---@param ... any the kernel's arguments
---@return lunawarp.Prediction
function native.predict(launch, target, is_cold, ...) end

---The size of the only block that the kernel may be launched with, if it names one.
---@param kernel lunawarp.Kernel
---@return integer?
function native.required_threads(kernel) end

---The code of an error that C raised, also once it has been thrown again or made part of a longer message. Known for
---Ctrl-C and for the latest other one.
---@param problem any what pcall gave
---@return lunawarp.ErrorKind? kind
---@return lunawarp.ErrorCause? cause
function native.error_code(problem) end

---Forgets the latest error, unless it is Ctrl-C.
function native.forget_error() end

return native
