// Relays the ide-context row's hooks. None of them throws, since that would fail a turn.

import { statSync } from 'node:fs'
import type { DescMessage, MessageShape } from '@bufbuild/protobuf'
import { type Any, anyUnpack } from '@bufbuild/protobuf/wkt'
import { type Binary, deadline } from './binary.ts'
import { notice } from './compat.ts'
import { follow } from './follow.ts'
import {
  type IdeAnnouncement,
  IdeAnnouncementSchema,
  IdeToolsReplySchema,
  IdeToolsRequestSchema,
  IdeTurnReplySchema,
  IdeTurnRequestSchema,
  IdeWroteRequestSchema,
} from './gen/toolkeeper/v1/plugin_ide_pb.ts'
import { WordsSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Agent, Context, Hook, TextBlock } from './harness.ts'
import { toolCall } from './tools.ts'
import { pack } from './wire.ts'

interface Step {
  turn: number
  step: number
  messages: unknown[]
}

interface Assembly {
  tools: { name: string }[]
}

declare module './harness.ts' {
  interface Hooks {
    'agent/created': (event: { agent: Agent }) => void
    'system-prompt/assemble': Hook<[Assembly, { agent?: Agent; signal?: AbortSignal }], Assembly>
  }
}

/** What a session has besides its folder. */
interface History {
  header: { origin?: string }
  events: readonly { time: number; data: { source?: { kind: string; form?: string }; content: TextBlock[] } }[]
  /** The events that the model still sees: compaction takes some away. */
  surface: { nodes: readonly number[] }
}

const name = 'ide-context'
/** Later versions of the harness reject the bare kind 'plugin'. */
const kind = `plugin:${name}`

function message(text: string, form: object = {}): unknown {
  return { id: crypto.randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind, ...form } }
}

/** The session's own log is the record of what the model was told, so that it outlasts our process. */
function past(agent: Agent) {
  const { header, events, surface } = agent.session as unknown as History
  const isBlock = (seq: number) => events[seq]?.data.source?.kind === kind && events[seq].data.source.form === 'snapshot'
  const last = events[surface.nodes.findLast(isBlock) ?? -1]
  return {
    delegated: header.origin === 'subagent',
    lastBlock: last?.data.content[0]?.text,
    lastBlockUnixMs: BigInt(last?.time ?? 0),
  }
}

/** Unlike a call, this costs a turn with no IDE only microseconds. */
function quiet({ quietFolders }: IdeAnnouncement): boolean {
  const folders = Object.entries(quietFolders)
  const modified = (folder: string) => statSync(folder, { bigint: true, throwIfNoEntry: false })?.mtimeNs ?? 0n
  return folders.length > 0 && folders.every(([folder, time]) => modified(folder) === time)
}

export function mountIde(ctx: Context<'tools' | 'subprocess'>, binary: Binary): void {
  let row: IdeAnnouncement | undefined
  const workspaces = new Set<string | undefined>()

  async function ask<Reply extends DescMessage>(
    request: () => Any,
    reply: Reply,
    signal?: AbortSignal,
  ): Promise<MessageShape<Reply> | undefined> {
    try {
      if (!row || quiet(row)) return undefined
      const limit = deadline(row.timeoutMs)
      return await binary.call(request(), reply, { signal: signal ? AbortSignal.any([signal, limit]) : limit })
    } catch {
      return undefined
    }
  }
  const toolsIn = (cwd?: string, signal?: AbortSignal) =>
    row?.optionalTools.length ? ask(() => pack(IdeToolsRequestSchema, { cwd }), IdeToolsReplySchema, signal) : undefined

  // A selection that is made before a turn reaches only a client that is there by
  // then, so the binary hears of every workspace as soon as there is an IDE.
  ctx.on('agent/created', ({ agent }) => {
    workspaces.add(agent.session.header.cwd)
    void toolsIn(agent.session.header.cwd)
  })
  follow(ctx, binary, ({ features }) => {
    row = features.map((feature) => anyUnpack(feature, IdeAnnouncementSchema)).find(Boolean)
    for (const cwd of workspaces) void toolsIn(cwd)
  })

  ctx.on('system-prompt/assemble', async (_, { agent, signal }, next) => {
    const assembly = await next()
    const optional = row?.optionalTools
    if (!optional?.length || !agent) return assembly
    const offered = (await toolsIn(agent.session.header.cwd, signal))?.tools ?? []
    return { ...assembly, tools: assembly.tools.filter((tool) => !optional.includes(tool.name) || offered.includes(tool.name)) }
  })

  ctx.on('agent/pre-step', async (position, next) => {
    const { agent, signal, turn, step, messages } = position as typeof position & Step
    if (step !== 1 || messages.length === 0) return next()
    // The binary looks while the other hooks run.
    const request = () => pack(IdeTurnRequestSchema, { cwd: agent.session.header.cwd, turn, ...past(agent) })
    const [reply, decision] = await Promise.all([ask(request, IdeTurnReplySchema, signal), next()])
    // With no messages the turn ends here, and ours must not start it.
    if (decision.kind !== 'enter' || decision.messages.length === 0) return decision
    const { block, mentions } = reply ?? {}
    const ours = [
      ...(block ? [message(block, { form: 'snapshot', sections: [{ name, text: block }] })] : []),
      ...(mentions ? [message(mentions)] : []),
    ]
    return ours.length ? { ...decision, messages: [...ours, ...decision.messages] } : decision
  })

  ctx.on('tools/post-execute', async (exec, result, next) => {
    const decision = await next()
    if (!row?.writingTools.includes(exec.name) || result.isError || decision.kind !== 'accept' || decision.value !== undefined) {
      return decision
    }
    const words = await ask(() => pack(IdeWroteRequestSchema, { call: toolCall(ctx, exec) }), WordsSchema, exec.signal)
    if (!words?.text) return decision
    // A program gets only a call's value, so its content would reach nobody.
    if (exec.parent) return { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), notice(words.text)] }
    return { ...decision, content: [...(decision.content ?? result.content), { type: 'text', text: `\n\n${words.text}` }] }
  })
}
