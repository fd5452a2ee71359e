-- Finds the answer in the notebooks that were handed in, among experiments, backups and copies of the starter.
local errors = require "lunawarp.util.errors"
local ipynb = require "lunawarp.notebook.ipynb"
local listing = require "lunawarp.grade.intake.listing"
local native = require "lunawarp.native"

local notebook_answer = {}

local RIVALS = "both %s and %s have %s, and they differ; hand in only one"

---@param cell lunawarp.lab.Cell
---@param is_lab boolean its notebook's cells run in the lab's folder, so their paths are the lab's
---@return string? name of the file that running it writes
---@return boolean? is_elsewhere that file lies outside the lab's folder
local function name_of(cell, is_lab)
  local options = cell.options:gsub("%s#.*", "")
  local is_pythons = cell.magic == "writefile" or cell.magic == "file"
  if cell.magic == "source" or is_pythons then
    options = options:gsub("%s%-%S+", "")
    local name = options:match '^%s*"(.-)"' or options:match "^%s*'(.-)'" or options:match "%S+"
    if not name then return nil end
    local climbs_out = listing.climbs_out(name) or name:find "^~/" ~= nil
    local within_lab = climbs_out and is_lab and name:match(ipynb.FOLDER_ENDING:gsub("%p", "%%%0") .. "/(.+)")
    if within_lab and not listing.climbs_out(within_lab) then return within_lab end
    if is_pythons and not is_lab or climbs_out then return name:match "[^/]+$", is_lab end
    return (name:gsub("^%./+", ""))
  end
  if cell.magic and cell.magic:find "^cu" then
    return options:gsub("%s%-%-%s.*", ""):match "%s%-%-?n%a*[%s=]+[\"']?([^%s/\"']+)"
  end
end

---@param text string
---@param other string
---@return boolean
local function is_same_code(text, other)
  return native.decode_text(text):gsub("%s+", "") == native.decode_text(other):gsub("%s+", "")
end

---@alias lunawarp.lab.Writer { cell: lunawarp.lab.Cell, is_elsewhere: boolean }

---Of two cells for one file, the `%%source` that was run last is what the student has checked, or else the check has
---warned. Execution counts would not tell, since they begin again at each restart.
---@param writer lunawarp.lab.Writer
---@param above lunawarp.lab.Writer
---@param starter string? if the file is the answer. A copy of that is never meant
---@return boolean
local function replaces(writer, above, starter)
  if starter and is_same_code(above.cell.body, starter) then return true end
  if starter and is_same_code(writer.cell.body, starter) then return false end
  if writer.is_elsewhere ~= above.is_elsewhere then return above.is_elsewhere end
  return writer.cell.saved_at >= above.cell.saved_at
end

