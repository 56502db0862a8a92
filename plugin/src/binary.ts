// Keeps one `toolkeeper plugin` process running and configured.

import { EventEmitter, once } from 'node:events'
import { tmpdir } from 'node:os'
import { fileURLToPath } from 'node:url'
import { create, type DescMessage, type MessageShape } from '@bufbuild/protobuf'
import { type Any, anyUnpack } from '@bufbuild/protobuf/wkt'
import { type Announcement, AnnouncementSchema, ConfigureRequestSchema, DoneSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Child, Dispose, Services } from './harness.ts'
import { type CallOptions, CodedError, messageOf, pack, Wire } from './wire.ts'

const firstDelayMs = 250
const longestDelayMs = 30_000
/** Calls wait through a delay up to this long, and fail at once in a longer one. */
const patienceMs = 2000
const healthyAfterMs = 30_000
const configureTimeoutMs = 30_000
const killGraceMs = 4000
const heartbeatMs = 3000
const stderrChars = 2000

export interface Row {
  id: string
  configJson: string
}

function executable(): string {
  const name = process.platform === 'win32' ? 'toolkeeper.exe' : 'toolkeeper'
  return (
    process.env.TOOLKEEPER_BIN || fileURLToPath(new URL(`../bin/${process.platform}-${process.arch}/${name}`, import.meta.url))
  )
}

export class Binary {
  /** The last one. It stands while the process is down, so that the model's tools do not come and go. */
  announcement = create(AnnouncementSchema)
  /** Why calls cannot be made; empty while they can, or soon will. */
  failure = ''
  /** Emits 'announcement', and 'change' after any change of state. */
  readonly events = new EventEmitter<{ announcement: [Announcement]; change: [] }>().setMaxListeners(0)

  readonly #answerers = new Map<DescMessage, (request: never, signal: AbortSignal) => Promise<Any>>()
  #rows: Row[] = []
  #applied?: Row[]
  #wire?: Wire
  #respawns = 0
  #lastExit = ''

  /** What the user must be told; empty if all is well. */
  get problems(): string {
    return this.failure || this.announcement.problems
  }

  configure(rows: Row[]): void {
    this.#rows = rows
    this.events.emit('change')
  }

  /** Answers the binary's calls of one type, where no call of ours has offered to. */
  answer<Desc extends DescMessage>(
    schema: Desc,
    answer: (request: MessageShape<Desc>, signal: AbortSignal) => Promise<Any>,
  ): Dispose {
    this.#answerers.set(schema, answer)
    return () => this.#answerers.delete(schema)
  }

  /** Waits until the rows are in effect, or cannot be. */
  settled(signal: AbortSignal): Promise<void> {
    return this.#until(() => this.#applied === this.#rows || this.failure !== '', signal)
  }

  /** Ends a delay, so that a user who has mended something need not wait. */
  retry(): void {
    if (!this.failure) return
    this.failure = ''
    this.events.emit('change')
  }

