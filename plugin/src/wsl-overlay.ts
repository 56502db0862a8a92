// Puts methods in front of the harness's own services, for as long as the plugin lasts.
//
// A session's tools belong to its preset, which all its sessions share, and a preset
// may mount a service of its own. Replacing a provider would reach only some of them,
// and would change the sessions that have no scope.

import type { Context, Dispose } from './harness.ts'
import { realmOf } from './wsl-harness.ts'

/** A method that returns undefined leaves the call to the harness's own. */
export type Overlay<Service> = {
  [Name in keyof Service]?: NonNullable<Service[Name]> extends (...args: infer Args) => infer Result
    ? (...args: Args) => Result | undefined
    : never
}

type Methods = Record<string, ((...args: unknown[]) => unknown) | undefined>

export function overlay<Service>(ctx: Context, serviceName: string, methods: Overlay<Service>): void {
  const realm = realmOf(ctx)
  const covered = new Map<unknown, Dispose[]>()
  const cover = (name: string, service: unknown) => {
    if (name !== serviceName || !service || covered.has(service)) return
    covered.set(
      service,
      Object.entries(methods as Methods).map(([key, ours]) => precede(service as Methods, key, ours)),
    )
  }
  ctx.effect(() => {
    const { store } = realm.reflect
    for (const key of Object.getOwnPropertySymbols(store)) cover(store[key]?.name ?? '', store[key]?.value)
    realm.on('internal/service', cover, { global: true })
    return () => {
      for (const restore of [...covered.values()].flat()) restore()
    }
  })
}

function precede(service: Methods, key: string, ours: Methods[string]): Dispose {
  const theirs = service[key]
  let active = true
  if (theirs) {
    service[key] = function (...args) {
      return (active ? ours?.(...args) : undefined) ?? theirs.apply(this, args)
    }
  }
  const placed = service[key]
  return () => {
    active = false
    if (theirs && service[key] === placed) service[key] = theirs
  }
}
