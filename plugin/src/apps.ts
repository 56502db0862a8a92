// What MCP Apps need of the harness besides tools: prompts, the context that Views give, and approval.

import { create, equals } from '@bufbuild/protobuf'
import { anyUnpack } from '@bufbuild/protobuf/wkt'
import type { Binary } from './binary.ts'
import { sessionOf } from './compat.ts'
import { follow } from './follow.ts'
import {
  type AppApprovalRequest,
  AppApprovalRequestSchema,
  AppApprovalSchema,
  AppsOfferSchema,
} from './gen/toolkeeper/v1/plugin_apps_pb.ts'
import type { Context, Dispose } from './harness.ts'
import { pageMeta } from './tools.ts'
import { pack } from './wire.ts'

declare module './harness.ts' {
  interface Services {
    agents: { get(id: string): Agent | undefined }
    approval: {
      /** Rejects outside a turn. */
      request(request: { agent: Agent; toolName: string; reason: string; signal: AbortSignal }): Promise<string>
      effectivePolicy(session: Agent['session']): string
    }
  }
}

const sectionOrder = 130
const contextOrder = 140

export function mountApps(ctx: Context<'tools' | 'subprocess'>, binary: Binary): void {
  ctx.inject(['systemPrompt'], (scope) => addPrompts(scope, binary))
  ctx.effect(() =>
    binary.answer(AppApprovalRequestSchema, async (request, signal) =>
      pack(AppApprovalSchema, await approve(ctx, request, signal)),
    ),
  )
  // The harness asks a tool for its meta only after a success, and a View shows failures too.
  ctx.on('tools/execute', async (exec, next) => {
    const result = (await next()) as { isError: boolean }
    const meta = pageMeta.get(exec.arguments as object)
    return result.isError && meta && !exec.parent ? { ...result, meta } : result
  })
}

/** Sections and contexts are templates, and a variable's value is not. */
function addPrompts(ctx: Context<'systemPrompt'>, binary: Binary): void {
  let offer = create(AppsOfferSchema)
  let sections: Dispose[] = []
  follow(ctx, binary, ({ features }) => {
    const next = features.map((feature) => anyUnpack(feature, AppsOfferSchema)).find(Boolean) ?? create(AppsOfferSchema)
    if (equals(AppsOfferSchema, offer, next)) return
    offer = next
    for (const remove of sections) remove()
    sections = offer.sections.flatMap(({ name, text }, i) => [
      ctx.systemPrompt.variable(`toolkeeper_app_prompt_${i}`, () => text),
      ctx.systemPrompt.section({ name, order: sectionOrder, text: `{{toolkeeper_app_prompt_${i}}}` }),
    ])
  })
  const told = ({ agent }: { agent?: { id: string } }) => (agent && offer.viewContexts[agent.id]) || ''
  ctx.systemPrompt.variable('toolkeeper_view_context', told)
  ctx.systemPrompt.context({
    name: 'mcp-apps:view-context',
    order: contextOrder,
    text: (of) => told(of) && '{{toolkeeper_view_context}}',
  })
}

async function approve(ctx: Context, { sessionId, tool, reason }: AppApprovalRequest, signal: AbortSignal) {
  const agent = ctx.get('agents')?.get(sessionId)
  const approval = ctx.get('approval')
  if (!agent || !approval) return {}
  const outcome =
    approval.effectivePolicy(agent.session) === 'never'
      ? 'never'
      : await approval.request({ agent, toolName: tool, reason, signal }).catch(() => '')
  return { outcome, mode: sessionOf(ctx, agent).mode }
}
