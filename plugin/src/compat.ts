// All that differs between versions or profiles of the harness is detected here.

import type { MessageInitShape } from '@bufbuild/protobuf'
import type { HarnessSessionSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Agent, Context } from './harness.ts'

/** The id of the row that ctx belongs to. A host without rows has mounted the plugin for its tools. */
export function rowId(ctx: Context): string {
  return ctx.fiber.entry?.options.id ?? 'lsp'
}

interface Patch {
  id?: string
  name?: string
  config?: unknown
}

interface Entry {
  options: { name: string }
  parent: { tree: { config?: { patches?: Patch[] } } }
  evaluate(expression: string): unknown
}

/**
 * The harness silently skips a patch that names another module, as one written for
 * a replaced plugin does. This returns such a patch's config, if it has the last word.
 * Patches are those about to be applied, or else the ones that were.
 */
export function skippedConfig(ctx: Context, patches?: Patch[]): string | undefined {
  const entry = ctx.fiber.entry as Entry | undefined
  const last = (patches ?? entry?.parent.tree.config?.patches)?.findLast((patch) => patch.id === rowId(ctx) && 'config' in patch)
  if (!entry || !last?.name || last.name === entry.options.name) return undefined
  try {
    return JSON.stringify(last.config, (_, value) => (value?.__jsExpr ? entry.evaluate(value.__jsExpr) : value))
  } catch (error) {
    return JSON.stringify(`!!js failed: ${error}`) // which the binary reports as the row's mistake
  }
}

/** Gives listener each new list of patches, before the harness applies it. */
export function onPatches(ctx: Context, listener: (patches: Patch[]) => void): void {
  type Update = (config: { patches?: Patch[] } | undefined, noSave: unknown, next: () => unknown) => unknown
  const update: Update = (config, _, next) => {
    if (Array.isArray(config?.patches)) listener(config.patches)
    return next()
  }
  const events = ctx as unknown as { on(name: 'internal/update', hook: Update, options: object): void }
  events.on('internal/update', update, { global: true, prepend: true })
}

const firstSeen = new WeakMap<Agent['session'], bigint>()

/** An agent's session as it is now: the user can change its mode at any time. */
export function sessionOf(ctx: Context, agent: Agent | undefined): MessageInitShape<typeof HarnessSessionSchema> {
  if (!agent) return {}
  const policy = ctx.get('sandboxPolicy')?.resolve({ session: agent.session })
  const sinceUnixMs = firstSeen.get(agent.session) ?? BigInt(Date.now() + 1) // the clock rounds down
  firstSeen.set(agent.session, sinceUnixMs)
  // The policy has the folder with its links resolved.
  return { id: agent.id, cwd: policy?.workspaceRoot ?? agent.session.header.cwd, mode: policy?.mode, sinceUnixMs }
}

/** A message from the plugin. Later versions reject the bare source kind 'plugin'; all take this one. */
export function notice(text: string): unknown {
  return { id: crypto.randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'plugin:toolkeeper' } }
}