  async call<Reply extends DescMessage>(body: Any, reply: Reply, options: CallOptions): Promise<MessageShape<Reply>> {
    if (!this.#wire?.open) await this.#until(() => this.#wire?.open || this.failure !== '', options.signal)
    if (!this.#wire?.open) throw new CodedError('CHILD_FAILED', this.failure)
    return this.#wire.call(body, reply, options)
  }

  /** Like call, for one with no deadline: a binary that hangs meanwhile misses a heartbeat, and is replaced. */
  async longCall<Reply extends DescMessage>(body: Any, reply: Reply, options: CallOptions): Promise<MessageShape<Reply>> {
    const beat = () => this.call(pack(DoneSchema, {}), DoneSchema, { signal: deadline(heartbeatMs) }).catch(() => {})
    const heart = setInterval(beat, heartbeatMs)
    try {
      return await this.call(body, reply, options)
    } finally {
      clearInterval(heart)
    }
  }

  /** Resolves once stop is aborted and the process has gone. It never rejects. */
  async run(subprocess: Services['subprocess'], stop: AbortSignal): Promise<void> {
    for (let delay = 0; !stop.aborted; delay = Math.min(Math.max(2 * delay, firstDelayMs), longestDelayMs)) {
      const began = performance.now()
      this.#wire = undefined
      this.#lastExit = await this.#live(subprocess, stop).catch((error) => `could not be started (${messageOf(error)})`)
      if (stop.aborted) break
      this.#respawns++
      if (performance.now() - began > healthyAfterMs) delay = 0
      if (!this.#wire || delay > patienceMs) {
        this.failure =
          `toolkeeper is not running: ${executable()} ${this.#lastExit}\n` +
          'Install the plugin again, or set TOOLKEEPER_BIN to a toolkeeper built for this machine. /toolkeeper tries again.'
        this.events.emit('change')
      }
      const failed = this.failure !== ''
      await this.#until(() => failed && !this.failure, AbortSignal.any([stop, deadline(delay)])).catch(() => {})
    }
  }

  /** Runs one process, and says how it ended. */
  async #live(subprocess: Services['subprocess'], stop: AbortSignal): Promise<string> {
    const child = subprocess.spawn({
      argv: [executable(), 'plugin'],
      cwd: tmpdir(),
      stdio: { stdin: 'pipe', stdout: 'pipe', stderr: 'pipe' },
      graceMs: killGraceMs,
    })
    const exit = describeExit(child)
    const wire = new Wire(child.stdout, child.stdin, (body, signal) => this.#hear(body, signal))
    const hangUp = () => wire.close('')
    stop.addEventListener('abort', hangUp)
    void exit.then(hangUp)
    void wire.closed.then(() => this.events.emit('change'))
    await this.#keepConfigured(wire).catch((error) => wire.close(messageOf(error)))
    stop.removeEventListener('abort', hangUp)
    child.terminate()
    const cause = await wire.closed
    return cause ? `was given up on, as ${cause}; it ${await exit}` : exit
  }

  async #keepConfigured(wire: Wire): Promise<void> {
    while (wire.open) {
      const rows = this.#rows
      const request = {
        rows,
        lastInEffect: this.announcement.rowsInEffect,
        respawns: this.#respawns,
        lastExit: this.#lastExit,
        cwd: process.cwd(),
      }
      await wire.call(pack(ConfigureRequestSchema, request), DoneSchema, { signal: deadline(configureTimeoutMs) })
      this.#wire = wire
      this.#applied = rows
      this.failure = ''
      this.events.emit('change')
      await this.#until(() => !wire.open || this.#rows !== rows)
    }
  }

  async #hear(body: Any, signal: AbortSignal): Promise<Any> {
    for (const [schema, answer] of this.#answerers) {
      const request = anyUnpack(body, schema)
      if (request) return answer(request as never, signal)
    }
    const announcement = anyUnpack(body, AnnouncementSchema)
    if (!announcement) throw new Error(`the plugin takes no ${body.typeUrl}`)
    this.announcement = announcement
    this.events.emit('announcement', announcement)
    return pack(DoneSchema, {})
  }

  async #until(met: () => boolean, signal?: AbortSignal): Promise<void> {
    while (!met()) await once(this.events, 'change', { signal })
  }
}

/** Unlike AbortSignal.timeout, it cannot be collected while only AbortSignal.any refers to it. */
export function deadline(ms: number): AbortSignal {
  const controller = new AbortController()
  setTimeout(() => controller.abort(), ms).unref()
  return controller.signal
}

/** Never rejects. A crash of Go's says what happened first, so the start of stderr is kept. */
async function describeExit(child: Child): Promise<string> {
  let stderr = ''
  child.stderr?.on('error', () => {})
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(0, stderrChars)
  })
  try {
    const { exitCode, signal } = await child.done
    return `${signal ? `was ended by ${signal}` : `exited with status ${exitCode}`}\n${stderr}`.trimEnd()
  } catch (error) {
    return `could not be started (${messageOf(error)})`
  }
}
