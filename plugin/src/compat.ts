// All that differs between versions or profiles of the harness is detected here.

import type { MessageInitShape } from '@bufbuild/protobuf'
import type { HarnessSessionSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Agent, Context } from './harness.ts'

/** The id of the row that ctx belongs to. A host without rows has mounted the plugin for its tools. */
export function rowId(ctx: Context): string {
  return ctx.fiber.entry?.options.id ?? 'lsp'
}

const firstSeen = new WeakMap<Agent['session'], bigint>()

/** An agent's session as it is now: the user can change its mode at any time. */
export function sessionOf(ctx: Context, agent: Agent | undefined): MessageInitShape<typeof HarnessSessionSchema> {
  if (!agent) return {}
  const policy = ctx.get('sandboxPolicy')?.resolve({ session: agent.session })
  const sinceUnixMs = firstSeen.get(agent.session) ?? BigInt(Date.now() + 1) // the clock rounds down
  firstSeen.set(agent.session, sinceUnixMs)
  return { id: agent.id, cwd: agent.session.header.cwd ?? policy?.workspaceRoot, mode: policy?.mode, sinceUnixMs }
}

/** A message from the plugin. Later versions reject the bare source kind 'plugin'; all take this one. */
export function notice(text: string): unknown {
  return { id: crypto.randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'plugin:toolkeeper' } }
}
