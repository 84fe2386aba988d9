-- A mix of what Lua programs do. Each part returns a number, and the sum is printed.
local rounds, with_longjmp = ...
math.randomseed(1)

local function trees()
    local function grow(depth)
        return depth == 0 and {} or { grow(depth - 1), grow(depth - 1) }
    end
    local function size(tree)
        return tree[1] and 1 + size(tree[1]) + size(tree[2]) or 1
    end
    return size(grow(11))
end

local function words()
    local text, seen, distinct = {}, {}, 0
    for i = 1, 2000 do
        text[i] = string.format("%s%x", string.rep(string.char(97 + i % 26), 1 + i % 5), math.random(200))
    end
    local joined = table.concat(text, " "):gsub("(%a)(%d)", "%2%1")
    for word in joined:gmatch("%S+") do
        if not seen[word:upper()] then distinct = distinct + 1 end
        seen[word:upper()] = true
    end
    return distinct
end

local function sorting()
    local people = {}
    for i = 1, 600 do table.insert(people, { id = i, age = math.random(100) }) end
    table.sort(people, function(a, b) return a.age < b.age or a.age == b.age and a.id < b.id end)
    return people[1].age
end

local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector:scaled(by) return vector(self.x * by, self.y * by) end
function Vector:length() return math.sqrt(self.x ^ 2 + self.y ^ 2) end

local function orbit()
    local place, speed = vector(1, 0), vector(0, 1)
    for _ = 1, 1000 do
        speed = speed + place:scaled(-0.01 / place:length() ^ 3)
        place = place + speed:scaled(0.01)
    end
    return math.floor(place:length() * 100)
end

local function sieve()
    local composite, primes = {}, 0
    for n = 2, 20000 do
        if not composite[n] then
            primes = primes + 1
            for multiple = n * n, 20000, n do composite[multiple] = true end
        end
    end
    return primes
end

local function control()
    local sum = 0
    for n in coroutine.wrap(function() for i = 1, 500 do coroutine.yield(i) end end) do
        local ok, value = pcall(function() return n % 10 == 0 and error("tenth") or n end)
        sum = sum + (ok and value or 0)
    end
    return sum
end

local function compiling()
    local sum = 0
    for i = 1, 50 do
        sum = sum + load("local s = 0 for k = 1, " .. i .. " do s = s + k * 2 end return s")()
    end
    return sum
end

local parts = { trees, words, sorting, orbit, sieve, compiling }
-- Yields and errors use longjmp, after which uftrace stops recording, so timed runs leave them out.
if with_longjmp then table.insert(parts, control) end

local total = 0
for _ = 1, tonumber(rounds) do
    for _, part in ipairs(parts) do
        total = total + part()
    end
end
print(total)
