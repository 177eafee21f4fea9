-- Applies one change to budget counters, as change.decide does in Go.
--
-- KEYS: the counters, then the series of the charge's id, if it has one.
-- ARGV: the samples wanted, the id's number or 0, the seconds to keep it; then for each counter:
--       what to add, its limit, its hard limit, 1 if it counts samples, the seconds to keep it.
-- Returns the samples granted and each counter's value, or nothing for an id already seen.
local wanted, number = tonumber(ARGV[1]), tonumber(ARGV[2])
local count = (#ARGV - 3) / 5
local series = KEYS[count + 1]
local max_count = 9e15

if series and tonumber(redis.call('GET', series) or 0) >= number then
  return {}
end

-- Read everything first: a script that fails half-way is not rolled back.
local granted, counters = wanted, {}
for i = 1, count do
  local add, limit, hard_limit, samples, seconds = unpack(ARGV, 5 * i - 1, 5 * i + 3)
  local c = {keys = {KEYS[i]}, samples = samples == '1', seconds = tonumber(seconds)}
  c.before = tonumber(redis.call('GET', KEYS[i]) or 0)

  -- Replicas that predate the hash tag count without it, which works on a cluster of one shard.
  -- Where that key is on this node, keep the two equal, so that all replicas share one count.
  local untagged, tagged = string.gsub(KEYS[i], '^(scproxy:v1:){budgets}:', '%1')
  if tagged == 1 then
    local value = redis.pcall('GET', untagged)
    if type(value) ~= 'table' then -- A table is an error.
      c.keys[2], c.before = untagged, math.max(c.before, tonumber(value or 0))
    end
  end

  c.spent = math.min(math.max(c.before + tonumber(add), 0), max_count)
  if c.spent >= tonumber(limit) or c.samples and c.spent + wanted > tonumber(hard_limit) then
    granted = 0
  elseif c.samples then
    granted = math.min(granted, tonumber(limit) - c.spent)
  end
  counters[i] = c
end

if series then
  redis.call('SET', series, ARGV[2], 'EX', ARGV[3])
end
local reply = {granted}
for i, c in ipairs(counters) do
  if c.samples then
    c.spent = c.spent + granted
  end
  for _, key in ipairs(c.keys) do
    if c.spent == 0 and c.before ~= 0 then
      redis.call('DEL', key)
    elseif c.spent ~= c.before then
      -- A replica whose clock is fast must not shorten the counter's life.
      redis.call('SET', key, string.format('%.0f', c.spent), 'EX', math.max(c.seconds, redis.call('TTL', key)))
    end
  end
  reply[i + 1] = c.spent
end
return reply
