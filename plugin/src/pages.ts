// Relays calls from the plugin's browser half; client/binary.ts is the other end.

import { fromBinary, toBinary } from '@bufbuild/protobuf'
import type { Binary } from './binary.ts'
import { PageCallSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Context } from './harness.ts'
import { messageOf, pack } from './wire.ts'

declare module './harness.ts' {
  interface Services {
    connection: {
      rpc: {
        handle(
          channel: string,
          handler: (endpoint: string, payload: unknown, signal: AbortSignal) => Promise<{ ok: true; value: unknown }>,
          options: { authority: 'loopback' },
        ): Dispose
      }
    }
  }
}

/** The harness checks each request's Host and Origin. Its failures have a closed set of codes, so ours go as values. */
export function relayPages(ctx: Context<'connection'>, binary: Binary): void {
  async function relay(payload: unknown, signal: AbortSignal) {
    try {
      const call = fromBinary(PageCallSchema, Buffer.from(String(payload), 'base64'))
      const reply = await binary.call(pack(PageCallSchema, call), PageCallSchema, { signal })
      return { reply: Buffer.from(toBinary(PageCallSchema, reply)).toString('base64') }
    } catch (error) {
      return { failure: messageOf(error) }
    }
  }
  ctx.effect(() =>
    ctx.connection.rpc.handle('/toolkeeper', async (_, payload, signal) => ({ ok: true, value: await relay(payload, signal) }), {
      authority: 'loopback',
    }),
  )
}
