-- Reads a submission into memory. Nothing is ever unpacked to disk under a name that a student chose.
local errors = require "lunawarp.util.errors"
local listing = require "lunawarp.grade.intake.listing"
local native = require "lunawarp.native"
local words = require "lunawarp.grade.words"

local unpacking = {}

local MEBIBYTE = 1 << 20
local MOST_FILES, MOST_BYTES, LONGEST_NAME = 2000, 64 * MEBIBYTE, 255
local OBJECTIONS = {
  link = "is a link; hand in the file itself",
  special = "is not a plain file",
}
local ARCHIVES = { tar = true, tgz = true, gz = true, bz2 = true, xz = true, zst = true, ["7z"] = true, rar = true }

---@class lunawarp.grade.Refusal
---@field status "failed"|"error" the student's fault, or ours
---@field message string

---@class lunawarp.grade.Budget what the submission may still take
---@field files integer
---@field bytes integer

---@param format string
---@param ... any
local function refuse(format, ...)
  error({ status = "failed", message = "the submission was refused: " .. format:format(...) })
end

---@param item lunawarp.grade.Item
---@param budget lunawarp.grade.Budget
local function admit(item, budget)
  local name = words.printable(item.name:sub(1, LONGEST_NAME))
  if listing.climbs_out(item.name) then refuse("the path '%s' leads out of it", name) end
  if OBJECTIONS[item.kind] then refuse("'%s' %s", name, OBJECTIONS[item.kind]) end
  if #item.name > LONGEST_NAME then refuse("the path '%s...' is longer than %d bytes", name, LONGEST_NAME) end
  budget.files = budget.files - 1
  if budget.files < 0 then refuse("it has more than %d files; hand in only your sources", MOST_FILES) end
  if item.size > budget.bytes then
    local remedy = name:lower():find "%.ipynb$" and "clear the notebook's outputs" or "hand in only your sources"
    refuse("with '%s' it is larger than %d MiB, unpacked; %s", name, MOST_BYTES // MEBIBYTE, remedy)
  end
end

---@param item lunawarp.grade.Item
---@return string
local function read_from_disk(item)
  local file <close>, problem = io.open(item.path, "rb")
  local contents, read_problem = nil, nil
  if file then contents, read_problem = file:read(item.size) end
  if not file or read_problem then
    error({ status = "error", message = "cannot read " .. (problem or item.path .. ": " .. read_problem) })
  end
  return contents or ""
end

---@param items lunawarp.grade.Item[]
---@param zip lunawarp.Zip?
---@param budget lunawarp.grade.Budget
---@return table<string, string> files
local function read_items(items, zip, budget)
  local files = {}
  for _, item in ipairs(items) do
    admit(item, budget)
    local contents, problem
    if zip then contents, problem = zip:read(item.position, budget.bytes) else contents = read_from_disk(item) end
    if not contents then refuse("cannot unpack '%s': %s", words.printable(item.name), problem) end
    budget.bytes = budget.bytes - #contents
    local parts = {}
    for part in item.name:gmatch "[^/]+" do
      parts[#parts + 1] = part ~= "." and part or nil
    end
    if parts[1] then files[table.concat(parts, "/")] = contents end
  end
  return files
end

---@param files table<string, string>
---@param expected string[]
---@param pattern string takes the part of a path that is compared
---@return boolean
local function has_expected(files, expected, pattern)
  for name in pairs(files) do
    for _, wanted in ipairs(expected) do
      if name:lower():match(pattern) == wanted:lower():match(pattern) then return true end
    end
  end
  return false
end

---Replaces each zip by what it holds, once: a zip inside a zip stays as it is.
---@param files table<string, string>
---@param budget lunawarp.grade.Budget
local function open_zips(files, budget)
  local names = {}
  for name, contents in pairs(files) do
    local is_zip = name:lower():find "%.zip$" or (contents:find "^PK\3\4" and next(files, next(files)) == nil)
    names[#names + 1] = is_zip and name or nil
  end
  table.sort(names)
  for _, name in ipairs(names) do
    local zip <close>, problem = native.decode_zip(files[name])
    if not zip then refuse("cannot open the zip '%s': %s", words.printable(name), problem) end
    ---@cast zip lunawarp.Zip
    budget.files, budget.bytes, files[name] = budget.files + 1, budget.bytes + #files[name], nil
    for inner_name, contents in pairs(read_items(listing.zip(zip, MOST_FILES), zip, budget)) do
      files[inner_name] = files[inner_name] or contents
    end
  end
end

---For a submission without source: it may well be inside, and the instructor can unpack it.
---@param files table<string, string>
local function refuse_closed_archives(files)
  for _, name in ipairs(errors.names_of(files)) do
    local extension = name:lower():match "%.(%w+)$"
    if extension == "zip" or ARCHIVES[extension] then
      refuse("'%s' is %s; hand in one zip, or the files themselves", words.printable(name),
        extension == "zip" and "a zip inside a zip" or "an archive, but not a zip")
    end
  end
end

---The file nearest the top is the one that is graded. Between two that are equally near, that would be a guess.
---@param files table<string, string>
---@param wanted string
local function refuse_rivals(files, wanted)
  local nearest, least_depth, rival = nil, math.huge, nil
  for _, name in ipairs(errors.names_of(files)) do
    local depth = select(2, name:gsub("/", ""))
    if name:lower() == wanted:lower() then return end
    if name:lower():match "[^/]*$" == wanted:lower():match "[^/]*$" then
      if depth < least_depth then nearest, least_depth, rival = name, depth, nil end
      if depth == least_depth and files[name] ~= files[nearest] then rival = name end
    end
  end
  if rival then
    refuse("it has both '%s' and '%s', which differ; hand in only the one to grade",
      words.printable(nearest --[[@as string]]), words.printable(rival))
  end
end

---@param files table<string, string>
---@return table<string, string>? inner nil unless one folder holds them all
local function unwrap(files)
  local folder, inner = (next(files) or ""):match "^[^/]+/", {}
  for name, contents in pairs(files) do
    if not folder or name:sub(1, #folder) ~= folder then return nil end
    inner[name:sub(#folder + 1)] = contents
  end
  return folder and inner
end

---A download is listed anew each time that it is opened, so the last one stays open.
local download = {} ---@type { path: string?, zip: lunawarp.Zip? }

---@param submission lunawarp.grade.Submission
---@param expected string[]
---@return table<string, string>
local function read_submission(submission, expected)
  local items, origin = submission.items, submission.origin
  if not items then
    local item = listing.item(origin, (origin:match "[^/]*$":gsub("^(%a):", "%1_")))
    items = item and { item } or listing.folder(origin, MOST_FILES)
  end
  if submission.zip ~= download.path then
    download = { path = submission.zip, zip = submission.zip and assert(native.open_zip(submission.zip)) }
  end
  local budget = { files = MOST_FILES, bytes = MOST_BYTES }
  local files = read_items(items, download.zip, budget)
  local lone_name = next(files)
  local is_lone = lone_name and next(files, lone_name) == nil
  if is_lone or not has_expected(files, expected, "[^/]*$") then open_zips(files, budget) end
  if not has_expected(files, { ".ipynb", table.unpack(expected) }, "[^.]*$") then refuse_closed_archives(files) end
  while not has_expected(files, expected, ".*") do
    local inner = unwrap(files)
    if not inner then break end
    files = inner
  end
  for _, wanted in ipairs(expected) do
    refuse_rivals(files, wanted)
  end
  return files
end

---@param submission lunawarp.grade.Submission
---@param expected string[] the names of the files that the exercise asks for
---@return table<string, string>? files contents by relative path
---@return lunawarp.grade.Refusal?
function unpacking.read(submission, expected)
  local ok, outcome = pcall(read_submission, submission, expected)
  if ok then return outcome end
  if type(outcome) ~= "table" then error(outcome, 0) end
  return nil, outcome
end

---The same for the same files, however they were packed.
---@param files table<string, string>
---@return string
function unpacking.digest(files)
  local lines = {}
  for name, contents in pairs(files) do
    lines[#lines + 1] = native.digest(name) .. native.digest(contents)
  end
  table.sort(lines)
  return native.digest(table.concat(lines))
end

return unpacking
