-- gpu.chart: figures as a table for the terminal, with a bar for each row.
local errors = require "lunawarp.util.errors"
local show = require "lunawarp.util.show"

local chart = {}

local BAR_WIDTH = 30
local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

---@class lunawarp.ChartContents
---@field headings string[]
---@field rows table[]
---@field drawn integer? the column that has bars

---@type table<lunawarp.Chart, lunawarp.ChartContents>
local contents_of = setmetatable({}, { __mode = "k" })

---Integers in full, and other numbers to three digits or the nearest whole number.
---@param cell any
---@return string
local function cell_text(cell)
  if math.type(cell) == "integer" then return show.count(cell) end
  if math.type(cell) ~= "float" then return cell == nil and "" or tostring(cell) end
  local whole = math.abs(cell) >= 99.95 and math.tointeger((cell + 0.5) // 1)
  return whole and show.count(whole) or ("%#.3g"):format(cell)
end

---@param cell any
---@return number length 0 for what cannot be drawn
local function length_of(cell)
  return math.type(cell) and cell > 0 and cell < math.huge and cell or 0
end

---@param share number from 0 to 1; any above 0 leaves a mark
---@return string
local function bar_text(share)
  local eighths = share > 0 and math.max(1, math.floor(share * BAR_WIDTH * 8 + 0.5)) or 0
  return ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8]
end

---@param self lunawarp.Chart
---@param ... any
---@return lunawarp.Chart self
local function add(self, ...)
  local contents, row = contents_of[self], table.pack(...)
  if not contents then errors.raise "call this method with a colon, as in chart:add(...)" end
  if row.n ~= #contents.headings then
    local headings = table.concat(contents.headings, ", ")
    errors.raise("a row needs a cell for each heading (%s), but this has %d", headings, row.n)
  end
  for column = 1, row.n do
    if not math.type(row[column]) then row[column] = cell_text(row[column]) end -- as it is now, even this chart
  end
  contents.rows[#contents.rows + 1] = row
  return self
end

---@class lunawarp.ChartLayout
---@field headings string[]
---@field rows string[][]
---@field alignment ("l"|"r")[] by column
---@field shares number[] by row, of the longest bar; empty if there are no bars

---@param value any
---@return lunawarp.ChartLayout? layout nil unless it is a chart
function chart.layout(value)
  local contents = contents_of[value]
  if not contents then return nil end
  local longest, alignment = 0, {}
  for _, row in ipairs(contents.rows) do
    longest = math.max(longest, length_of(row[contents.drawn]))
  end
  local rows, shares = {}, {}
  for position, row in ipairs(contents.rows) do
    local cells = {}
    for column = 1, row.n do
      cells[column] = cell_text(row[column])
      alignment[column] = math.type(row[column]) and "r" or alignment[column] or "l"
    end
    rows[position] = cells
    if longest > 0 then shares[position] = length_of(row[contents.drawn]) / longest end
  end
  return { headings = contents.headings, rows = rows, alignment = alignment, shares = shares }
end

---@param self lunawarp.Chart
---@return string
local function render(self)
  local layout = assert(chart.layout(self))
  for position, share in ipairs(layout.shares) do
    table.insert(layout.rows[position], bar_text(share))
  end
  table.insert(layout.rows, 1, layout.headings)
  return show.columns(layout.rows, table.concat(layout.alignment))
end

local metatable = { __index = { add = add }, __tostring = render }

---@param columns lunawarp.ChartOptions
---@return lunawarp.Chart
function chart.new(columns)
  errors.check_type(columns, "table", "the list of headings")
  local types, headings, positions = { bar = "string or boolean" }, {}, {}
  for position, heading in ipairs(columns) do
    errors.check_type(heading, "string", "each heading")
    types[position], headings[position], positions[heading] = "string", heading, position
  end
  errors.check_options(columns, types)
  if #headings == 0 then errors.raise 'a chart needs headings, as in gpu.chart { "block", "ms" }' end

  local drawn = columns.bar ~= false and #headings or nil
  if type(columns.bar) == "string" then
    drawn = positions[columns.bar]
    if not drawn then errors.raise("there is no heading '%s'%s", columns.bar, errors.hint(columns.bar, headings)) end
  end
  local made = setmetatable({}, metatable)
  contents_of[made] = { headings = headings, rows = {}, drawn = drawn }
  return made
end

return chart
