// Finds the session that a call of the harness's belongs to, and whether that has a scope.

import { AsyncLocalStorage } from 'node:async_hooks'
import { isAbsolute, resolve, sep } from 'node:path'
import { create, type DescMessage, type MessageInitShape, type MessageShape } from '@bufbuild/protobuf'
import { anyUnpack } from '@bufbuild/protobuf/wkt'
import type { Binary } from './binary.ts'
import { sessionOf } from './compat.ts'
import { follow } from './follow.ts'
import { ScopeCallSchema, ScopeOfferSchema } from './gen/toolkeeper/v1/plugin_wsl_pb.ts'
import type { Agent, Context, Execution } from './harness.ts'
import { type Handler, pack } from './wire.ts'
import { realmOf } from './wsl-harness.ts'

/** Who calls: a session, or the harness itself about a path. */
export type Caller = { agent: Agent } | { cwd: string; mode?: string }

export type Call = Omit<Exclude<MessageInitShape<typeof ScopeCallSchema>, { $typeName: string }>, 'session'>

/** The roots of the harnesses in which the user has given some folder a scope. */
export const optedIn = new WeakSet<Context>()

const running = new AsyncLocalStorage<{ exec?: Execution }>()

/** Runs work as part of a tool's call. What outlasts it, such as a later turn, is no part of it. */
export function asTool<Result>(exec: Execution, work: () => Promise<Result>): Promise<Result> {
  const now: { exec?: Execution } = { exec }
  return running.run(now, work).finally(() => {
    now.exec = undefined
  })
}

export class Scopes {
  offer = create(ScopeOfferSchema)
  readonly #ctx: Context
  readonly #binary: Binary
  readonly #folders = new WeakMap<Agent, string>()
  #routes?: { pattern: RegExp; scoped: boolean }[]

  constructor(ctx: Context, binary: Binary) {
    this.#ctx = ctx
    this.#binary = binary
    follow(ctx, binary, ({ features }) => {
      const offer = features.map((feature) => anyUnpack(feature, ScopeOfferSchema)).find(Boolean)
      if (!offer) return
      this.offer = offer
      this.#routes = offer.routes.map(({ pattern, scoped }) => ({ pattern: new RegExp(pattern), scoped }))
    })
  }

  /** Until the binary has said, a folder that may have a scope has one, so that its calls fail and do not run here. */
  covers(folder: string): boolean {
    if (!this.#routes) return optedIn.has(this.#ctx.root) || /^\\\\(\?\\UNC\\)?wsl[$.]/i.test(folder)
    return this.#routes.find(({ pattern }) => pattern.test(folder))?.scoped ?? false
  }

  has(agent: Agent | undefined): agent is Agent {
    return agent !== undefined && this.covers(this.#folderOf(agent))
  }

  /** The session at work, if it has a scope. */
  ofSession(): { agent: Agent } | undefined {
    const agent = this.#agent()
    return this.has(agent) ? { agent } : undefined
  }

  /** The session whose tool is running, if it has a scope. Skills are the harness's own files, wherever it works. */
  ofTool(): { agent: Agent } | undefined {
    const exec = running.getStore()?.exec
    return exec && exec.name !== 'skill' && exec.agent === this.#agent() ? this.ofSession() : undefined
  }

  /** For a call that no tool makes, which goes by its path. A session without a scope keeps to the host. */
  ofPath(path: string): Caller | undefined {
    const agent = this.#agent()
    if (agent && !this.has(agent)) return undefined
    if (agent && within(this.#folderOf(agent), path)) return { agent }
    return this.#routes && this.covers(path) ? { cwd: path } : undefined
  }

  /** The harness saves long results on the host, and tells the model to read them there. */
  isSpilled(path: string): boolean {
    return isAbsolute(path) && within(realmOf(this.#ctx).get('spillStore')?.root, resolve(path))
  }

  call<Reply extends DescMessage>(
    caller: Caller,
    call: Call,
    reply: Reply,
    signal = new AbortController().signal,
    serve?: Handler,
  ): Promise<MessageShape<Reply>> {
    const session = 'agent' in caller ? sessionOf(this.#ctx, caller.agent) : caller
    return this.#binary.longCall(pack(ScopeCallSchema, { ...call, session }), reply, { signal, serve })
  }

  /** Remembered, since each of the harness's many file calls asks. */
  #folderOf(agent: Agent): string {
    const folder = this.#folders.get(agent) ?? sessionOf(this.#ctx, agent).cwd ?? ''
    this.#folders.set(agent, folder)
    return folder
  }

  /** A subagent works inside its parent's tool call, so the harness's own record comes first. */
  #agent(): Agent | undefined {
    return realmOf(this.#ctx).get('agents')?.currentInitiator() ?? running.getStore()?.exec?.agent
  }
}

function within(folder: string | undefined, path: string): boolean {
  return !!folder && (path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep))
}
