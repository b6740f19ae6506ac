-- Sends the requests of a file in turn. Each line is a target and, after a tab, a body to POST.
local requests, sent = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local target, body = line:match("([^\t]*)\t(.*)")
    if body == "" then
      requests[#requests + 1] = wrk.format("GET", target, {})
    else
      requests[#requests + 1] = wrk.format("POST", target, {["Content-Type"] = "application/json"}, body)
    end
  end
end

function request()
  if sent == 1 then  -- wrk itself asks for the first, to check it.
    io.write("started\n")  -- One write: print makes two, and wrk's banner can come between.
    io.flush()
  end
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
