-- Shows the numbers of INFO sluice in Prometheus: redis_exporter --script sluice-metrics.lua
local result = {}
-- With the load argument "name bf", the server files them under that name.
for _, module in ipairs({ "sluice", "bf" }) do
  for name, value in redis.call("INFO", module):gmatch("\n" .. module .. "_([%w_]+):(%d+)\r") do
    table.insert(result, "sluice_" .. name)
    table.insert(result, value)
  end
end
return result
