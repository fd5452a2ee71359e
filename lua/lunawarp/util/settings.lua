-- What the command line has chosen for the whole run.

---@class lunawarp.Settings
---@field debug boolean compile with -G unless a module says otherwise
---@field sanitize boolean build host code with AddressSanitizer and UndefinedBehaviorSanitizer
---@field include string[]? with `defines` and `flags`: for building a whole CUDA program
---@field defines string[]?
---@field flags string[]?
---@field script string? the path of the script that is running
---@field command string[]? the words with which `lunawarp debug` would run that script again
---@field is_debugged boolean? this is `lunawarp debug`, which sets the next two as well
---@field on_simulator fun(device: lunawarp.Device)? hears of each that is opened
---@field on_mismatch fun(got: lunawarp.Buffer, index: integer?, difference: string)? hears of failed comparisons
---@field on_resolve fun(path: string)? hears of each file that a script finds by its path
---@field sandbox boolean the code is not trusted
---@field accept_shortfall boolean confine it even where the machine's protections fall short
---@field time_limit number? seconds
---@field memory_limit integer? bytes, on the host and again on the device
---@field output_limit integer? bytes
---@field report {path: string?, title: string, findings: lunawarp.Finding[]?}? the page that the run is recorded for
---@field notebook lunawarp.notebook.Link? the run is a notebook's cell
local settings = { debug = false, sanitize = false, sandbox = false, accept_shortfall = false }

return settings
