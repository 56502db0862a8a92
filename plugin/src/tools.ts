// Registers the tools that the binary announces, and forwards their calls.

import { equals } from '@bufbuild/protobuf'
import type { Binary } from './binary.ts'
import { sessionOf } from './compat.ts'
import { answerAboutFiles } from './files.ts'
import { ToolCallSchema, type ToolOffer, ToolOfferSchema, ToolReplySchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Context, Dispose, Execution, FileDiff, ToolDefinition } from './harness.ts'
import { CodedError, messageOf, pack } from './wire.ts'

interface Card {
  diffs: FileDiff[]
}

interface Value extends Card {
  text: string
  result: unknown
}

/** What the page is given of a call, by its arguments. It is kept out of the value, which a program of the model's sees. */
export const pageMeta = new WeakMap<object, object>()

export function toolCall(ctx: Context, exec: Execution, onlyArguments?: string[]) {
  return { session: sessionOf(ctx, exec.agent), name: exec.name, argumentsJson: JSON.stringify(exec.arguments, onlyArguments) }
}

/** Returns the function that brings the harness's tools in line with an announcement, and says which it refused. */
export function toolRegistrar(ctx: Context<'tools'>, binary: Binary): (offers: ToolOffer[]) => string[] {
  const registered = new Map<string, { offer: ToolOffer; dispose: Dispose }>()
  return (offers) => {
    for (const [name, { offer, dispose }] of registered) {
      if (offers.some((other) => equals(ToolOfferSchema, offer, other))) continue
      dispose()
      registered.delete(name)
    }
    const refusals: string[] = []
    for (const offer of offers.filter(({ name }) => !registered.has(name))) {
      try {
        registered.set(offer.name, { offer, dispose: ctx.tools.register(definition(ctx, binary, offer)) })
      } catch (error) {
        refusals.push(`the harness refused the tool ${offer.name} (${messageOf(error)}); remove the plugin that has its name`)
      }
    }
    return refusals
  }
}

function definition(ctx: Context, binary: Binary, offer: ToolOffer): ToolDefinition<Value, Partial<Card>> {
  return {
    name: offer.name,
    description: offer.description,
    parameters: JSON.parse(offer.inputSchemaJson),
    isConcurrencySafe: () => offer.readOnly,
    output: {
      schema: {},
      render: (_, { text }) => [{ type: 'text', text }],
      presentationMeta: (args, { diffs }) => pageMeta.get(args as object) ?? { diffs },
    },
    presentResult: (_, { isError, meta }) => (!isError && meta?.diffs?.length ? { card: 'diff', diffs: meta.diffs } : undefined),
    async execute(_, exec) {
      const send = () =>
        binary.longCall(pack(ToolCallSchema, toolCall(ctx, exec)), ToolReplySchema, {
          signal: exec.signal,
          serve: (body) => answerAboutFiles(ctx, exec, body),
        })
      const reply = await send().catch((error) => {
        if (offer.readOnly && error instanceof CodedError && error.code === 'OUTCOME_UNKNOWN') return send()
        throw error
      })
      if (reply.metaJson) pageMeta.set(Object(exec.arguments), JSON.parse(reply.metaJson))
      if (reply.failed) throw new Error(reply.text)
      const diffs = reply.hunks.map(({ path, oldText, newText }) => ({ path, oldText: oldText ?? null, newText }))
      return { text: reply.text, result: JSON.parse(reply.structuredJson), diffs }
    },
  }
}
