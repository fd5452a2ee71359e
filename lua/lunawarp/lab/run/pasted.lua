-- Source that was copied out of a notebook, and documents that are handed in instead of source.
local native = require "lunawarp.native"

local pasted = {}

local DOCUMENTS = {
  { "^%%PDF%-", "a PDF" }, { "^{\\rtf", "a rich text document" }, { "^\xD0\xCF\x11\xE0", "a Word document" },
  { "^\x89PNG", "a picture" }, { "^\xFF\xD8\xFF", "a picture" }, { "^<!DOCTYPE html", "a web page" },
}

---@param name string
---@param contents string
---@return string? problem if it is a document
function pasted.refuse_document(name, contents)
  local REMEDY = "not source code; hand in the source file itself, as plain text"
  if name == "word/document.xml" then return "the submission is a Word document, " .. REMEDY end
  if name:lower():find "%.py$" and (contents:find "\n# %%%%source " or contents:find "%.run_cell_magic%(") then
    return name .. " is a notebook that was exported as Python; hand in the .ipynb file itself"
  end
  for _, document in ipairs(DOCUMENTS) do
    if contents:find(document[1]) then return ("%s is %s, %s"):format(name, document[2], REMEDY) end
  end
end

---Without a first line such as `%%writefile a.cu` or `%%cuda`. It is left empty, so the lines keep their numbers.
---@param contents string
---@return string
function pasted.without_magic(contents)
  local blanks, rest = native.decode_text(contents):match "^(%s*)%%%%%a[^\r\n]*(.*)"
  return blanks and blanks .. rest or contents
end

return pasted
