-- lua demo.lua [SECONDS]: works for that much CPU time, 30 seconds by default.

local function fibonacci(n)
  if n < 2 then
    return n
  end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local function count_primes(limit)
  local count = 0
  for candidate = 2, limit do
    local divisor = 2
    while divisor * divisor <= candidate and candidate % divisor ~= 0 do
      divisor = divisor + 1
    end
    if divisor * divisor > candidate then
      count = count + 1
    end
  end
  return count
end

local seconds = tonumber(... or 30)
print("Working.")
io.stdout:flush()
while os.clock() < seconds do
  trace(("%d and %d"):format(fibonacci(27), count_primes(20000)))
  collect()
end
