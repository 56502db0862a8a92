// Reads a tool call as the harness keeps it. internal/pluginhost/apps.go writes its meta.

import { type Call, type ToolResult, textOf } from './views/view.ts'

interface Meta {
  kind?: string
  version?: number
  serverName?: string
  resourceUri?: string
  sessionId?: string
  result?: ToolResult
  problem?: string
}

/** A running call has argsRaw, and one that has ended has the rest. */
export interface Block {
  callId: string
  time: number
  argsRaw?: string
  call?: { argsRaw: string } | null
  content?: readonly { type: string; text?: string }[]
  isError?: boolean
  meta?: Meta
}

export function callOf(block: Block): Call {
  const call = { id: block.callId, arguments: argumentsOf(block), text: textOf(block.content) }
  if (!block.content) return call
  const { kind, version, result, sessionId, serverName } = block.meta ?? {}
  if (kind === 'dsh/mcp-app' && version === 1 && result) {
    const instance = sessionId && { 'ai.deepseek.dsh/app-instance': { sessionId, serverName } }
    return { ...call, result: { ...result, content: result.content ?? [], _meta: { ...result._meta, ...instance } } }
  }
  if (block.isError && !block.meta) return { ...call, failure: call.text || 'The call was stopped.' }
  // Its result was too large, or a program of the model's made the call, and the harness keeps no meta for those.
  return { ...call, failure: `${block.meta?.problem ?? 'Only the text of this result was kept.'}\n\n${call.text}` }
}

function argumentsOf(block: Block): Call['arguments'] {
  try {
    return { ...JSON.parse(block.argsRaw ?? block.call?.argsRaw ?? '{}') }
  } catch {
    return {} // the call fails, and says why
  }
}

export function projectOf({ meta }: Block): string | undefined {
  const id = (meta?.result?.structuredContent as { projectId?: unknown } | undefined)?.projectId
  return typeof id === 'string' && id ? `${meta?.resourceUri} ${id}` : undefined
}
