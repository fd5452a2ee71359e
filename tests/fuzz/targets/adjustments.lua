-- An input is a line for --late, a line for --due, and then the sheet. It must be refused with a clear message, or give
-- each student a mark that the listed changes add up to, and that adjusting again does not change.
local Adjuster = require "lunawarp.grade.adjust"
local lateness = require "lunawarp.grade.adjust.lateness"
local paths = require "lunawarp.util.paths"
local require_clear = require "require_clear"
local times = require "lunawarp.grade.adjust.times"
local words = require "lunawarp.grade.words"

local HEADING = { from = "moodle", manual = { { name = "report", points = 5 } } }
local STUDENTS = { { id = "1234", name = "A" }, { id = "1235", name = "B", late = true }, { id = "c@example.org" } }
local CASES = { { name = "small", score = 3, max_score = 4 }, { name = "large", max_score = 6 } }
local GRADED = 3

local sheet
function paths.read() return sheet end
function words.note() end

local function check_mark(adjuster, id)
  local record = { id = id, cases = CASES, score = GRADED, max_score = 10, ungraded = 6 }
  adjuster:apply(record)
  local score, sum = record.score, GRADED
  assert(score >= 0 and score < math.huge, "the mark is " .. score)
  assert(record.max_score == 15 and record.ungraded >= 0 and record.ungraded <= 11, "the totals are wrong")
  for _, change in ipairs(record.adjustments or {}) do
    sum = sum + (change.points or 0)
  end
  assert(math.abs(sum - score) < 0.01, ("the changes add up to %s, but the mark is %s"):format(sum, score))
  if not record.adjustments then return end
  adjuster:apply(record)
  assert(record.score == score, "an adjustment counted twice")
end

return function(input)
  local late, due
  late, due, sheet = input:match "^([^\n]*)\n([^\n]*)\n(.*)$"
  if not sheet then return end
  local options = { adjust = "sheet.csv", late = lateness.parse_rule(late), due = times.parse(due) }
  local ok, adjuster = pcall(Adjuster.new, options, HEADING, STUDENTS, CASES)
  if not ok then return require_clear(adjuster.wrong_usage or adjuster) end
  for _, student in ipairs(STUDENTS) do
    check_mark(adjuster, student.id)
  end
end
