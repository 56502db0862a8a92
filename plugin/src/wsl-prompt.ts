// Before each step, gives a session in a scope its Linux paths, and bash where the host has PowerShell.

import type { Binary } from './binary.ts'
import { sessionOf } from './compat.ts'
import { ScopePromptSchema } from './gen/toolkeeper/v1/plugin_wsl_pb.ts'
import type { Agent, Context, Dispose } from './harness.ts'
import { messageOf } from './wire.ts'
import { type Assembly, harnessPackage, realmOf, realmOfAgent } from './wsl-harness.ts'
import type { Scopes } from './wsl-scopes.ts'

export function describeScopes(ctx: Context, binary: Binary, scopes: Scopes): void {
  const realm = realmOf(ctx)
  const swapped = new WeakMap<Agent, Dispose>()

  /** Says whether the session's tools have changed. */
  async function fitTools(agent: Agent, scoped: boolean): Promise<boolean> {
    const undo = swapped.get(agent)
    if (undo && !scoped) {
      swapped.delete(agent)
      await undo()
      return true
    }
    const own = realmOfAgent(agent)
    const tools = own.get('tools')
    if (undo || !scoped || !tools?.get('pwsh', agent)) return false
    const bash = tools.get('bash', agent) ? undefined : own.plugin(await harnessPackage('dsh-tool-bash'), {})
    await bash
    const lift = tools.restrict({ deny: ['pwsh'] })
    swapped.set(agent, () => Promise.all([lift(), bash?.dispose()]))
    return true
  }

  // A section or a context is a template, and a variable's value is not.
  function tell(assembly: Assembly, text: string): void {
    assembly.variables.toolkeeper_scope = text
    assembly.contexts.push({ name: 'toolkeeper:scope', text: '{{toolkeeper_scope}}' })
  }

  function rename(assembly: Assembly, folder: string | undefined, workspace: string): void {
    Object.assign(assembly.variables, { cwd: workspace, toolkeeper_workspace: JSON.stringify(workspace) })
    for (const context of assembly.contexts) {
      context.text = context.text.replaceAll(JSON.stringify(folder), '{{toolkeeper_workspace}}')
    }
  }

  realm.on(
    'system-prompt/assemble',
    async (_, of, next) => {
      const { agent, signal = new AbortController().signal } = of
      if (!agent) return next()
      // No step may come before it is known where the session runs.
      await binary.settled(signal).catch(() => {})
      const scoped = scopes.has(agent)
      const refitted = await fitTools(agent, scoped).catch(complain)
      // The tools were listed before this hook ran.
      if (refitted) return (await realm.get('systemPrompt')?.assemble(of)) ?? next()
      const assembly = await next()
      if (!scoped) return assembly
      if (swapped.has(agent)) assembly.sections = assembly.sections.filter(({ name }) => name !== 'tool:pwsh')
      try {
        const { text, workspace } = await scopes.call(
          { agent },
          { request: { case: 'prompt', value: {} } },
          ScopePromptSchema,
          signal,
        )
        if (workspace) rename(assembly, sessionOf(ctx, agent).cwd, workspace)
        tell(assembly, text)
      } catch (error) {
        tell(assembly, `Commands and file tools cannot run in this session: ${messageOf(error)}`)
      }
      return assembly
    },
    { prepend: true },
  )
}

function complain(error: unknown): false {
  console.error(`dsh-toolkeeper: cannot give a session the bash tool: ${messageOf(error)}`)
  return false
}
