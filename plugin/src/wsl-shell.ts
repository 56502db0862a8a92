// The harness's shell, in a scope.

import { type ShellRunResult, ShellRunResultSchema } from './gen/toolkeeper/v1/scope_pb.ts'
import { CodedError, messageOf } from './wire.ts'
import type { SandboxFacts, Shell, ShellProcess, ShellRequest, ShellResult } from './wsl-harness.ts'
import type { Overlay } from './wsl-overlay.ts'
import type { Caller, Scopes } from './wsl-scopes.ts'
import { outcomeOf, type Run, Stream, Tail, variablesOf } from './wsl-stream.ts'

export function shell(scopes: Scopes): Overlay<Shell> {
  /** A session's own commands carry its policy. The harness's, such as its look at tmux, are for the host. */
  function callerOf({ sandboxPolicy }: ShellRequest): Caller | undefined {
    if (!sandboxPolicy || !('sessionId' in sandboxPolicy)) return scopes.ofTool()
    const { workspaceRoot: cwd, mode } = sandboxPolicy
    return scopes.covers(cwd) ? (scopes.ofSession() ?? { cwd, mode }) : undefined
  }

  function inScope<Result>(method: (caller: Caller, spec: ShellRequest) => Result) {
    return (spec: ShellRequest) => {
      const caller = callerOf(spec)
      return caller && method(caller, spec)
    }
  }

  async function run(caller: Caller, spec: ShellRequest): Promise<ShellResult> {
    const { timeoutMs = 0, stdoutMaxBytes: maxOutputBytes, signal } = spec
    const value = { ...requestOf(spec), timeoutMs, maxOutputBytes, stdin: Buffer.from(spec.stdin ?? '') }
    const result = await scopes
      .call(caller, { mode: spec.sandboxPolicy?.mode, request: { case: 'run', value } }, ShellRunResultSchema, signal)
      .catch((error) => {
        if (!signal?.aborted) throw error
        return undefined
      })
    return {
      ...outcomeOf(result),
      timedOut: result?.timedOut ?? false,
      aborted: !result?.timedOut && (signal?.aborted ?? false),
      timeoutMs,
      stdout: { text: result?.stdout ?? '', truncated: Boolean(result?.stdoutCut) },
      stderr: { text: result?.stderr ?? '', truncated: Boolean(result?.stderrCut) },
      sandbox: sandboxOf(spec, result),
    }
  }

  function start(caller: Caller, spec: ShellRequest): ShellProcess {
    const [stdout, stderr] = [new Tail(scopes.offer.maxOutputBytes), new Tail(scopes.offer.maxOutputBytes)]
    const sinks = { stdout: stdout.add, stderr: stderr.add }
    const stream = new Stream(scopes, caller, spec.sandboxPolicy?.mode, requestOf(spec), sinks, spec.signal)
    void stream.send({ data: Buffer.from(spec.stdin ?? ''), end: true })
    let [outRead, errRead, failure] = [0, 0, '']
    const job: ShellProcess = {
      status: 'running',
      exitCode: null,
      signal: null,
      done: stream.done.then(
        (result) => {
          Object.assign(job, outcomeOf(result), { sandbox: sandboxOf(spec, result) })
          if (job.status === 'running') job.status = job.signal ? 'killed' : 'completed'
        },
        (error) => {
          job.status = 'killed'
          failure = messageOf(error)
        },
      ),
      readOutput() {
        const [out, err] = [stdout.readFrom(outRead), stderr.readFrom(errRead)]
        const errors = err.text + failure
        ;[outRead, errRead, failure] = [out.nextOffset, err.nextOffset, '']
        const gap = out.text && !out.text.endsWith('\n') ? '\n' : ''
        return { delta: errors ? `${out.text}${gap}[stderr]\n${errors}` : out.text, lossy: out.lossy || err.lossy }
      },
      kill() {
        if (job.status !== 'running') return false
        job.status = 'killed'
        stream.stop()
        return true
      },
    }
    return job
  }

  return {
    resolve: inScope((_, request) => {
      const { timeoutMs, maxTimeoutMs } = scopes.offer
      return { ...request, timeoutMs: Math.min(Math.ceil(request.timeoutMs ?? timeoutMs), maxTimeoutMs) }
    }),
    run: inScope(run),
    start: inScope(start),
    execute: inScope(() =>
      Promise.reject(
        new CodedError('SANDBOX_UNAVAILABLE', 'toolkeeper cannot run commands in a scope under this version of the harness'),
      ),
    ),
  }
}

function requestOf({ command, workdir, env, dshEnv }: ShellRequest): Run {
  return { command, workdir, env: variablesOf(env, dshEnv) }
}

function sandboxOf({ sandboxPolicy }: ShellRequest, result: ShellRunResult | undefined): SandboxFacts | undefined {
  if (!sandboxPolicy || !result) return undefined
  const enforcement = ['full', 'partial'].find((known) => known === result.enforcement)
  return { mode: sandboxPolicy.mode, denied: result.denied, enforcement }
}
