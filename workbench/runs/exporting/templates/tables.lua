-- A pandoc filter that sizes each column to its text. Left alone, Word makes all equal, and LaTeX never wraps one.
local LINE = 85 -- characters

function Table(table_)
  local simple = pandoc.utils.to_simple_table(table_)
  local lengths, total = {}, 0
  for _, row in ipairs({ simple.headers, table.unpack(simple.rows) }) do
    for column, entry in ipairs(row) do
      local length = math.min(utf8.len(pandoc.utils.stringify(entry)), 50) + 5
      lengths[column] = math.max(lengths[column] or 0, length)
    end
  end
  for _, length in ipairs(lengths) do
    total = total + length
  end
  if FORMAT == "latex" and total <= LINE then
    return nil
  end
  local widths = {}
  for column, length in ipairs(lengths) do
    widths[column] = length / math.max(total, 70)
  end
  simple.widths = widths
  return pandoc.utils.from_simple_table(simple)
end
