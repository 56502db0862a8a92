import type { Binary } from './binary.ts'
import type { Announcement } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Context } from './harness.ts'

/** Gives listener the present announcement, and each later one for as long as ctx lasts. */
export function follow(ctx: Context, binary: Binary, listener: (announcement: Announcement) => void): void {
  listener(binary.announcement)
  ctx.effect(() => {
    binary.events.on('announcement', listener)
    return () => binary.events.off('announcement', listener)
  })
}
