"""The Lua that changes the catalogue, records a change, and undoes one.

A recorded change has, for each item and each field that it named, the value `before`, the value
`asked` for, and whether it only `fills` a blank. That holds even for a field that it left as it
was, since undoing an earlier change must not take away what this one asked for too.
"""

_SHARED = """
local entries, changes, revision, undone, record = unpack(KEYS, 1, 5)
local function read(key, item) return cjson.decode(redis.call('HGET', key, item) or '{}') end
local function write(key, item, fields)
    if next(fields) then
        redis.call('HSET', key, item, cjson.encode(fields))
    else
        redis.call('HDEL', key, item)
    end
end
local function after(step)
    if step.fills and step.before ~= nil then return step.before end
    return step.asked
end
local function publish(changed)
    if not next(changed) then return end
    local kept_ms = tonumber(ARGV[1])
    local oldest_ms = string.format('%d', redis.call('TIME')[1] * 1000 - kept_ms)
    redis.call('SET', revision, redis.call('XADD', changes, 'MINID', oldest_ms, '*',
        'after', redis.call('GET', revision) or '', 'entries', cjson.encode(changed)))
    redis.call('PEXPIRE', changes, kept_ms)
    for item, entry in pairs(changed) do write(entries, item, entry) end
end
"""

UPDATE = (
    _SHARED
    + """
local fills, most_items, is_dry, id = ARGV[3] == '0' or nil, tonumber(ARGV[4]), ARGV[5], ARGV[6]
if ARGV[7] and (redis.call('HGET', entries, ARGV[7]) or '') ~= ARGV[8] then return 'stale' end
if redis.call('SISMEMBER', undone, id) == 1 then return 'undone' end
local changed, recorded, count, new, emptied = {}, {}, 0, 0, 0
for item, fields in pairs(cjson.decode(ARGV[2])) do
    local entry, steps, differs = read(entries, item), read(record, item), false
    local is_new = not next(entry)
    for field, value in pairs(fields) do
        if value == cjson.null then value = nil end
        local step = {before = entry[field], asked = value, fills = fills}
        if after(step) ~= entry[field] then entry[field], differs = after(step), true end
        -- A request that is sent again must not hide what was there at first.
        if steps[field] then step.before = steps[field].before end
        steps[field] = step
    end
    recorded[item] = steps
    if differs then
        changed[item], count = entry, count + 1
        if is_new then new = new + 1 elseif not next(entry) then emptied = emptied + 1 end
    end
end
if count > 0 and redis.call('HLEN', entries) + new - emptied > most_items then return 'full' end
if is_dry == '0' then
    publish(changed)
    if id ~= '0' then
        for item, steps in pairs(recorded) do write(record, item, steps) end
    end
end
return {count, new}
"""
)

# The later changes' records follow the other keys, oldest first. Each is rewritten as if the
# undone change had never been made. A field that anything else has changed since is left alone.
UNDO = (
    "#!lua flags=allow-oom"
    + _SHARED
    + """
local changed = {}
for _, item in ipairs(cjson.decode(ARGV[2])) do
    local entry, later = read(entries, item), {}
    for at = 6, #KEYS do later[at] = read(KEYS[at], item) end
    for field, step in pairs(read(record, item)) do
        local old, new = after(step), step.before
        for at = 6, #KEYS do
            local following = later[at][field]
            if following then
                if following.before ~= old then new = old break end
                old, following.before = after(following), new
                new = after(following)
            end
        end
        if old ~= new and entry[field] == old then entry[field], changed[item] = new, entry end
    end
    for at = 6, #KEYS do write(KEYS[at], item, later[at]) end
    redis.call('HDEL', record, item)
end
publish(changed)
"""
)
