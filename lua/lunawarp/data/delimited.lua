-- Tables of numbers in .csv and .tsv files, as people and spreadsheets save them.
--
-- Such a file does not say what its delimiter and decimal mark are, or where its numbers begin, so those are worked
-- out. The rule is that no value may be lost or changed in silence: where a file can be read in two ways, the error
-- names the option that decides.
--
-- The first rows, while they have more words than numbers, are headings. The row after them fixes the table's width,
-- and from there on every cell must be a number. Rows pass through one at a time, and their numbers are packed into
-- buffers as they come, so reading takes a small multiple of the file's size.
local arrays = require "lunawarp.data.arrays"
local csv = require "lunawarp.util.csv"
local errors = require "lunawarp.util.errors"
local text = require "lunawarp.data.text"

local delimited = {}

local OTHER_MARK = { ["."] = ",", [","] = "." }
local BLANKS = " " -- as a delimiter, any run of them
local NO_VALUE = { none = true, null = true, na = true, ["n/a"] = true, nv = true, ["true"] = true, ["false"] = true }

---@class lunawarp.TableRow
---@field [integer] string the cells, trimmed, without empty ones at the end
---@field line integer
---@field width integer with those

---@alias lunawarp.TableRows fun(): lunawarp.TableRow?

-- Cells

---Whether digits are grouped in threes by the mark, as in 1,234,567.
---@param digits string
---@param mark string
---@return boolean
local function is_grouped(digits, mark)
  local groups = digits:match "^[-+]?[1-9]%d?%d?(%D.*)$"
  return groups ~= nil and groups:gsub("%" .. mark .. "%d%d%d", "") == ""
end

---@param cell string
---@param decimal string
---@return number?
---@return string? word as `text.number` gives it
local function read_number(cell, decimal)
  if not cell:find(decimal == "." and "[, ']" or "[., ']") then return text.number(cell) end
  local whole, fraction = cell:match("^([^" .. decimal .. "]*)(.*)$")
  local mark = whole:match "[., ']"
  if mark and not is_grouped(whole, mark) then return nil end
  return text.number(whole:gsub("[., ']", "") .. fraction:gsub("^,", "."))
end

---@param cell string
---@return boolean
local function is_number(cell)
  return (read_number(cell, ".") or read_number(cell, ",")) ~= nil
end

---Whether the text starts with a spreadsheet's error in any language, such as #DIV/0!, #N/D, #値! or ####.
---@param cell string
---@return boolean
local function is_spreadsheet_error(cell)
  local word, rest = cell:match "^#([^,;|%s]+)(.*)"
  if not word or word:find "%l" then return false end
  if rest:find "^ [!?]" then return true end -- as French spaces them
  if word:find "[!?]$" or word:find "^%D+/%S" then return true end
  local is_sentence = rest:find "^ +%S" and not rest:find "^ +[-+]?[.%d#]"
  return not is_sentence and (word:find "^#+$" or word:find "^%u." or word:find "^%D+%u") ~= nil
end

---Whether it stands where a number is lacking.
---@param cell string
---@return boolean
local function is_missing_value(cell)
  return NO_VALUE[cell:lower()] or is_spreadsheet_error(cell) or cell:find "^Err:%d+$" ~= nil
end

---Whether it could be a column's name, and is not more likely a value that cannot be read, as `1.5 mm` or `-` is.
---@param cell string
---@return boolean
local function is_name(cell)
  local is_mistyped = cell:find "^[-+<>~$(]?[.,]?%d" or cell:find "^[-+]?[Ool][.,]%d+$"
  return not (is_number(cell) or is_missing_value(cell) or cell:find "^[-+.,?]*$" or is_mistyped)
end

-- Rows

---@param line string
---@return boolean
local function is_comment(line)
  local start = line:match "^[ \t]*(#.*)"
  return start ~= nil and not is_spreadsheet_error(start)
end

