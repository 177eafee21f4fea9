-- Keeps one upstream's shared limits in one JSON value, timed in milliseconds by Redis's clock.
-- Requests, tokens and slots follow the same rules as in localLimits.
--
-- A replica states how many slots it holds, rather than taking and returning them, so the next
-- message corrects a lost one. A refused live request leaves a claim, and later ones must leave
-- room for it. Otherwise a busy replica would refill its own slots for ever.
--
-- ARGV: the replica, the slots' time to live, the cap on slots, the live and background slots
-- held, whether the request is background, and the calls wanted. Then, for requests and for tokens:
-- the limit a minute, the burst, live and background corrections, one call's cost, the extra wanted.
-- Returns the calls and tokens granted and, if none, the milliseconds until it is worth asking again.

local SLOT_POLL, MAX_WAIT, CLAIM_LIFE = 20, 250, 1000
local id, slotTTL, maxSlots = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local held = {count = ARGV[4] + ARGV[5], background = tonumber(ARGV[5])}
local background, wanted = ARGV[6] == '1', tonumber(ARGV[7])

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local stored = redis.call('GET', KEYS[1])
local state = stored and cjson.decode(stored) or {at = now, spent = {0, 0}, slots = {}, claims = {}}
state.background = state.background or {0, 0}

-- Refill the buckets, and work out the room that this request sees in each.
local buckets, each, extra = {}, {}, {}
for i = 1, 2 do
  local arg = 2 + 6 * i
  local rate, burst = ARGV[arg] / 60000, tonumber(ARGV[arg + 1])
  each[i], extra[i] = tonumber(ARGV[arg + 4]), tonumber(ARGV[arg + 5])
  if rate > 0 then
    local refill = rate * math.max(0, now - state.at)
    local unused = math.max(0, refill - state.spent[i])
    state.spent[i] = math.max(0, math.max(0, state.spent[i] - refill) + ARGV[arg + 2])
    state.background[i] = math.max(0, math.max(0, state.background[i] - unused) + ARGV[arg + 3])
    buckets[i] = {rate = rate, size = burst, room = burst - state.spent[i]}
    if background then
      buckets[i].size, buckets[i].room = burst / 2, burst / 2 - state.spent[i] - state.background[i]
    end
  end
end
state.at = now

local free, backgroundSlots = maxSlots - held.count, held.background
for other, slots in pairs(state.slots) do
  if other == id or slots.expires <= now then
    state.slots[other] = nil
  else
    free, backgroundSlots = free - slots.count, backgroundSlots + (slots.background or 0)
  end
end
if background then
  free = math.max(math.floor((free - backgroundSlots) / 2), free == maxSlots and 1 or 0)
end
if maxSlots <= 0 then free = math.huge end

-- Leave room for older claims. Background requests yield to every claim.
local own = state.claims[id]
local since = own and own.expires > now and own.since or now
for other, claim in pairs(state.claims) do
  if claim.expires <= now then
    state.claims[other] = nil
  elseif other ~= id and background then
    free = 0
  elseif other ~= id and (claim.since < since or claim.since == since and other < id) then
    free = free - claim.cost[1]
    for i, b in pairs(buckets) do b.room = b.room - claim.cost[i] end
  end
end

local granted, wait = {0, 0}, 0
if wanted > 0 then
  local calls = math.min(wanted, free)
  if calls <= 0 then calls, wait = 1, SLOT_POLL end
  for i, b in pairs(buckets) do
    local short = math.min(calls * each[i], b.size) - b.room
    if short > 1e-6 then wait = math.max(wait, math.ceil(short / b.rate)) end
    extra[i] = math.min(extra[i], math.max(0, math.floor(b.room - calls * each[i])))
  end
  if wait == 0 then
    granted = {math.min(calls + extra[1], free), calls * each[2] + extra[2]}
  end
  if not background then
    state.claims[id] = wait > 0 and {since = since, expires = now + CLAIM_LIFE, cost = {wanted, wanted * each[2]}} or nil
  end
end

local life, account = slotTTL, background and state.background or state.spent
for i, b in pairs(buckets) do
  account[i] = account[i] + granted[i]
  life = math.max(life, math.ceil((state.spent[i] + state.background[i]) / b.rate))
end
held.count, held.expires = held.count + granted[1], now + slotTTL
if background then held.background = held.background + granted[1] end
if maxSlots > 0 and held.count > 0 then state.slots[id] = held end
redis.call('SET', KEYS[1], cjson.encode(state), 'PX', string.format('%d', life))
return {granted[1], granted[2], math.min(wait, MAX_WAIT)}
