-- What a cell shows besides text, by MIME type. The HTML takes its colours from the notebook's theme.
local base64 = require "lunawarp.util.base64"
local html = require "lunawarp.report.html"
local paths = require "lunawarp.util.paths"
local unicode = require "lunawarp.util.unicode"

local displays = {}

---@alias lunawarp.notebook.Display table<string, string>

local MOST_MEBIBYTES, WIDEST_LINE, LONGEST_TABLE = 8, 100, 64 << 10
local PICTURES = { png = true, ppm = true, pgm = true }
local NO_FORMULAS = 'class="tex2jax_ignore mathjax_ignore"' -- or what stands between two dollar signs would be one
local BAR = '<td style="width:16em"><div style="width:%.1f%%;height:1em;background:#4c84e8;border-radius:2px">' ..
  "</div></td>"
local FRAME_STYLE = "width:100%;height:720px;resize:vertical;box-sizing:border-box;border:1px solid #8886;" ..
  "border-radius:8px"

displays.NOTHING = { ["text/plain"] = "" }

---@param tag "th"|"td"
---@param cells string[]
---@param alignment string[]
---@return string
local function cells_html(tag, cells, alignment)
  local parts = {}
  for column, cell in ipairs(cells) do
    local side = alignment[column] == "r" and "right" or "left"
    parts[column] = ('<%s style="text-align:%s">%s</%s>'):format(tag, side, html.escape(cell), tag)
  end
  return table.concat(parts)
end

---@param layout lunawarp.ChartLayout
---@param text string the same for a terminal
---@return lunawarp.notebook.Display
function displays.chart(layout, text)
  local rows = {}
  for position, row in ipairs(layout.rows) do
    local bar = layout.shares[position] and BAR:format(100 * layout.shares[position]) or ""
    rows[position] = "<tr>" .. cells_html("td", row, layout.alignment) .. bar .. "</tr>"
  end
  local headings = cells_html("th", layout.headings, layout.alignment) .. (layout.shares[1] and "<th></th>" or "")
  return {
    ["text/plain"] = unicode.clean(text),
    ["text/html"] = ('<table %s style="margin-left:0"><thead><tr>%s</tr></thead><tbody>%s</tbody></table>')
      :format(NO_FORMULAS, headings, table.concat(rows, "\n")),
  }
end

---Whether the text has columns that a notebook would wrap.
---@param text string
---@return boolean
function displays.is_wide_table(text)
  if #text > LONGEST_TABLE or not text:find "\n" then return false end
  for line in text:gmatch "[^\n]+" do
    if unicode.length(line) > WIDEST_LINE and line:find "%S   +%S" then return true end
  end
  return false
end

---@param text string
---@return lunawarp.notebook.Display
function displays.wide_table(text)
  return {
    ["text/plain"] = unicode.clean(text),
    ["text/html"] = ('<pre %s style="margin:0 1ch;white-space:pre;overflow-x:auto;font-size:13px">%s</pre>')
      :format(NO_FORMULAS, html.escape(text)),
  }
end

---Its scripts run, but can reach nothing of the notebook.
---@param page string a whole document
---@return lunawarp.notebook.Display
function displays.page(page)
  return {
    ["text/plain"] = "[a report page; run the cell to see it]",
    ["text/html"] = ('<iframe sandbox="allow-scripts" title="Report" style="%s" srcdoc="%s"></iframe>')
      :format(FRAME_STYLE, html.escape(page)),
  }
end

---@param line string as a terminal would show it
---@return lunawarp.notebook.Display
function displays.progress(line)
  local percent = line:match "(%d+)%%"
  local bar = ('<progress max="100"%s></progress>'):format(percent and (' value="%s"'):format(percent) or "")
  return {
    ["text/plain"] = unicode.clean(line),
    ["text/html"] = ("<div %s>%s %s</div>"):format(NO_FORMULAS, bar, html.escape(line)),
  }
end

---@param png string
---@param name string
---@return lunawarp.notebook.Display
function displays.picture(png, name)
  if #png > MOST_MEBIBYTES << 20 then
    return { ["text/plain"] = ("[%s is not shown: it is over %d MiB]"):format(unicode.clean(name), MOST_MEBIBYTES) }
  end
  return { ["text/plain"] = ("[%s]"):format(unicode.clean(name)), ["image/png"] = base64.encode(png) }
end

---@param path string
---@return boolean
function displays.is_picture(path)
  return PICTURES[path:lower():match "%.(%w+)$"] or false
end

---Raises an error if it cannot be read.
---@param path string of a picture or a page
---@return lunawarp.notebook.Display
function displays.file(path)
  if not displays.is_picture(path) then
    local page, problem = paths.read_text(path, MOST_MEBIBYTES << 20)
    return displays.page(page or error("cannot read " .. problem, 0))
  end
  local data = require "lunawarp.data"
  local pixels = data.read(path, { memory = "host" }) -- also a PNG: a browser would not say what is wrong
  return displays.picture(data.encode(pixels, "png"), path)
end

return displays