---Goes by the last line that has a digit, since titles may hold anything.
---@param content string
---@param format string
---@return string
local function guess_delimiter(content, format)
  local LAST_BYTES = 1 << 20
  local sample = ""
  for line in content:sub(-LAST_BYTES):gmatch "[^\r\n]+" do
    if line:find "%d" and not line:find "^%s*#" then sample = line end
  end
  sample = sample:gsub('"[^"]*"', "0"):gsub("\u{2212}", "-")
  for _, delimiter in ipairs { ";", "\t", "|" } do
    if sample:find(delimiter, 1, true) then return delimiter end
  end
  if format == "csv" and sample:find "," then return "," end
  if sample:find "%d +[-+.%d]" then return BLANKS end
  return format == "tsv" and "\t" or ","
end

---@param parsed lunawarp.csv.Row
---@param delimiter string
---@return lunawarp.TableRow
local function tidy(parsed, delimiter)
  local row, count = { line = parsed.line, width = 0 }, 0
  for _, cell in ipairs(parsed.cells) do
    if cell:find "[%s\128-\255]" then cell = text.plain(cell):match "%S.*%f[%s%z]" or "" end
    if cell ~= "" or delimiter ~= BLANKS then
      count = count + 1
      row[count] = cell
    end
  end
  row.width = count
  while row[count] == "" do
    row[count], count = nil, count - 1
  end
  return row
end

---Leaves out comments, and the first `skip` lines.
---@param content string
---@param delimiter string
---@param skip number
---@return lunawarp.TableRows
local function rows_of(content, delimiter, skip)
  local next_parsed = csv.rows(content, delimiter, is_comment)
  return function()
    for parsed in next_parsed do
      local row = tidy(parsed, delimiter)
      local may_be_comment = parsed.raw[1]:find "^%s*#" or parsed.raw[1] == ""
      if row.line > skip and not (may_be_comment and is_comment(table.concat(parsed.raw, delimiter))) then
        return row
      end
    end
  end
end

---A comment that is spelled like a spreadsheet's error, such as a rule of #s. Only in a single column could it be one.
---@param row lunawarp.TableRow
---@return boolean
local function is_banner(row)
  return row.width == 1 and is_spreadsheet_error(row[1] or "")
end

---Titles and headers have more words than numbers. A row with a mistake in it does not, and so is not passed over.
---@param row lunawarp.TableRow
---@return boolean
local function is_heading(row)
  local numbers, words = 0, 0
  for _, cell in ipairs(row) do
    if is_number(cell) then
      numbers = numbers + 1
    elseif cell ~= "" and not is_missing_value(cell) and not cell:find "^[-+]?[%d.,]+%S?%S?$" then
      words = words + 1
    end
  end
  return words > numbers or is_banner(row)
end

---@param next_row lunawarp.TableRows
---@return lunawarp.TableRow first of numbers
---@return lunawarp.TableRow? header the last heading
local function pass_headings(next_row)
  local header
  for row in next_row do
    if row[1] and not is_heading(row) then return row, header end
    if row[1] then header = row end
  end
  return errors.raise "it has no row of numbers" --[[@as any]]
end

---Looks for a cell that only one decimal mark can explain. Without one, 1.234 and 1,234 go by the delimiter's custom.
---@param next_row lunawarp.TableRows
---@param delimiter string
---@return string
local function find_decimal(next_row, delimiter)
  local customary = delimiter == ";" and "," or "."
  local doubtful_cell, doubtful_line
  local row = pass_headings(next_row) --[[@as lunawarp.TableRow?]]
  while row do
    for _, cell in ipairs(row) do
      if cell:find "[.,]" then
        local with_point, with_comma = read_number(cell, "."), read_number(cell, ",")
        if with_point and not with_comma then return "." end
        if with_comma and not with_point then return "," end
        if with_point and not doubtful_cell and cell:find(OTHER_MARK[customary], 1, true) then
          doubtful_cell, doubtful_line = cell, row.line
        end
      end
    end
    row = next_row()
  end
  if doubtful_cell then
    errors.raise('line %d: the mark in %s may be a decimal one, or may group thousands; give {decimal = "."} or ","',
      doubtful_line, text.quoted(doubtful_cell))
  end
  return customary
