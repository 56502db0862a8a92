// The harness's programs and terminals, in a scope.

import { once } from 'node:events'
import { PassThrough, Writable } from 'node:stream'
import { WordsSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import { ScopeForegroundSchema } from './gen/toolkeeper/v1/plugin_wsl_pb.ts'
import type { Context } from './harness.ts'
import { type OutputMode, type Policy, type ProgramSpec, realmOf, type Sandbox, type Subprocess } from './wsl-harness.ts'
import type { Overlay } from './wsl-overlay.ts'
import type { Caller, Scopes } from './wsl-scopes.ts'
import { into, outcomeOf, type Run, type Sink, Stream, Tail, variablesOf } from './wsl-stream.ts'

/** No program has this name, so a command line that starts with it runs in its scope or not at all. */
const confinedMark = 'toolkeeper:scope'

export function sandbox(scopes: Scopes): Overlay<Sandbox> {
  return {
    confine(argv, { mode, workspaceRoot, ...rest }) {
      if (!('sessionId' in rest) || !scopes.covers(workspaceRoot)) return undefined
      const marked = [confinedMark, JSON.stringify({ mode, workspaceRoot }), ...argv]
      return { argv: marked, enforcement: 'partial', denialSignatures: ['read-only file system'], runnerFailureRules: [] }
    },
  }
}

interface Routed {
  caller: Caller
  mode?: string
  run: Run
}

export function subprocess(ctx: Context, scopes: Scopes): Overlay<Subprocess> {
  function route({ argv, cwd, env }: ProgramSpec, otherwise?: () => Caller | undefined): Routed | undefined {
    const run = { argv: [...argv], workdir: cwd, env: variablesOf(env) }
    if (argv[0] === confinedMark) {
      const { mode, workspaceRoot }: Policy = JSON.parse(argv[1] ?? '')
      return { caller: scopes.ofSession() ?? { cwd: workspaceRoot, mode }, mode, run: { ...run, argv: argv.slice(2) } }
    }
    const caller = scopes.ofTool() ?? otherwise?.()
    return caller && { caller, run }
  }

  /** A terminal that the user opens belongs to no session, and has the harness's default mode. */
  function terminalIn(cwd: string): Caller | undefined {
    const caller = scopes.ofPath(cwd)
    if (!caller || 'agent' in caller) return caller
    return { cwd, mode: realmOf(ctx).get('sandboxPolicy')?.resolve().mode ?? 'workspace-write' }
  }

  return {
    resolveExecutable(command, _env, signal) {
      const caller = scopes.ofTool()
      return (
        caller &&
        scopes.call(caller, { request: { case: 'findProgram', value: command } }, WordsSchema, signal).then(({ text }) => text)
      )
    },
    spawn(spec) {
      // The harness's own ripgrep may search a result that the harness has saved.
      const searchesSpill =
        spec.argv[1] === '--no-config' && spec.argv.at(-2) === '--' && scopes.isSpilled(spec.argv.at(-1) ?? '')
      const to = searchesSpill ? undefined : route(spec)
      return to && spawn(scopes, to, spec)
    },
    spawnTerminal(spec) {
      const to = route(spec, () => terminalIn(spec.cwd))
      return to && spawnTerminal(scopes, to, spec)
    },
  }
}

function outlet(mode: OutputMode, inherited: Writable): { sink: Sink; piped?: PassThrough; tail?: Tail } {
  if (mode === 'inherit') return { sink: into(inherited) }
  if (mode === 'pipe') {
    const piped = new PassThrough()
    return { sink: into(piped), piped }
  }
  const tail = new Tail(mode.maxBytes)
  return { sink: tail.add, tail }
}

function spawn(
  scopes: Scopes,
  { caller, mode, run }: Routed,
  { stdio, signal }: Parameters<Subprocess['spawn']>[0],
): ReturnType<Subprocess['spawn']> {
  const [out, err] = [outlet(stdio.stdout, process.stdout), outlet(stdio.stderr, process.stderr)]
  const stream = new Stream(scopes, caller, mode, run, { stdout: out.sink, stderr: err.sink }, signal)
  if (stdio.stdin !== 'pipe') void stream.send({ data: Buffer.from(stdio.stdin === 'ignore' ? '' : stdio.stdin.data), end: true })
  const stdin = new Writable({
    write: (data, _, next) => void stream.send({ data }).then(() => next()),
    final: (next) => void stream.send({ end: true }).then(() => next()),
  })
  const done = stream.done.then(outcomeOf)
  const ended = done
    .catch(() => {})
    .then(() => {
      out.piped?.end()
      err.piped?.end()
      return true
    })
  const handle = {
    pid: 0, // until it has started
    stdin: stdio.stdin === 'pipe' ? stdin : undefined,
    stdout: out.piped,
    stderr: err.piped,
    collected: { stdout: out.tail, stderr: err.tail },
    done,
    terminate: () => stream.stop(),
    async waitForExit(limit?: AbortSignal) {
      return limit ? !limit.aborted && Promise.race([ended, once(limit, 'abort').then(() => false)]) : ended
    },
  }
  void stream.started.then((pid) => {
    handle.pid = pid
  })
  return handle
}

async function spawnTerminal(
  scopes: Scopes,
  { caller, mode, run }: Routed,
  { rows, cols, signal }: Parameters<Subprocess['spawnTerminal']>[0],
): ReturnType<Subprocess['spawnTerminal']> {
  signal?.throwIfAborted()
  const output = new PassThrough()
  const sinks = { stdout: into(output), stderr: into(output) }
  const stream = new Stream(scopes, caller, mode, { ...run, terminal: { rows, columns: cols } }, sinks)
  const done = stream.done.then(outcomeOf)
  const ended = done.catch(() => {}).then(() => void output.end())

  // The signal only cancels the start.
  const stop = () => stream.stop()
  signal?.addEventListener('abort', stop)
  const pid = await Promise.race([stream.started, done.then(() => 0)]).finally(() => signal?.removeEventListener('abort', stop))
  signal?.throwIfAborted()

  async function foreground(): Promise<number> {
    return (await scopes.call(caller, { mode, request: { case: 'foreground', value: pid } }, ScopeForegroundSchema)).group
  }
  return {
    pid,
    output,
    done,
    write: (data) => stream.send({ data: Buffer.from(data) }),
    async inspectForeground() {
      const processGroupId = await foreground()
      return processGroupId ? { processGroupId, inputWaiting: false } : undefined
    },
    async signalForeground(signal) {
      const group = await foreground()
      await stream.send({ signal })
      return group || pid
    },
    terminate() {
      stream.stop()
      return ended
    },
  }
}
