// Answers what the binary asks about files while one of its tools runs.

import { type Any, anyUnpack } from '@bufbuild/protobuf/wkt'
import { sessionOf } from './compat.ts'
import { DoneSchema, ObserveRequestSchema, VersionsReplySchema, VersionsRequestSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Context, Execution } from './harness.ts'
import { pack } from './wire.ts'
import { asTool } from './wsl-scopes.ts'

export function answerAboutFiles(ctx: Context, exec: Execution, body: Any): Promise<Any> {
  // The paths are those of the session's scope, if it has one.
  return asTool(exec, () => answer(ctx, exec, body))
}

async function answer(ctx: Context, exec: Execution, body: Any): Promise<Any> {
  // A profile without a file system has no read tool, so its model has seen no file.
  const fs = ctx.get('fs')

  const asked = anyUnpack(body, VersionsRequestSchema)
  if (asked) {
    const versionsOf = async (path: string) => {
      if (!fs) return {}
      const target = await fs.resolve(path)
      const intent = await ctx.waterfall('fs/write-intent', target, exec, () => undefined)
      return { seen: intent?.version, current: (await fs.stat(target))?.version }
    }
    const files = await Promise.all(asked.paths.map(versionsOf))
    return pack(VersionsReplySchema, { files, mode: sessionOf(ctx, exec.agent).mode })
  }

  const observed = anyUnpack(body, ObserveRequestSchema)
  if (!observed || !fs) throw new Error(`the plugin cannot answer a ${body.typeUrl}`)
  for (const [path, version] of Object.entries(observed.versions)) {
    ctx.emit('fs/observed', await fs.resolve(path), version ? { kind: 'present', version } : { kind: 'absent' }, exec)
  }
  return pack(DoneSchema, {})
}
