-- A pandoc filter that sizes each column to its text. Left alone, Word makes all equal, and LaTeX never wraps one.
local LINE = 85 -- characters

local WORD_LINE = 65 -- characters, at Word's size for text

local function small(text)
  local escaped = text:gsub("[&<>]", { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" })
  local run = '<w:r><w:rPr><w:sz w:val="17"/></w:rPr><w:t xml:space="preserve">%s</w:t></w:r>'
  return pandoc.RawInline("openxml", run:format(escaped))
end

-- A heading may wrap between its words.
local function length_of(entry, is_heading)
  local longest = 0
  for piece in pandoc.utils.stringify(entry):gmatch(is_heading and "[^ ]+" or ".+") do
    longest = math.max(longest, utf8.len(piece))
  end
  return math.min(longest, 50) + 5
end

function Table(table_)
  local simple = pandoc.utils.to_simple_table(table_)
  local lengths, whole, total, unwrapped = {}, {}, 0, 0
  for number, row in ipairs({ simple.headers, table.unpack(simple.rows) }) do
    for column, entry in ipairs(row) do
      lengths[column] = math.max(lengths[column] or 0, length_of(entry, number == 1))
      whole[column] = math.max(whole[column] or 0, length_of(entry, false))
    end
  end
  for column, length in ipairs(lengths) do
    total, unwrapped = total + length, unwrapped + whole[column]
  end
  if FORMAT == "latex" and unwrapped <= LINE then
    return nil
  end
  if unwrapped <= WORD_LINE then
    lengths, total = whole, unwrapped
  end
  local widths = {}
  for column, length in ipairs(lengths) do
    widths[column] = length / math.max(total, WORD_LINE)
  end
  simple.widths = widths
  local sized = pandoc.utils.from_simple_table(simple)
  if FORMAT ~= "docx" or total <= WORD_LINE then
    return sized
  end
  return pandoc.walk_block(sized, {
    Str = function(word) return small(word.text) end,
    Space = function() return small(" ") end,
  })
end
