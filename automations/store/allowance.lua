-- One allowance: a bucket that refills steadily, and the most urgent request that each process has waiting.
-- KEYS[1] holds it as JSON. ARGV[1] is JSON: what is known of the limit beforehand, news of it, and requests in order.
-- It answers with how many of those may go, and the milliseconds until the next one could.
local ask = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local state = cjson.decode(redis.call('GET', KEYS[1]) or '{"line":{}}')

local KEPT_SECONDS = 86400 -- so that tomorrow morning starts with today's limit
local SLOWER = 0.85        -- after a refusal
local RECOVERY = 0.1       -- of the lowered rate, regained each minute
local GUESS_MINUTES = 3    -- for which a rate that is known only from a refusal is believed
local SLIP_SECONDS = 10    -- on a busy host, a request can reach the service this long after it was let through
local PLACE_SECONDS = 1.5  -- a process that stops asking loses its place
local TURN_SECONDS = 0.05
local WINDOW_SECONDS = 60.3 -- a request reaches the service a little after it is let through

local function limits()
  local stated = state.told or ask.per_minute
  local rate = stated
  if state.lowered then
    local minutes = (now - state.refused_at) / 60
    rate = math.min(stated or math.huge, state.lowered * (1 + RECOVERY * minutes))
    if not stated and minutes > GUESS_MINUTES then rate, state.lowered = nil, nil end
  end
  return rate, rate and math.max(1, math.min(rate, ask.burst or rate))
end

local rate, size = limits()
local elapsed = math.max(0, now - (state.at or now))
state.level = rate and math.min(size, (state.level or size) + elapsed * rate / 60)
state.spent = (state.spent or 0) * math.exp(-elapsed / 60) -- about the last minute's
state.at = now

local function recent(times)
  local kept = {}
  for _, at in ipairs(times or {}) do
    if at > now - WINDOW_SECONDS then kept[#kept + 1] = at end
  end
  return kept
end

local function until_fewer(times, most)
  most = math.max(1, math.floor(most))
  return #times < most and 0 or times[#times - most + 1] + WINDOW_SECONDS - now
end

-- People's requests come out of the reserve first, so that they do not slow the queue.
local calls, queued = recent(state.calls), recent(state.queued)

for _, news in ipairs(ask.news) do
  if news.per_minute then
    state.told, state.lowered = news.per_minute, nil
    rate, size = limits()
    state.level = math.min(size, state.level or size - state.spent)
  end
  if news.unused and rate then state.level = math.min(size, state.level + news.unused) end
  if news.remaining and rate then state.level = math.min(state.level, news.remaining) end
  if news.closed_for then
    -- Requests that were in flight together are refused together, and that is one lesson.
    -- A refusal says nothing new of a window that people have filled past its limit, or that is about to open.
    local explained = ask.window and (#calls > rate or news.closed_for <= SLIP_SECONDS)
    if not state.told and now >= (state.closed_until or 0) and not explained then
      state.lowered, state.refused_at = math.max(ask.least, SLOWER * (rate or state.spent)), now
      rate, size = limits()
      state.level = math.min(state.level or size, 1 + size * ask.reserve) -- for one request
    end
    if ask.window and news.closed_for <= SLIP_SECONDS then -- the service did not count it
      table.remove(calls)
      table.remove(queued)
    end
    state.closed_until = math.max(state.closed_until or 0, now + news.closed_for)
  end
end

local ahead = math.huge
state.line[ask.process] = nil
for process, place in pairs(state.line) do
  if place.ends < now then state.line[process] = nil else ahead = math.min(ahead, place.rank) end
end

local granted, wait = 0, 0
for _, request in ipairs(ask.requests) do
  local rank, cost = request[1], request[2]
  wait = (state.closed_until or 0) - now
  if ask.window then
    if rank > 1 then wait = math.max(wait, until_fewer(queued, rate * (1 - ask.reserve)), until_fewer(calls, rate)) end
  elseif rate and cost > 0 then
    -- Only a person, whose rank is 0, may empty the bucket. A request larger than it waits until it is full.
    local needed = math.min(size, cost + (rank > 0 and size * ask.reserve or 0))
    wait = math.max(wait, (needed - state.level) * 60 / rate)
  end
  if ahead < rank then wait = math.max(wait, TURN_SECONDS) end
  if wait > 0 then
    state.line[ask.process] = { rank = rank, ends = now + PLACE_SECONDS }
    break
  end
  granted, state.spent = granted + 1, state.spent + cost
  state.level = rate and state.level - cost
  if ask.window then calls[#calls + 1] = now end
  if ask.window and rank > 1 then queued[#queued + 1] = now end
end

if ask.window then state.calls, state.queued = calls, queued end
redis.call('SET', KEYS[1], cjson.encode(state), 'EX', KEPT_SECONDS)
return { granted, math.ceil(math.max(wait, 0) * 1000) }
