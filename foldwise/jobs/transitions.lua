-- Every change to a job's record. Redis runs a script atomically, so no state in between is ever seen.
-- ARGV[1] names an action, and ARGV[2] holds its arguments as JSON. Each action is safe to repeat.
--
--   foldwise:job:ID               hash: the record
--   foldwise:jobs:OWNER[:STATUS]  ids by sequence, for listing
--   foldwise:waiting:QUEUE        ids by sequence, for claiming
--   foldwise:leases               running ids by the time that their lease ends
--   foldwise:holders              hash: token -> the id of the job that it holds
--   foldwise:revoked:TOKEN        set for a while when a job is taken from its holder
--   foldwise:finished             ids by the time that they ended, for retention
--   foldwise:webhooks             ids by the time of their next delivery
--   foldwise:metrics              hash of counters

local args = cjson.decode(ARGV[2])
local clock = redis.call('TIME') -- One clock for all machines.
local stamp = string.format('%d.%06d', clock[1], clock[2])
local now = tonumber(stamp)

local function key(...) return 'foldwise:' .. table.concat({...}, ':') end

local function load(id)
  local flat, job = redis.call('HGETALL', key('job', id)), {}
  for i = 1, #flat, 2 do job[flat[i]] = flat[i + 1] end
  return job.id and job
end

local function update(job, fields)
  for name, value in pairs(fields) do
    job[name] = value
    redis.call('HSET', key('job', job.id), name, value)
  end
end

local function held(token)
  local id = redis.call('HGET', key('holders'), token)
  return id and load(id)
end

local function count(name) redis.call('HINCRBY', key('metrics'), name, 1) end

local function observe(name, job, seconds)
  local bucket = 0
  while bucket < 10 and seconds > 0.001 * 5 ^ bucket do bucket = bucket + 1 end -- BUCKETS in records.py
  count(name .. ':' .. job.queue .. ':' .. bucket)
  redis.call('HINCRBYFLOAT', key('metrics'), name .. ':' .. job.queue .. ':sum', seconds)
end

local function leave(job)
  redis.call('ZREM', key('jobs', job.owner, job.status), job.id)
  redis.call('ZREM', key('waiting', job.queue), job.id)
  if job.status == 'running' then
    redis.call('ZREM', key('leases'), job.id)
    redis.call('HDEL', key('holders'), job.token)
  end
end

local function enter(job, status)
  update(job, {status = status})
  redis.call('ZADD', key('jobs', job.owner, status), job.sequence, job.id)
  if status == 'queued' then redis.call('ZADD', key('waiting', job.queue), job.sequence, job.id) end
end

local function revoke(job)
  if job.status == 'running' then redis.call('SET', key('revoked', job.token), 1, 'EX', 86400) end
end

local function requeue(job)
  revoke(job)
  leave(job)
  update(job, {progress = 0})
  enter(job, 'queued')
end

local function conclude(job, status, fields)
  if job.status == 'running' then observe('run', job, now - job.started_at) end
  leave(job)
  update(job, fields)
  update(job, {finished_at = stamp})
  enter(job, status)
  count('outcome:' .. status)
  redis.call('ZADD', key('finished'), stamp, job.id)
  if job.webhook then redis.call('ZADD', key('webhooks'), stamp, job.id) end
  redis.call('PUBLISH', args.channel, cjson.encode(job))
end

local actions = {}

-- Returns the record, or the one that came first under the same idempotency key, or nothing if the queue is full.
function actions.create()
  local job = args.fields
  local earlier = load(job.idempotency and redis.call('GET', key('idempotency', job.idempotency)) or job.id)
  if earlier then return earlier end
  if redis.call('ZCARD', key('jobs', job.owner, 'queued')) >= args.max_queued then return nil end
  update(job, args.fields)
  update(job, {sequence = redis.call('INCR', key('sequence')), created_at = stamp, progress = 0, attempts = 0})
  if job.idempotency then redis.call('SET', key('idempotency', job.idempotency), job.id) end
  redis.call('ZADD', key('jobs', job.owner), job.sequence, job.id)
  enter(job, 'queued')
  return job
end

function actions.claim()
  local job = held(args.token)
  if job then return job end
  local id = redis.call('ZRANGE', key('waiting', args.queue), 0, 0)[1]
  if not id or redis.call('EXISTS', key('revoked', args.token)) == 1 then return nil end
  job = load(id)
  if not job.started_at then observe('wait', job, now - job.created_at) end
  leave(job)
  update(job, {token = args.token, started_at = stamp, deadline = now + args.timeout, attempts = job.attempts + 1})
  enter(job, 'running')
  redis.call('HSET', key('holders'), args.token, id)
  redis.call('ZADD', key('leases'), now + args.lease, id)
  return job
end

function actions.progress()
  local job = held(args.token)
  if job then update(job, {progress = args.fraction}) end
  return job ~= false
end

-- Returns the tokens whose jobs were taken from them.
function actions.renew()
  local revoked = {}
  for token, seconds in pairs(args.leases) do
    local id = redis.call('HGET', key('holders'), token)
    if id then redis.call('ZADD', key('leases'), now + seconds, id) end
    if redis.call('EXISTS', key('revoked', token)) == 1 then revoked[token] = true end
  end
  return revoked
end

function actions.finish()
  local job = held(args.token)
  if job then conclude(job, args.status, args.fields) end
  return redis.call('EXISTS', key('revoked', args.token)) == 0
end

-- A worker that is shutting down hands its job back, which does not count as an attempt.
function actions.release()
  local job = held(args.token)
  if job then
    update(job, {attempts = job.attempts - 1})
    requeue(job)
  end
end

-- Returns the new status of each job that was taken from its holder.
function actions.sweep()
  local changed, leases = {}, redis.call('ZRANGE', key('leases'), 0, -1, 'WITHSCORES')
  for i = 1, #leases, 2 do
    local job, expired = load(leases[i]), tonumber(leases[i + 1]) < now
    if expired and tonumber(job.attempts) < args.max_attempts then
      count('retries')
      requeue(job)
    elseif expired or tonumber(job.deadline) < now then
      revoke(job)
      conclude(job, 'failed', {error = expired and args.lost or args.late})
    end
    if job.status ~= 'running' then changed[job.id] = job.status end
  end
  return changed
end

function actions.cancel()
  local job = load(args.id)
  if job and not job.finished_at then
    revoke(job)
    conclude(job, 'cancelled', {})
  end
  return job
end

function actions.delete()
  local job = actions.cancel()
  if not job then return nil end
  leave(job)
  for _, index in ipairs({key('jobs', job.owner), key('finished'), key('webhooks')}) do
    redis.call('ZREM', index, job.id)
  end
  if job.idempotency then redis.call('DEL', key('idempotency', job.idempotency)) end
  redis.call('DEL', key('job', job.id))
  return job
end

-- Takes the next webhook that is due. It falls due again if its sender dies.
function actions.take_webhook()
  local id = redis.call('ZRANGEBYSCORE', key('webhooks'), '-inf', stamp, 'LIMIT', 0, 1)[1]
  if id then redis.call('ZADD', key('webhooks'), now + args.hold, id) end
  return id and load(id)
end

function actions.settle_webhook()
  local job = load(args.id)
  if not job or job.webhook_status then return end
  update(job, {webhook_attempts = args.attempts})
  if args.status == 'pending' then
    redis.call('ZADD', key('webhooks'), now + args.delay, job.id)
  else
    update(job, {webhook_status = args.status})
    redis.call('ZREM', key('webhooks'), job.id)
  end
end

return cjson.encode(actions[ARGV[1]]() or false)
