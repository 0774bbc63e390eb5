-- Checks each line of a server's log against several rules. A rule that fails raises an error, and
-- so does each reader that a word does not fit.
local log = ...

---@type [string, string][]
local SHAPES = {
    { "time", "^%d%d:%d%d:%d%d$" },
    { "address", "^%d+%.%d+%.%d+%.%d+$" },
    { "duration", "^%d+ms$" },
    { "number", "^%d+$" },
}

---@param word string
---@param pattern string
local function expect(word, pattern)
    if not word:find(pattern) then
        error("no match", 0)
    end
end

---@param word string
---@return string
local function classify(word)
    for _, shape in ipairs(SHAPES) do
        if pcall(expect, word, shape[2]) then
            return shape[1]
        end
    end
    return "text"
end

---@type table<string, integer>
local counts = {}

---@param name string
local function count(name)
    counts[name] = (counts[name] or 0) + 1
end

---@param line string
local function check(line)
    -- The error leaves through `gsub`, and so through frames of C as well as Lua's.
    local _ = line:gsub("%S+", function(word)
        local kind = classify(word)
        count(kind)
        if kind == "number" and tonumber(word) >= 400 then
            error("status " .. word, 0)
        elseif kind == "duration" then
            error(#word > 5 and "slow" or "quick", 0)
        end
    end)
end

for line in log:gmatch("[^\n]+") do
    local is_whole, cause = pcall(check, line)
    count(is_whole and "unfinished" or tostring(cause))
end

local lines = {}
for name, total in pairs(counts) do
    lines[#lines + 1] = name .. ": " .. total
end
table.sort(lines)
return table.concat(lines, "\n")
