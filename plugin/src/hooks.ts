// Relays the harness's own tool calls and steps. A hook that throws would fail a
// turn, or report a finished write as an error, so none of these does.

import type { DescMessage, MessageShape } from '@bufbuild/protobuf'
import type { Any } from '@bufbuild/protobuf/wkt'
import { type Binary, deadline } from './binary.ts'
import { notice, sessionOf } from './compat.ts'
import {
  AfterToolRequestSchema,
  BeforeToolRequestSchema,
  DoneSchema,
  StepRequestSchema,
  WordsSchema,
} from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Agent, Context, Execution } from './harness.ts'
import { toolCall } from './tools.ts'
import { pack } from './wire.ts'

/** Problems returns what the user must be told, which each session hears once. */
export function relayHooks(ctx: Context, binary: Binary, problems: () => string): void {
  const watchOf = (exec: Execution) => binary.announcement.watches.find(({ name }) => name === exec.name)
  const told = new WeakMap<Agent['session'], string>()

  async function ask<Reply extends DescMessage>(
    request: () => Any,
    reply: Reply,
    signal: AbortSignal,
  ): Promise<MessageShape<Reply> | undefined> {
    try {
      return await binary.call(request(), reply, {
        signal: AbortSignal.any([signal, deadline(binary.announcement.hookTimeoutMs)]),
      })
    } catch {
      return undefined
    }
  }

  ctx.on('tools/execute', async (exec, next) => {
    const watch = watchOf(exec)
    if (watch && !watch.onlyReads) {
      await ask(() => pack(BeforeToolRequestSchema, { call: toolCall(ctx, exec, watch.arguments) }), DoneSchema, exec.signal)
    }
    return next()
  })

  ctx.on('tools/post-execute', async (exec, result, next) => {
    const decision = await next()
    const watch = watchOf(exec)
    if (!watch || result.isError || decision.kind !== 'accept' || decision.value !== undefined) return decision
    const words = ask(
      () => pack(AfterToolRequestSchema, { call: toolCall(ctx, exec, watch.arguments) }),
      WordsSchema,
      exec.signal,
    )
    if (watch.onlyReads) return decision
    const text = (await words)?.text ?? watch.unanswered
    if (!text) return decision
    // A program gets only a call's value, so its content would reach nobody.
    if (exec.parent) return { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), notice(text)] }
    // The harness joins blocks with nothing between them.
    return { ...decision, content: [...(decision.content ?? result.content), { type: 'text', text: `\n\n${text}` }] }
  })

  ctx.on('agent/pre-step', async ({ agent, signal }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const words = await ask(() => pack(StepRequestSchema, { session: sessionOf(ctx, agent) }), WordsSchema, signal)
    const notices = words?.text ? [notice(words.text)] : []
    const now = problems()
    if (now && told.get(agent.session) !== now) notices.push(notice(`Tell the user of this problem with toolkeeper:\n${now}`))
    told.set(agent.session, now)
    return notices.length ? { ...decision, messages: [...notices, ...decision.messages] } : decision
  })
}
