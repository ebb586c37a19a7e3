-- Leases items of an agenda by moving their time forward, so that they come due again if the holder dies.
--
-- KEYS[1]  the agenda
-- ARGV     now, the time after which an item counts as leased, the end of the lease,
--          how many due items to take, then the items to renew
-- Returns the items taken.

for index = 5, #ARGV do
  if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[index]) or 0) > tonumber(ARGV[2]) then
    redis.call('ZADD', KEYS[1], 'GT', ARGV[3], ARGV[index])
  end
end

local taken = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, ARGV[4])
for _, item in ipairs(taken) do redis.call('ZADD', KEYS[1], ARGV[3], item) end
return taken
