// A command in a scope whose input and output flow while it runs.

import { once } from 'node:events'
import type { Writable } from 'node:stream'
import type { MessageInitShape } from '@bufbuild/protobuf'
import { type Any, anyUnpack } from '@bufbuild/protobuf/wkt'
import { DoneSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import {
  InputRequestSchema,
  InputSchema,
  OutputSchema,
  type ShellRunRequestSchema,
  type ShellRunResult,
  ShellRunResultSchema,
} from './gen/toolkeeper/v1/scope_pb.ts'
import { pack } from './wire.ts'
import type { Outcome, Reader } from './wsl-harness.ts'
import type { Caller, Scopes } from './wsl-scopes.ts'

type Input = MessageInitShape<typeof InputSchema>
export type Run = Exclude<MessageInitShape<typeof ShellRunRequestSchema>, { $typeName: string }>

/** The command is slowed until the promise resolves. */
export type Sink = (data: Uint8Array, stop: AbortSignal) => Promise<void> | void

export class Stream {
  /** Resolves with the process id. */
  readonly started: Promise<number>
  /** Has no result for a command that was stopped, and rejects if it could not run. */
  readonly done: Promise<ShellRunResult | undefined>

  readonly #stop = new AbortController()
  readonly #starting = Promise.withResolvers<number>()
  readonly #waiting: { input: Input; taken(): void }[] = []
  readonly #sinks: Record<'stdout' | 'stderr', Sink>
  #wake = () => {}
  #ended = false

  constructor(
    scopes: Scopes,
    caller: Caller,
    mode: string | undefined,
    run: Run,
    sinks: Record<'stdout' | 'stderr', Sink>,
    signal?: AbortSignal,
  ) {
    this.started = this.#starting.promise
    this.#sinks = sinks
    const stop = signal ? AbortSignal.any([signal, this.#stop.signal]) : this.#stop.signal
    const request = { case: 'run', value: { ...run, stream: true } } as const
    this.done = scopes
      .call(caller, { mode, request }, ShellRunResultSchema, stop, (body) => this.#serve(body, stop))
      .then(
        async (result) => {
          // Why it could not be started, or what the sandbox denied.
          if (result.stderr) await sinks.stderr(Buffer.from(result.stderr), AbortSignal.abort())
          return result
        },
        (error) => {
          if (stop.aborted) return undefined
          throw error
        },
      )
      .finally(() => {
        this.#ended = true
        for (const { taken } of this.#waiting.splice(0)) taken()
        this.#wake()
      })
    this.done.catch(() => {}) // an unhandled rejection would end the harness
  }

  /** Resolves once the command has taken the input, or has ended. */
  send(input: Input): Promise<void> {
    if (this.#ended) return Promise.resolve()
    return new Promise((taken) => {
      this.#waiting.push({ input, taken })
      this.#wake()
    })
  }

  /** Ends the command and all that it has started. */
  stop(): void {
    this.#stop.abort()
  }

  async #serve(body: Any, stop: AbortSignal): Promise<Any> {
    const asked = anyUnpack(body, InputRequestSchema)
    if (asked) {
      this.#starting.resolve(asked.pid)
      while (this.#waiting.length === 0 && !this.#ended) {
        await new Promise<void>((wake) => {
          this.#wake = wake
        })
      }
      const next = this.#waiting.shift()
      next?.taken()
      return pack(InputSchema, next?.input ?? { end: true })
    }
    const output = anyUnpack(body, OutputSchema)
    if (!output) throw new Error(`a command takes no ${body.typeUrl}`)
    for (const name of ['stdout', 'stderr'] as const) {
      if (output[name].length > 0) await this.#sinks[name](output[name], stop)
    }
    return pack(DoneSchema, {})
  }
}

export function outcomeOf(result: ShellRunResult | undefined): Outcome {
  const signal = result ? result.signal : 'SIGTERM'
  return signal ? { exitCode: null, signal } : { exitCode: result?.exitCode ?? 0, signal: null }
}

export function variablesOf(...layers: (Record<string, string | undefined> | undefined)[]): string[] {
  return layers
    .flatMap((layer) => Object.entries(layer ?? {}))
    .map(([name, value]) => (value === undefined ? name : `${name}=${value}`))
}

export function into(stream: Writable): Sink {
  return async (data, stop) => {
    if (stream.writable && !stream.write(data)) await once(stream, 'drain', { signal: stop }).catch(() => {})
  }
}

/** The end of a stream, read by its offsets. */
export class Tail implements Reader {
  readonly #maxBytes: number
  readonly #chunks: Uint8Array[] = []
  #held = 0
  #total = 0

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes
  }

  readonly add: Sink = (data) => {
    this.#chunks.push(data)
    this.#held += data.length
    this.#total += data.length
    while (this.#held - (this.#chunks[0]?.length ?? 0) >= Math.max(this.#maxBytes, 1)) {
      this.#held -= this.#chunks.shift()?.length ?? 0
    }
  }

  readFrom(offset: number): { text: string; nextOffset: number; lossy: boolean } {
    const unread = this.#total - offset
    const bytes = Buffer.concat(this.#chunks).subarray(this.#held - Math.min(unread, this.#maxBytes))
    const whole = bytes.length - unfinishedBytes(bytes)
    return {
      text: bytes.toString('utf8', 0, whole),
      nextOffset: this.#total - bytes.length + whole,
      lossy: unread > this.#maxBytes,
    }
  }
}

/** Counts the bytes at the end that begin a character whose rest is still to come. */
function unfinishedBytes(bytes: Uint8Array): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const leadingOnes = Math.clz32(~((bytes.at(-back) ?? 0) << 24))
    if (leadingOnes !== 1) return leadingOnes > back && leadingOnes <= 4 ? back : 0
  }
  return 0
}
