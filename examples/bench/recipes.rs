//! The Lua scripts that users write for the limits that no peer has.

/// Each script's word in a row, and its text.
pub const RECIPES: [(&str, &str); 3] = [("%quota", QUOTA), ("%acquire", ACQUIRE), ("%release", RELEASE)];

const QUOTA: &str = "
local limit, used = tonumber(ARGV[1]), tonumber(redis.call('GET', KEYS[1]) or 0)
if used >= limit then return {1, limit, 0, redis.call('TTL', KEYS[1])} end
if redis.call('INCR', KEYS[1]) == 1 then redis.call('EXPIREAT', KEYS[1], ARGV[2]) end
return {0, limit, limit - used - 1, -1, redis.call('TTL', KEYS[1])}";

const ACQUIRE: &str = "
local time = redis.call('TIME')
local now, limit = time[1] * 1000 + math.floor(time[2] / 1000), tonumber(ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
local held = redis.call('ZCARD', KEYS[1])
if held >= limit and not redis.call('ZSCORE', KEYS[1], ARGV[3]) then return {1, limit, 0} end
redis.call('ZADD', KEYS[1], now + ARGV[2] * 1000, ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return {0, limit, limit - held - 1}";

const RELEASE: &str = "return redis.call('ZREM', KEYS[1], ARGV[1])";
