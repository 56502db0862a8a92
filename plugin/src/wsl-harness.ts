// The harness's services that a scope stands behind, as 0.1.0-rc.8 declares them.

import type { Readable, Writable } from 'node:stream'
import type { Agent, Context, Dispose } from './harness.ts'

export interface Policy {
  mode: string
  workspaceRoot: string
}

export interface Outcome {
  exitCode: number | null
  signal: string | null
}

export interface SandboxFacts {
  mode: string
  denied: boolean
  enforcement?: string
}

export interface ShellRequest {
  command: string
  workdir?: string
  timeoutMs?: number
  stdoutMaxBytes?: number
  signal?: AbortSignal
  stdin?: string
  env?: Record<string, string>
  dshEnv?: Record<string, string>
  sandboxPolicy?: Policy
}

export interface ShellResult extends Outcome {
  timedOut: boolean
  aborted: boolean
  timeoutMs: number
  stdout: { text: string; truncated: boolean }
  stderr: { text: string; truncated: boolean }
  sandbox?: SandboxFacts
}

export interface ShellProcess extends Outcome {
  status: 'running' | 'completed' | 'killed'
  done: Promise<void>
  sandbox?: SandboxFacts
  readOutput(): { delta: string; lossy: boolean }
  kill(): boolean
}

export interface Shell {
  resolve(request: ShellRequest): ShellRequest
  run(spec: ShellRequest): Promise<ShellResult>
  start(spec: ShellRequest): ShellProcess
  /** What later versions are reported to have in place of run and start. */
  execute?(spec: ShellRequest): Promise<unknown>
}

export interface ProgramSpec {
  argv: readonly string[]
  cwd: string
  env?: Record<string, string | undefined>
  signal?: AbortSignal
}

export type OutputMode = 'pipe' | 'inherit' | { maxBytes: number }

export interface Reader {
  readFrom(offset: number): { text: string; nextOffset: number; lossy: boolean }
}

export interface Subprocess {
  resolveExecutable(command: string, env?: Record<string, string>, signal?: AbortSignal): Promise<string>
  spawn(spec: ProgramSpec & { stdio: { stdin: 'ignore' | 'pipe' | { data: string }; stdout: OutputMode; stderr: OutputMode } }): {
    pid: number
    stdin?: Writable
    stdout?: Readable
    stderr?: Readable
    collected: { stdout?: Reader; stderr?: Reader }
    done: Promise<Outcome>
    terminate(): void
    waitForExit(signal?: AbortSignal): Promise<boolean>
  }
  spawnTerminal(spec: ProgramSpec & { rows: number; cols: number }): Promise<{
    pid: number
    output: Readable
    done: Promise<Outcome>
    write(data: string): Promise<void>
    inspectForeground(): Promise<{ processGroupId: number; inputWaiting: boolean } | undefined>
    signalForeground(signal: string): Promise<number>
    terminate(): Promise<void>
  }>
}

export interface Sandbox {
  confine(
    argv: readonly string[],
    policy: Policy,
  ): { argv: string[]; enforcement: string; denialSignatures: string[]; runnerFailureRules: unknown[] }
}

export interface FileTarget {
  targetKey: string
  displayPath: string
}

export interface FileFacts {
  version: string
  type: string
  size: number
}

export interface Files {
  resolve(path: string, options?: { cwd?: string; signal?: AbortSignal }): Promise<FileTarget>
  processPath(target: FileTarget): string
  fileUrl(target: FileTarget): string
  contains(parent: FileTarget, child: FileTarget): boolean
  stat(target: FileTarget, signal?: AbortSignal): Promise<FileFacts | undefined>
  lstat(path: string, options?: { cwd?: string }, signal?: AbortSignal): Promise<FileFacts | undefined>
  readText(target: FileTarget, signal?: AbortSignal): Promise<string>
  streamText(target: FileTarget, signal?: AbortSignal): Promise<AsyncIterable<string>>
  readBytes(target: FileTarget, signal: AbortSignal | undefined, maxBytes: number): Promise<Uint8Array>
  listDir(target: FileTarget, signal?: AbortSignal): Promise<(FileFacts & { name: string; target: FileTarget })[]>
  writeText(
    target: FileTarget,
    content: string,
    expected?: { kind: string; version?: string },
    signal?: AbortSignal,
    policy?: Policy,
  ): Promise<{ operation: string; version: string; before: string | null; after: string }>
  editText(
    target: FileTarget,
    edit: { oldString: string; newString: string; replaceAll: boolean },
    expected?: { version: string },
    signal?: AbortSignal,
    policy?: Policy,
  ): Promise<{ version: string; before: string; after: string }>
}

export interface Assembly {
  sections: { name: string }[]
  contexts: { name: string; text: string }[]
  variables: Record<string, string | undefined>
}

export interface Assembling {
  agent?: Agent
  signal?: AbortSignal
}

interface Services {
  agents: { currentInitiator(): Agent | undefined }
  pluginManager: { listVersions?(name: string): Promise<unknown> }
  sandbox: Sandbox
  sandboxPolicy: { resolve(): Policy }
  spillStore: { root?: string }
  systemPrompt: { assemble(of: Assembling): Promise<Assembly> }
  tools: { get(name: string, agent: Agent): unknown; restrict(filter: { deny: string[] }): Dispose }
}

/** More of a context than the rest of the shim uses. */
export interface Realm {
  reflect: { store: Record<symbol, { name: string; value: unknown }> }
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  plugin(module: unknown, config: object): PromiseLike<unknown> & { dispose(): Promise<void> }
  on(name: 'internal/service', listener: (name: string, value: unknown) => void, options: { global: true }): Dispose
  on(
    name: 'system-prompt/assemble',
    hook: (assembly: Assembly, of: Assembling, next: () => Promise<Assembly>) => Promise<Assembly>,
    options: { prepend: true },
  ): Dispose
}

export function realmOf(ctx: Context): Realm {
  return ctx as unknown as Realm
}

export function realmOfAgent(agent: Agent): Realm {
  return (agent as Agent & { ctx: Realm }).ctx
}

/** The harness resolves its own packages for an installed plugin. */
export function harnessPackage(name: string): Promise<unknown> {
  const specifier = `@deepseek-ai/${name}`
  return import(specifier)
}
