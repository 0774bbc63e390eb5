-- Indexes the text that it is called with, and returns a report.
-- It uses patterns, tables, closures, methods, sorting and integer loops.

---@type string
local text = ...

---@class Index
---@field words string[] Each word once.
---@field places table<string, integer[]> The sentences that hold each word.
local Index = {}
Index.__index = Index

---@param prose string
---@return Index
function Index.of(prose)
    local index = setmetatable({ words = {}, places = {} }, Index)
    local number = 0
    for sentence in prose:lower():gmatch("[^.]+") do
        number = number + 1
        for word in sentence:gmatch("%a+") do
            index:add(word, number)
        end
    end
    table.sort(index.words, function(a, b)
        local lead = #index.places[a] - #index.places[b]
        return lead > 0 or (lead == 0 and a < b)
    end)
    return index
end

---@param word string
---@param sentence integer
function Index:add(word, sentence)
    local places = self.places[word]
    if not places then
        self.places[word] = { sentence }
        self.words[#self.words + 1] = word
    elseif places[#places] ~= sentence then
        places[#places + 1] = sentence
    end
end

---How many sentences hold both words.
---@param first string
---@param second string
---@return integer
function Index:together(first, second)
    local a, b = self.places[first], self.places[second]
    local i, j, count = 1, 1, 0
    while a[i] and b[j] do
        local gap = a[i] - b[j]
        count = count + (gap == 0 and 1 or 0)
        i, j = i + (gap <= 0 and 1 or 0), j + (gap >= 0 and 1 or 0)
    end
    return count
end

---Levenshtein's distance.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
    ---@type table<integer, integer>
    local row = {}
    for j = 0, #b do
        row[j] = j
    end
    for i = 1, #a do
        local corner, letter = row[0], a:byte(i)
        row[0] = i
        for j = 1, #b do
            local swap = corner + (letter == b:byte(j) and 0 or 1)
            corner = row[j]
            row[j] = math.min(swap, corner + 1, row[j - 1] + 1)
        end
    end
    return row[#b]
end

---@param prose string
---@return integer
local function checksum(prose)
    local sum = 0
    for i = 1, #prose do
        sum = (sum * 31 + prose:byte(i)) & 0xffffffff
    end
    return sum
end

local index = Index.of(text)
local words, lines = index.words, {}
for rank = 1, #words // 100 do
    local common, rare = words[rank], words[#words + 1 - rank]
    local shared, nearest, least = 0, "", #rare + 1
    for other = 1, 30 do
        shared = shared + index:together(common, words[other])
        local edits = distance(rare, words[rank + other])
        if edits < least then
            nearest, least = words[rank + other], edits
        end
    end
    lines[rank] = ("%s meets %d; %s is %d from %s"):format(common, shared, rare, least, nearest)
end
local report = table.concat(lines, "\n") .. table.concat(words, " "):gsub("%f[%a]%a", string.upper)
return ("%d words, the commonest %q, checksum %08x"):format(#words, words[1], checksum(report))
