-- Applies a batch of transactions, each only if its guards hold.
--
-- KEYS[1]  the batch's receipt: a batch that is sent again, because its answer was lost, is not reapplied
-- KEYS[2]  a set that exists while a backup is being made, and is given every key that changes
-- KEYS[3]  the format of the stored data
-- ARGV[1]  JSON: a list of {unchanged, ceilings, commands, parts}
--            unchanged  {key, SHA-1 of the value that was read, or "" if there was none}
--            ceilings   {command, key, the largest answer that is allowed}
--            parts      keys that hold, as JSON, the commands which come before `commands`
-- ARGV[2]  seconds to keep the receipt
-- ARGV[3]  the format that the sender writes; if the data is in a later one, nothing is applied and that is returned
-- Returns one character for each transaction: "1" if it was applied, "0" if not.

local receipt = redis.call('GET', KEYS[1])
if receipt then return receipt end

local format = tonumber(redis.call('GET', KEYS[3]) or 0)
if format > tonumber(ARGV[3]) then return format end

local function holds(transaction)
  for _, guard in ipairs(transaction[1]) do
    local value = redis.call('GET', guard[1])
    if (value and redis.sha1hex(value) or '') ~= guard[2] then return false end
  end
  for _, guard in ipairs(transaction[2]) do
    if tonumber(redis.call(guard[1], guard[2]) or 0) > guard[3] then return false end
  end
  for _, part in ipairs(transaction[4]) do
    if redis.call('EXISTS', part) == 0 then return false end
  end
  return true
end

local backing_up = redis.call('EXISTS', KEYS[2]) == 1

local function apply(commands)
  for _, command in ipairs(commands) do
    redis.call(unpack(command))
    if backing_up then redis.call('SADD', KEYS[2], command[2]) end
  end
end

local outcomes = {}
for index, transaction in ipairs(cjson.decode(ARGV[1])) do
  outcomes[index] = '0'
  if holds(transaction) then
    for _, part in ipairs(transaction[4]) do apply(cjson.decode(redis.call('GETDEL', part))) end
    apply(transaction[3])
    outcomes[index] = '1'
  end
end
receipt = table.concat(outcomes)
redis.call('SET', KEYS[1], receipt, 'EX', ARGV[2])
return receipt
