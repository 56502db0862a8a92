// Calls the binary through the shim; ../pages.ts is the other end.

import { create, type DescMessage, fromBinary, type MessageInitShape, type MessageShape, toBinary } from '@bufbuild/protobuf'
import { base64Decode, base64Encode } from '@bufbuild/protobuf/wire'
import { anyPack, anyUnpack } from '@bufbuild/protobuf/wkt'
import { PageCallSchema } from '../gen/toolkeeper/v1/plugin_pb.ts'
import type { Context } from './harness.ts'

/** A feature must take the request's type from pages. A failure's message starts with its code. */
export async function callBinary<Request extends DescMessage, Reply extends DescMessage>(
  ctx: Context,
  request: Request,
  fields: MessageInitShape<Request>,
  reply: Reply,
  signal?: AbortSignal,
): Promise<MessageShape<Reply>> {
  const call = create(PageCallSchema, { body: anyPack(request, create(request, fields)) })
  const result = await ctx.connection.rpc.call('/toolkeeper', 'call', base64Encode(toBinary(PageCallSchema, call)), signal)
  if (!result.ok) throw new Error(result.error.message)
  const answer = result.value as { reply: string } | { failure: string }
  if ('failure' in answer) throw new Error(answer.failure)
  const { body } = fromBinary(PageCallSchema, base64Decode(answer.reply))
  const message = body && anyUnpack(body, reply)
  if (!message) throw new Error(`INTERNAL: the toolkeeper process did not answer with a ${reply.name}`)
  return message
}
