#!lua flags=no-writes
-- Reads whole keys as plain values, which any Redis or Valkey can take back; DUMP's format differs between them.
--
-- KEYS     the keys to read
-- ARGV[1]  if given, a set whose members are read instead; the answer is false if there is no such set
-- Returns {key, type, when it expires in ms or a negative number, value} for each.

local readers = {
  string = function(key) return {redis.call('GET', key)} end,
  list = function(key) return redis.call('LRANGE', key, 0, -1) end,
  set = function(key) return redis.call('SMEMBERS', key) end,
  hash = function(key) return redis.call('HGETALL', key) end,
  zset = function(key) return redis.call('ZRANGE', key, 0, -1, 'WITHSCORES') end,
  stream = function(key) return redis.call('XRANGE', key, '-', '+') end,
  none = function() return {} end,
}

local keys = KEYS
if ARGV[1] then
  keys = redis.call('SMEMBERS', ARGV[1])
  if #keys == 0 then return false end
end

local found = {}
for index, key in ipairs(keys) do
  local kind = redis.call('TYPE', key).ok
  found[index] = {key, kind, redis.call('PEXPIRETIME', key), readers[kind](key)}
end
return found
