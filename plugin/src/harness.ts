// The parts of the harness that the shim uses, as 0.1.0-rc.8 declares them. The
// shim imports none of the harness's packages, so it loads under any version.

import type { Readable, Writable } from 'node:stream'

export type Dispose = () => unknown

export interface Agent {
  id: string
  session: { header: { cwd?: string } }
}

export interface Execution {
  name: string
  arguments: unknown
  agent?: Agent
  /** Set for a call made by a program of the model's, as in Code Mode. */
  parent?: unknown
  signal: AbortSignal
}

export interface TextBlock {
  type: 'text'
  text: string
}

export interface FileDiff {
  path: string
  oldText: string | null
  newText: string
}

export interface ToolDefinition<Value, Meta> {
  name: string
  description: string
  parameters: unknown
  output: {
    schema: object
    render(args: unknown, value: Value): TextBlock[]
    presentationMeta(args: unknown, value: Value): Meta
  }
  execute(args: unknown, exec: Execution): Promise<Value>
  isConcurrencySafe(): boolean
  presentResult(args: unknown, result: { isError: boolean; meta?: Meta }): { card: 'diff'; diffs: FileDiff[] } | undefined
}

export interface Child {
  stdin: Writable
  stdout: Readable
  /** Missing if the harness has run out of file descriptors. */
  stderr?: Readable
  /** Rejects if the program could not be started. */
  done: Promise<{ exitCode: number | null; signal: string | null }>
  terminate(): void
}

/** A file, as the harness's file system names it. */
export type Target = { targetKey: unknown }

export interface Services {
  tools: { register<Value, Meta>(tool: ToolDefinition<Value, Meta>): Dispose }
  subprocess: {
    spawn(spec: { argv: string[]; cwd: string; stdio: Record<'stdin' | 'stdout' | 'stderr', 'pipe'>; graceMs: number }): Child
  }
  systemPrompt: {
    section(section: { name: string; order: number; text: string }): Dispose
    context(context: { name: string; order: number; text(of: { agent?: Agent }): string }): Dispose
    variable(name: string, value: (of: { agent?: Agent }) => string): Dispose
  }
  commands: {
    register(command: {
      name: string
      description: string
      input: { hint: string }
      handler(call: { rawInput: string; signal: AbortSignal }): Promise<{ kind: 'success' | 'error'; text: string }>
    }): Dispose
  }
  fs: {
    resolve(path: string): Promise<Target>
    stat(target: Target): Promise<{ version: string } | undefined>
  }
  sandboxPolicy: { resolve(of: { session: Agent['session'] }): { mode: string; workspaceRoot: string } }
}

export type Hook<Args extends unknown[], Decision> = (...args: [...Args, next: () => Promise<Decision>]) => Promise<Decision>

export interface Hooks {
  'tools/execute': Hook<[Execution], unknown>
  'tools/post-execute': Hook<
    [Execution, { isError: boolean; content: unknown[] }],
    { kind: string; content?: unknown[]; value?: unknown; additionalContexts?: unknown[] }
  >
  'agent/pre-step': Hook<[{ agent: Agent; signal: AbortSignal }], { kind: 'reject' } | { kind: 'enter'; messages: unknown[] }>
}

/** A Cordis context in which the services Needs are injected. */
export type Context<Needs extends keyof Services = never> = Pick<Services, Needs> & {
  root: Context
  fiber: { entry?: { options: { id: string } } }
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  inject<More extends keyof Services>(names: More[], apply: (ctx: Context<More>) => void): { dispose(): Promise<void> }
  effect(setUp: () => Dispose): Dispose
  on<Name extends keyof Hooks>(name: Name, hook: Hooks[Name]): Dispose
  waterfall(
    name: 'fs/write-intent',
    target: Target,
    exec: Execution,
    last: () => undefined,
  ): Promise<{ version?: string } | undefined>
  emit(
    name: 'fs/observed',
    target: Target,
    seen: { kind: 'absent' } | { kind: 'present'; version: string },
    exec: Execution,
  ): void
}
