-- For wrk: asks for three routes at random. The arguments are their weights, and the
-- milliseconds that each connection waits between requests, on average.
local routes, bounds, pause = { "/list", "/search", "/page" }, {}, 0

function init(arguments)
  for i, route in ipairs(routes) do
    routes[i] = wrk.format("GET", route, { ["Accept-Encoding"] = "gzip" })
    bounds[i] = (bounds[i - 1] or 0) + tonumber(arguments[i])
  end
  pause = tonumber(arguments[4])
end

function request()
  local drawn = math.random() * bounds[3]
  return routes[drawn < bounds[1] and 1 or drawn < bounds[2] and 2 or 3]
end

function delay()
  return math.floor(pause + math.random())
end
