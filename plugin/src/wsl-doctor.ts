// Relays /wsl-doctor and the preflight.

import { anyUnpack } from '@bufbuild/protobuf/wkt'
import { type Binary, deadline } from './binary.ts'
import { notice, sessionOf } from './compat.ts'
import { follow } from './follow.ts'
import {
  DoctorCommandRequestSchema,
  type DoctorOffer,
  DoctorOfferSchema,
  DoctorPreflightRequestSchema,
} from './gen/toolkeeper/v1/plugin_doctor_pb.ts'
import { type Announcement, WordsSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Agent, Context, Dispose } from './harness.ts'
import { messageOf, pack } from './wire.ts'
import type { Scopes } from './wsl-scopes.ts'

function offerIn({ features }: Announcement): DoctorOffer | undefined {
  return features.map((feature) => anyUnpack(feature, DoctorOfferSchema)).find(Boolean)
}

export function relayDoctor(ctx: Context, binary: Binary, scopes: Scopes): void {
  ctx.inject(['commands'], (scope) => addCommand(scope, binary))

  ctx.on('agent/pre-step', async (step, next) => {
    const decision = await next()
    const first = (step as { step?: number }).step === 1
    if (decision.kind !== 'enter' || !first || !offerIn(binary.announcement)?.preflight || !scopes.has(step.agent))
      return decision
    const signal = AbortSignal.any([step.signal, deadline(binary.announcement.hookTimeoutMs)])
    const request = pack(DoctorPreflightRequestSchema, { session: sessionOf(ctx, step.agent) })
    const words = await binary.call(request, WordsSchema, { signal }).catch(() => {})
    return words?.text ? { ...decision, messages: [notice(words.text), ...decision.messages] } : decision
  })
}

function addCommand(ctx: Context<'commands'>, binary: Binary): void {
  let remove: Dispose | undefined
  follow(ctx, binary, (announcement) => {
    const offer = offerIn(announcement)
    if (Boolean(offer) === Boolean(remove)) return
    remove?.()
    remove =
      offer &&
      ctx.commands.register({
        name: offer.command,
        description: offer.description,
        input: { hint: offer.hint },
        async handler(call) {
          try {
            const session = sessionOf(ctx, (call as { agent?: Agent }).agent)
            const request = pack(DoctorCommandRequestSchema, { session, input: call.rawInput })
            return { kind: 'success', text: (await binary.longCall(request, WordsSchema, { signal: call.signal })).text }
          } catch (error) {
            return { kind: 'error', text: messageOf(error) }
          }
        },
      })
  })
}
