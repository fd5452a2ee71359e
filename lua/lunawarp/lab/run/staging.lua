-- Lays a submission out in a folder of its own, under the expected names and with the instructor's support files. That
-- folder is all that its compilers and its code can read.
local errors = require "lunawarp.util.errors"
local folders = require "lunawarp.lab.exercise.folders"
local lua_files = require "lunawarp.util.lua_files"
local native = require "lunawarp.native"
local notebook_answer = require "lunawarp.lab.run.notebook_answer"
local pasted = require "lunawarp.lab.run.pasted"
local sources = require "lunawarp.lab.run.sources"

local staging = {}

local LONGEST_PATH = 255

---@class lunawarp.lab.Staged
---@field problem? string why it cannot be compiled; the other fields are then missing
---@field is_forbidden? boolean the problem is a header that the exercise forbids
---@field folder lunawarp.lab.Temporary
---@field is_shared? boolean
---@field build? lunawarp.lab.Build
---@field script? string the Lua file, for that kind of submission
---@field units string[] the files to compile, for the other kinds

---@param path string
---@return string
local function base_name(path)
  return path:match "[^/]*$"
end

---Shallow paths come first, so that a stray copy in a subfolder loses.
---@param files lunawarp.lab.Files
---@return string[]
local function names_by_depth(files)
  local names, depths = {}, {}
  for _, name in ipairs(errors.names_of(files)) do
    if #name <= LONGEST_PATH and not ("/" .. name .. "/"):find "/%.?%.?/" and not name:find "%z" then
      names[#names + 1], depths[name] = name, select(2, name:gsub("/", ""))
    end
  end
  table.sort(names, function(a, b) return depths[a] < depths[b] or depths[a] == depths[b] and a < b end)
  return names
end

---@param exercise lunawarp.lab.Exercise
---@param files lunawarp.lab.Files
---@param names string[]
---@param wanted string
---@return string?
local function find_file(exercise, files, names, wanted)
  for _, fold in ipairs { tostring, string.lower, function(name) return base_name(name):lower() end } do
    for _, name in ipairs(names) do
      if fold(name) == fold(wanted) then return name end
    end
  end
  if wanted ~= exercise.submission[1] then return nil end
  local taken, alike = { ["exercise.lua"] = true }, {}
  for _, list in ipairs { exercise.submission, exercise.support } do
    for _, name in ipairs(list) do
      taken[base_name(name):lower()] = true
    end
  end
  for _, name in ipairs(names) do
    for _, inclusion in ipairs(sources.is_unit(name) and sources.inclusions(files[name]) or {}) do
      local header = inclusion.header and base_name(inclusion.header):lower()
      if header and header ~= base_name(name):lower() then taken[header] = true end
    end
  end
  for _, name in ipairs(names) do
    local is_alike = name:lower():match "%.%w+$" == wanted:lower():match "%.%w+$"
    if is_alike and not taken[base_name(name):lower()] then alike[#alike + 1] = name end
  end
  return #alike == 1 and alike[1] or nil
end

---The expected files under their expected names, and the headers or scripts that lie beside and below the first.
---@param exercise lunawarp.lab.Exercise
---@param files lunawarp.lab.Files
---@return lunawarp.lab.Files? chosen
---@return string? problem
---@return lunawarp.lab.Files? others which those may include
local function choose(exercise, files)
  local lone = next(files)
  if lone and not next(files, lone) and not exercise.submission[2] then
    local problem = pasted.refuse_document(lone, files[lone])
    return not problem and { [exercise.submission[1]] = files[lone] } or nil, problem, {}
  end
  local names, chosen, used = names_by_depth(files), {}, {}
  for _, wanted in ipairs(exercise.submission) do
    local name = find_file(exercise, files, names, wanted)
    for _, suspect in ipairs(name and { name } or names) do
      local problem = pasted.refuse_document(suspect, files[suspect])
      if problem then return nil, name and problem or ("there is no %s, and %s"):format(wanted, problem) end
    end
    if not name then
      local MOST_LISTED = 10
      local held = names[1] and "it has " .. table.concat(names, ", ", 1, math.min(#names, MOST_LISTED))
        or "it is empty"
      return nil, ("the submission has no file %s; %s"):format(wanted, held)
    end
    chosen[wanted], used[wanted], used[name] = files[name], name, name
  end
  local first = exercise.submission[1]
  local root = not first:find "/" and used[first]:match "^.*/" or ""
  local others = {}
  for _, name in ipairs(names) do
    local is_helper = sources.is_header(name) or first:find "%.lua$" and name:find "%.lua$"
      or exercise.build and sources.is_projects(name, exercise.submission)
    if not used[name] and name:sub(1, #root) == root then
      local relative, kept = name:sub(#root + 1), is_helper and chosen or others
      kept[relative] = kept[relative] or files[name]
    end
  end
  return chosen, nil, others
end

---@param exercise lunawarp.lab.Exercise
---@return lunawarp.lab.Files
local function support_files(exercise)
  local files = {}
  for _, folder in ipairs(exercise:include_folders()) do
    local function is_public(relative) return relative ~= "private" end
    for _, name in ipairs(folders.list(exercise.folder .. "/" .. folder, is_public)) do
      local relative = (folder .. "/" .. name):gsub("^%./+", "")
      if sources.is_header(name) then files[relative] = exercise:read(relative) end
    end
  end
  for _, name in ipairs(exercise.submission) do
    files[name] = nil
  end
  for _, name in ipairs(exercise.support) do
    files[name] = exercise:read(name)
  end
  return files
end

---@param exercise lunawarp.lab.Exercise
---@param name string
---@param inclusion lunawarp.native.Inclusion
---@return string? problem
local function forbidden(exercise, name, inclusion)
  if exercise.forbid[1] and not inclusion.header then
    return ("%s includes %s through a macro; this exercise forbids some headers, so name it directly"):format(name,
      inclusion.written)
  end
  for _, header in ipairs(exercise.forbid) do
    if sources.matches(inclusion.header, header) then
      return ("%s includes %s, but this exercise forbids %s; write that part yourself"):format(name, inclusion.written,
        header)
    end
  end
end

---A file that another includes is not also compiled by itself.
---@param exercise lunawarp.lab.Exercise
---@param files lunawarp.lab.Files
---@param support lunawarp.lab.Files
---@return string[]? units
---@return string? problem
local function find_units(exercise, files, support)
  local included, units = {}, {}
  for _, name in ipairs(errors.names_of(files)) do
    for _, inclusion in ipairs(sources.is_recipe(name) and {} or sources.inclusions(files[name])) do
      local problem = not support[name] and forbidden(exercise, name, inclusion)
      if problem then return nil, problem end
      -- Only the instructor's files can spare one of the instructor's from being compiled.
      local header = inclusion.header and base_name(inclusion.header)
      if header and header ~= base_name(name) and (support[name] or not support[header]) then
        included[header] = true
      end
    end
  end
  for _, names in ipairs { exercise.submission, exercise.support } do
    for _, name in ipairs(names) do
      if sources.is_unit(name) and not included[base_name(name)] then
        units[#units + 1], included[base_name(name)] = name, true
      end
    end
  end
  return units[1] and units or { exercise.submission[1] }
end

---A build picks files up by their names: make prefers a GNUmakefile to a Makefile, an object to its source, and main.c
---to main.cpp. So nothing of the student's is laid out that could take the place of a file of the instructor's.
---@param exercise lunawarp.lab.Exercise
---@param files lunawarp.lab.Files
---@param others lunawarp.lab.Files
local function keep_to_instructors_build(exercise, files, others)
  local function stem(name) return (name:gsub("%.[^./]*$", "")) end
  local taken, named = {}, {}
  for _, name in ipairs(exercise.support) do
    if not sources.is_header(name) then taken[stem(name)] = true end
  end
  for _, name in ipairs(exercise.submission) do
    named[name] = true
  end
  for name in pairs(files) do
    if not named[name] and sources.is_unit(name) and taken[stem(name)] then files[name] = nil end
  end
  for name in pairs(others) do
    if not sources.is_fragment(name) then others[name] = nil end
  end
end

---@param exercise lunawarp.lab.Exercise
---@param handed_in lunawarp.lab.Files
---@param support lunawarp.lab.Files
---@return lunawarp.lab.Files? files all that is to be laid out
---@return string? problem
local function gather(exercise, handed_in, support)
  local opened, problem = notebook_answer.extract(exercise, handed_in)
  if not opened then return nil, problem end
  local files, others
  files, problem, others = choose(exercise, opened)
  if not files or not others then return nil, problem end
  if exercise.build then keep_to_instructors_build(exercise, files, others) end
  for name, contents in pairs(support) do
    files[name] = contents
  end
  sources.add_included(files, others, function(name) return others[name] end)
  for name, contents in pairs(files) do
    if not support[name] then files[name] = pasted.without_magic(contents) end
  end
  return files
end

---The student's part of what would be graded.
---@param exercise lunawarp.lab.Exercise
---@param handed_in lunawarp.lab.Files
---@return lunawarp.lab.Files?
function staging.own_files(exercise, handed_in)
  local support = support_files(exercise)
  local files = gather(exercise, handed_in, support)
  for name in pairs(files and support or {}) do
    files[name] = nil
  end
  return files
end

---@param exercise lunawarp.lab.Exercise
---@param handed_in lunawarp.lab.Files
---@return lunawarp.lab.Staged
function staging.stage(exercise, handed_in)
  local support = support_files(exercise)
  local files, problem = gather(exercise, handed_in, support)
  if not files then return { problem = problem } end

  local staged = { script = exercise.submission[1]:match ".*%.lua$", build = exercise.build }
  if staged.script then
    problem = select(2, load(lua_files.code(files[staged.script]), "@" .. staged.script, "t"))
  else
    staged.units, problem = find_units(exercise, files, support)
  end
  if problem then return { problem = problem, is_forbidden = not staged.script } end
  staged.folder = folders.temporary()
  for name in pairs(files) do
    for boundary in name:gmatch "()/" do
      if files[name:sub(1, boundary - 1)] then files[name] = nil end -- it would need a file to be a folder
    end
  end
  folders.write_tree(staged.folder.path, files)
  for _, folder in ipairs(exercise:include_folders()) do
    folders.write_tree(staged.folder.path .. "/" .. folder, {})
  end
  return staged
end

---Without Landlock, confined code is just another user, whom our private folder keeps out. So the files move to where
---all may read them, under a name that cannot be listed or guessed.
---@param staged lunawarp.lab.Staged
function staging.share(staged)
  if staged.problem or staged.is_shared or native.protections().landlock then return end
  local RANDOM_BYTES = 16
  local random <close> = assert(io.open("/dev/urandom", "rb"))
  local outer = folders.temporary()
  local path = outer.path .. "/" .. native.digest(random:read(RANDOM_BYTES))
  local private <close> = staged.folder
  assert(os.rename(private.path, path))
  staged.is_shared = true
  staged.folder = setmetatable({ path = path }, { __close = function() local _ <close> = outer end })
  folders.list(path, function(relative)
    native.set_mode(path .. "/" .. relative, "755")
    return true
  end)
  native.set_mode(path, "755")
  native.set_mode(outer.path, "711")
end

return staging