end

-- Files that can be read in two ways

---pandas numbers the columns that have no names. Above whole numbers in even steps, such a row belongs to the pattern.
---@param first string[]
---@param second string[]
---@return boolean
local function may_be_column_numbers(first, second)
  if #first < 2 or #second ~= #first then return false end
  for column, cell in ipairs(first) do
    if cell ~= tostring(column - 1) then return false end
  end
  local step
  for column, cell in ipairs(second) do
    if not cell:find "^%-?%d+$" then return true end
    local difference = column > 1 and tonumber(cell) - tonumber(second[column - 1]) or nil
    if step and difference ~= step then return true end
    step = difference
  end
  return false
end

---@param header lunawarp.TableRow
local function refuse_row_numbers(header)
  errors.raise("line %d: the first column has no name, and may only number the rows, as pandas does without " ..
    "index=False; to read it too, give {skip = %d}", header.line, header.line)
end

---Refuses a last heading that may be a row of values, or that says that the rows below are not what they seem.
---@param header lunawarp.TableRow
---@param first lunawarp.TableRow
---@param delimiter string
local function check_header(header, first, delimiter)
  local remedy = ("if it is a heading, give {skip = %d}"):format(first.line - 1)
  local has_name, unreadable = false, nil
  for _, cell in ipairs(header) do
    has_name = has_name or is_name(cell)
    if not unreadable and cell ~= "" and not is_number(cell) then unreadable = cell end
  end
  if #header == #first and not has_name then
    errors.raise("line %d: %s is not a number; %s", header.line, text.quoted(unreadable --[[@as string]]), remedy)
  end
  if header.line + 1 < first.line or delimiter == BLANKS then return end
  if #header > 1 and header.width < #first then
    errors.raise("line %d names %d columns, but line %d has %d values; %s all the same", header.line, #header,
      first.line, #first, remedy)
  end
  if header[1] == "" and first[1] == "0" and #header == #first then refuse_row_numbers(header) end
end

---Refuses a table whose every row is also one number: 1,5 with a decimal comma, or 1 234 with grouped thousands.
---Two columns of whole numbers are common, so commas also need a header of one cell, or a zero as in 1,05.
---@param next_row lunawarp.TableRows
---@param delimiter string
local function check_not_one_column(next_row, delimiter)
  local first, header = pass_headings(next_row)
  local is_likely = delimiter == BLANKS or header and header.width == 1 and header.line + 1 == first.line
  local row = first --[[@as lunawarp.TableRow?]]
  while row do
    if row[1] and (#row == 1 or not is_number(table.concat(row, delimiter))) then return end
    is_likely = is_likely or (row[2] or ""):find "^0%d" ~= nil
    row = next_row()
  end
  if not is_likely then return end
  errors.raise('line %d: %s may be one number or %d; give {delimiter = ";"} for one column%s, or {delimiter = "%s"}',
    first.line, text.quoted(table.concat(first, delimiter)), #first,
    delimiter == "," and ' (and {decimal = "."} if commas group thousands)' or "", delimiter)
end

-- The table

---@param row lunawarp.TableRow
---@param column integer
local function refuse_cell(row, column)
  local problem = row[column] == "" and "the cell is empty" or text.quoted(row[column]) .. " is not a number"
  errors.raise("line %d, column %d: %s", row.line, column, problem)
end

---@param row lunawarp.TableRow
---@param first lunawarp.TableRow
---@param delimiter string
local function refuse_ragged(row, first, delimiter)
  local hint = ""
  if delimiter == "," and math.max(#row, #first) == 2 then
    hint = '; if the commas are decimal ones, give {delimiter = ";"}'
  end
  errors.raise("the rows are ragged: line %d has %d value%s, but line %d has %d%s", row.line, #row,
    #row == 1 and "" or "s", first.line, #first, hint)
end

---@param next_row lunawarp.TableRows
---@param delimiter string
---@param decimal string
---@param options lunawarp.ReadOptions
---@param text_bytes integer
---@return lunawarp.Buffer
local function read_table(next_row, delimiter, decimal, options, text_bytes)
  local first, header = pass_headings(next_row)
  if header then check_header(header, first, delimiter) end
  local margin = 0 -- empty columns at the left
  while first[margin + 1] == "" do
    margin = margin + 1
  end
  local values, count, empty_line = arrays.collector(options.type or "float", text_bytes), 0, nil

  ---@param row lunawarp.TableRow
  local function take(row)
    if empty_line then
      errors.raise("line %d is empty, so a value may be missing; to pass over such rows, give {skip_empty = true}",
        empty_line)
    end
    if count == 1 and margin == 1 and first[2] == "0" and row[1] == "0" then refuse_row_numbers(first) end
    for column = 1, math.min(margin, #row) do
      if row[column] ~= "" then refuse_cell(first, column) end
    end
    for column = margin + 1, #row do
      local value, word = read_number(row[column], decimal)
      values:add(value or refuse_cell(row, column) --[[@as number]], row.line, word)
    end
    if #row ~= #first then refuse_ragged(row, first, delimiter) end
    count = count + 1
    if count == 2 and not header and not options.skip and may_be_column_numbers(first, row) then
      errors.raise("line %d may be a header that numbers the columns; give {skip = %d} if it is, or {skip = 0}",
        first.line, first.line)
    end
  end

  take(first)
  for row in next_row do
    if not row[1] then
      -- With an empty cell for each column, it is how missing values are saved. Any other only makes room.
      if row.width == #first and not options.skip_empty then empty_line = empty_line or row.line end
    elseif #first == 1 or not is_banner(row) then
      take(row)
    end
  end
  local width = #first - margin
  return values:finish(width > 1 and { count, width } or { count })
end

---@param bytes string
---@param options lunawarp.ReadOptions
---@param format string
---@return lunawarp.Buffer
function delimited.decode(bytes, options, format)
  if bytes:find "^PK\3\4" then errors.raise "it is a spreadsheet's own file; save it as CSV" end
  if options.decimal and not OTHER_MARK[options.decimal] then errors.raise 'decimal must be "." or ","' end
  local content = text.decode(bytes)
  local declared = csv.declared_delimiter(content)
  local given = options.delimiter or declared
  local delimiter = given or guess_delimiter(content, format)
  if not delimiter:find '^[^%w"\r\n\128-\255]$' then
    errors.raise("%s cannot be a delimiter", text.quoted(delimiter))
  end
  local skip = math.max(options.skip or 0, declared and 1 or 0)
  local function rows() return rows_of(content, delimiter, skip) end

  if not given and (delimiter == "," or delimiter == BLANKS) then check_not_one_column(rows(), delimiter) end
  local may_have_marks = content:find(delimiter == "," and '[."]' or "[.,]")
  local decimal = options.decimal or may_have_marks and find_decimal(rows(), delimiter) or "."
  return read_table(rows(), delimiter, decimal, options, #content)
end

---A first row that could be taken for a header starts with +0, so that what we write can always be read.
---@param numbers lunawarp.Buffer
---@param format string
---@return string
function delimited.encode(numbers, format)
  local delimiter = format == "tsv" and "\t" or ","
  local content = arrays.lines(numbers, delimiter)
  local next_row = csv.rows(content, delimiter)
  local first, second = next_row(), next_row()
  if first and second and may_be_column_numbers(first.cells, second.cells) then return "+" .. content end
  return content
end

return delimited
