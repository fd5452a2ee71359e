-- Pages that show what kernels did: `--report page.html`, and the tuner's.
local errors = require "lunawarp.util.errors"
local native = require "lunawarp.native"
local settings = require "lunawarp.util.settings"

local report = {}

---In place of a path, for a page that is only shown in a notebook's cell.
report.IN_CELL = "-"

---@param path string
---@return string absolute
local function check_path(path)
  local lfs = require "lfs"
  if not path:lower():find "%.html?$" then
    errors.raise("the page's name must end in .html, as in --report page.html, but is '%s'", path)
  end
  local absolute = path:find "^/" and path or lfs.currentdir() .. "/" .. path
  if lfs.attributes(absolute, "mode") == "directory" then errors.raise("cannot write '%s': it is a folder", path) end
  local _ <close> = native.begin_file(absolute)
  return absolute
end

---Records the devices from now on. A path that cannot be written is refused now, not after the run.
---@param path string
function report.start(path)
  local wanted = { title = "lunawarp" }
  if not settings.notebook or path ~= report.IN_CELL then wanted.path = check_path(path) end
  settings.report = wanted
  native.start_recording(table.unpack(require("lunawarp.gpu.devices").open_for_report()))
end

---Ends the recording, and writes its page whole or not at all.
---@param failure string? why the run failed
---@param may_wait boolean for the devices, which gives their last steps times
function report.finish(failure, may_wait)
  local wanted = settings.report
  if not wanted then return end
  settings.report = nil
  for _, finding in ipairs(wanted.findings or {}) do
    failure = (failure or "there were findings") .. "\n" .. finding.message
  end
  local recording = native.stop_recording(may_wait)
  local page = require("lunawarp.report.run").page(recording, wanted.title, failure)
  if wanted.path then native.replace_file(wanted.path, page) end
  local only_repeats_failure = failure and not recording.steps[1] and not recording.studies[1]
  if settings.notebook and not only_repeats_failure then settings.notebook.show_page(page) end
end

---@param result table what lunawarp.tune returns
---@return string page
function report.tuner_page(result)
  return require("lunawarp.report.tuner").page(result)
end

return report