---The files that the notebook's cells write, and its other cells of CUDA under names of ours.
---@param cells lunawarp.lab.Cell[]
---@param is_lab boolean
---@param starters lunawarp.lab.Files by each name that the answer may have
---@return lunawarp.lab.Files files
---@return string[] names in the order of their cells
---@return table<string, boolean> is_ours by name
local function files_of(cells, is_lab, starters)
  local files, names, is_ours, writers = {}, {}, {}, {}
  for position, cell in ipairs(cells) do
    local name, is_elsewhere = name_of(cell, is_lab)
    local writer = { cell = cell, is_elsewhere = is_elsewhere or false }
    local is_cuda = (cell.magic or ""):find "^cu" or cell.magic ~= "lua" and cell.body:find("__global__", 1, true)
    if not name and is_cuda then
      name = ("cell-%d.cu"):format(position)
      is_ours[name] = true
    end
    local options = cell.options .. " "
    if name and files[name] and (options:find "%s%-a%s" or options:find "%s%-%-append%s") then
      if writer.is_elsewhere == writers[name].is_elsewhere then files[name] = files[name] .. "\n" .. cell.body end
    elseif name and (not files[name] or replaces(writer, writers[name], starters[name])) then
      files[name], writers[name], names[#names + 1] = ipynb.at_line(name, cell.body, cell.first_line), writer, name
    end
  end
  return files, names, is_ours
end

---The files that have all the starter's kernels, but for copies of it. The last comes first, as it replaces the others
---when it is run.
---@param wanted string
---@param starter string
---@param files lunawarp.lab.Files
---@param names string[]
---@return string[]
local function find_answers(wanted, starter, files, names)
  local found = {}
  for position = #names, 1, -1 do
    local name = names[position]
    local is_answer = name:match "%.%w+$" == wanted:match "%.%w+$" and not is_same_code(files[name], starter)
    for kernel in starter:gmatch "__global__%s+void%s+([%w_]+)" do
      is_answer = is_answer and files[name]:find("%f[%w_]" .. kernel .. "%f[^%w_]") ~= nil
    end
    if is_answer then found[#found + 1] = name end
  end
  return found
end

---@class lunawarp.lab.Written what a notebook hands in
---@field notebook string its name
---@field files lunawarp.lab.Files without the cells that only try something out
---@field lab? lunawarp.lab.Cell the `%%lab` cell, if it is a lab's notebook
---@field is_named boolean a cell says that it is the answer
---@field is_worked_on boolean it has an answer, and that is not the starter

---@param starters lunawarp.lab.Files
---@param files lunawarp.lab.Files
---@param others lunawarp.lab.Files
---@return string? name of one of the exercise's files that both have, and not alike
local function find_difference(starters, files, others)
  for _, name in ipairs(errors.names_of(starters)) do
    if files[name] and others[name] and not is_same_code(files[name], others[name]) then return name end
  end
end

---@param notebook string
---@param cells lunawarp.lab.Cell[]
---@param wanted string
---@param starters lunawarp.lab.Files
---@return lunawarp.lab.Written
local function written_by(notebook, cells, wanted, starters)
  local starter, lab = starters[wanted], nil
  for _, cell in ipairs(cells) do
    if not lab and cell.magic == "lab" then lab = cell end
  end
  local alias = "starter" .. (wanted:match "%.%w+$" or "")
  local files, names, is_ours = files_of(cells, lab ~= nil, { [wanted] = starter, [alias] = starter })
  local answer = files[wanted] and wanted or files[alias] and alias
  local is_named = answer ~= nil
  local likely = not answer and find_answers(wanted, starter, files, names) or {}
  -- A lab's notebook had a cell for the answer. If that is no longer marked, a choice might fall on an experiment.
  if likely[1] and not (lab and likely[2]) then answer = likely[1] end
  if answer and answer ~= wanted then files[wanted], files[answer] = files[answer], nil end
  for name in pairs(is_ours) do
    files[name] = nil
  end
  return {
    notebook = notebook,
    files = files,
    lab = lab,
    is_named = is_named,
    is_worked_on = answer ~= nil and find_difference(starters, files, starters) ~= nil,
  }
end

---@param lab lunawarp.lab.Cell
---@param starter string
---@return boolean
local function carries(lab, starter)
  for _, contents in pairs(ipynb.unpack_lab(lab.body) or {}) do
    if is_same_code(contents, starter) then return true end
  end
  return false
end

---A course's notebooks share a folder, and the name of their answer. The exercise's folder may have any name by now, so
---its notebook is known by the starter that it carries.
---@param notebooks lunawarp.lab.Written[]
---@param starter string
---@return lunawarp.lab.Written[] kept all, if this lab's has no answer
local function without_other_labs(notebooks, starter)
  if #notebooks < 2 then return notebooks end
  local is_ours, kept = {}, {}
  for _, written in ipairs(notebooks) do
    local lab = written.lab
    if lab and written.is_worked_on and carries(lab, starter) then is_ours[lab.options] = true end
  end
  for _, written in ipairs(notebooks) do
    if not next(is_ours) or not written.lab or is_ours[written.lab.options] then kept[#kept + 1] = written end
  end
  return kept
end

---@param notebooks lunawarp.lab.Written[] at least one
---@param starters lunawarp.lab.Files
---@return lunawarp.lab.Written? chosen
---@return string? problem
local function choose_notebook(notebooks, starters)
  local function rank(written)
    return (written.is_worked_on and 2 or 0) + (written.is_named and 1 or 0)
  end
  local chosen = notebooks[1]
  for _, written in ipairs(notebooks) do
    if rank(written) > rank(chosen) then chosen = written end
    local is_answer = written.is_named and written.is_worked_on
    local disputed = is_answer and find_difference(starters, written.files, chosen.files)
    if disputed then return nil, RIVALS:format(chosen.notebook, written.notebook, disputed) end
  end
  return chosen
end

---@param name string
---@param wanted string
---@return boolean
local function is_alike(name, wanted)
  return name:lower():match "%.%w+$" == wanted:lower():match "%.%w+$"
end

---The expected file comes before a notebook's cell, unless it is only the starter. Beside a lab's notebook it may as
---well be a copy that the cell once saved there.
---@param files lunawarp.lab.Files those that are no notebooks
---@param written lunawarp.lab.Written
---@param wanted string
---@param starters lunawarp.lab.Files
---@return lunawarp.lab.Files? files
---@return string? problem
local function join(files, written, wanted, starters)
  local is_answer = written.is_named and written.is_worked_on
  local has_source, has_wanted = false, false
  for _, name in ipairs(errors.names_of(files)) do
    local is_wanted = name:lower():match "[^/]*$" == wanted:lower():match "[^/]*$"
    local is_working_copy = written.lab and name:find(ipynb.FOLDER_ENDING .. "/", 1, true)
    local is_starter = is_alike(name, wanted) and is_same_code(files[name], starters[wanted])
    if is_working_copy or is_starter and written.is_worked_on then
      files[name] = nil
    elseif is_wanted and is_answer and written.lab then
      if not is_same_code(files[name], written.files[wanted]) then
        return nil, RIVALS:format(written.notebook, name, wanted)
      end
    else
      has_source, has_wanted = has_source or is_alike(name, wanted), has_wanted or is_wanted
    end
  end
  if has_wanted or has_source and not is_answer then return files end
  if not written.files[wanted] then
    return nil, ("the notebook has no cell with the answer; start that cell with %%%%source %s"):format(wanted)
  end
  for name, contents in pairs(written.files) do
    local is_starter = starters[name] and is_same_code(contents, starters[name])
    if not files[name] or not is_starter then files[name] = contents end
  end
  return files
end

---@param exercise lunawarp.lab.Exercise
---@return lunawarp.lab.Files files as a lab's notebook has them at first
local function starters_of(exercise)
  local starters = exercise:starter()
  for _, name in ipairs(exercise.submission) do
    if not (starters[name] or ""):find "%S" then starters[name] = ipynb.placeholder(name) end
  end
  return starters
end

---Puts the files of the notebook that has the answer in the place of all notebooks.
---@param exercise lunawarp.lab.Exercise
---@param handed_in lunawarp.lab.Files
---@return lunawarp.lab.Files? files
---@return string? problem
function notebook_answer.extract(exercise, handed_in)
  local files, notebooks, wanted = {}, {}, exercise.submission[1]
  local starters, damage, has_source
  for _, name in ipairs(errors.names_of(handed_in)) do
    local cells, problem = ipynb.code_cells(handed_in[name])
    if cells then
      starters = starters or starters_of(exercise)
      notebooks[#notebooks + 1] = written_by(name, cells, wanted, starters)
    else
      files[name], has_source = handed_in[name], has_source or is_alike(name, wanted)
    end
    if not cells and name:lower():find "%.ipynb$" then
      damage = ("%s is not a whole notebook%s; save it again"):format(name, problem and " (" .. problem .. ")" or "")
    end
  end
  local written, problem
  if notebooks[1] then written, problem = choose_notebook(without_other_labs(notebooks, starters[wanted]), starters) end
  if problem then return nil, problem end
  if damage and not has_source and not (written and written.is_worked_on) then return nil, damage end
  if not written then return files end
  return join(files, written, wanted, starters)
end

return notebook_answer
